"""The settings that omp, Claude Code and the MCP server share, from the environment."""

import atexit
import os
from typing import TYPE_CHECKING

import affect
from affect import Emotions, InvalidInput, Temperament

if TYPE_CHECKING:
    from affect.integrations.hindsight import HindsightArchive

_RECALL_SECONDS, EXIT_SECONDS = 2.0, 1.0  # a person is waiting for both

_ON, _OFF = ("on", "1", "true", "yes"), ("off", "0", "false", "no")


def word(variable: str) -> str:
    """Return a variable's value in lower case, or "" if it is not set."""
    return os.environ.get(variable, "").strip().lower()


def is_on(variable: str, *, default: bool = False) -> bool:
    """Read a switch."""
    if (value := word(variable)) not in ("", *_ON, *_OFF):
        raise InvalidInput(f"{variable} must be on or off, got {value!r}")
    return value in _ON if value else default


def names(text: str) -> list[str]:
    """Split a list of names at its commas and spaces."""
    return text.replace(",", " ").split()


def character(path: str | None = None) -> Temperament | None:
    """Read the character file at `path`, or else at `AFFECT_CHARACTER`, if either is given."""
    if path is None:
        path = os.environ.get("AFFECT_CHARACTER", "").strip() or None
    return None if path is None else affect.read_character(path)


def archive_url() -> str | None:
    return os.environ.get("AFFECT_HINDSIGHT", "").strip() or None


def archive(emotions: Emotions) -> "HindsightArchive | None":
    """Open the agent's archive, if `AFFECT_HINDSIGHT` gives the URL of a server."""
    if not (url := archive_url()):
        return None
    from affect.integrations.hindsight import HindsightArchive

    try:
        opened = HindsightArchive(emotions, url=url, timeout=_RECALL_SECONDS)
    except InvalidInput as error:
        raise InvalidInput(
            str(error).replace("url, or HINDSIGHT_API_URL,", "AFFECT_HINDSIGHT")
        ) from None
    atexit.register(opened.close, timeout=EXIT_SECONDS)
    return opened
