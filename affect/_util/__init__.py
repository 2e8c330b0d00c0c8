"""Plumbing that any layer may import. It knows nothing of feelings."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from affect.errors import InvalidInput


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Around an import: if it fails, say what to install."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"{error}. This needs the extra agent-affect[{extra}]: "
            f'in a clone of the project, run pip install ".[{extra}]"',
            name=error.name,
        ) from error


@lru_cache(maxsize=1024)
def warn_once(message: str, about: object = None) -> None:
    """Log the message, unless it was logged lately about the same thing."""
    logging.getLogger("affect").warning("%s", message)


def read_json(text: str | bytes) -> Any:
    """Parse JSON text. Whatever is wrong with the text is an `InvalidInput`."""
    import json  # on first use: the pure core imports this module, and parses nothing

    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno} " if error.lineno > 1 else ""
        raise InvalidInput(f"not valid JSON ({error.msg}: {line}column {error.colno})") from None
    except UnicodeDecodeError as error:
        raise InvalidInput(
            f"not valid JSON (not UTF-8: {error.reason} at byte {error.start + 1})"
        ) from None
    except (ValueError, RecursionError):
        raise InvalidInput("not valid JSON (nested too deeply, or too long a number)") from None
