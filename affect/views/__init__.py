"""A state as text or as a picture. Pure, like the core."""
