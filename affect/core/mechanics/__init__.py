"""What the transitions share: the impact of feelings, the history and its limits, and bonds."""
