"""Affect inside other programs. Each module stands alone, and most need an extra."""
