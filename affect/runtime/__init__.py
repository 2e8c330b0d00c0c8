"""The pure core with a store and a clock: `Emotions`, and `Host` for adapters."""
