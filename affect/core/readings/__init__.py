"""What can be read from a state, and what each listener may read."""
