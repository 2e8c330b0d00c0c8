"""Many states at once: trajectories, their plots, and scans of logs."""
