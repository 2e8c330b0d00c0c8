"""Warnings about input that is allowed, but is probably not what the caller meant."""

import logging
from functools import lru_cache


@lru_cache(maxsize=1024)
def warn_once(message: str, about: object = None) -> None:
    """Log the message, unless it was logged lately about the same thing."""
    logging.getLogger("affect").warning("%s", message)
