"""A state, a store and a clock: the pure core, made to last."""
