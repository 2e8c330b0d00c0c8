"""Many states at once: trajectories and populations, with their tables and plots."""
