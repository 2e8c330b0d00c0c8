"""The settings that omp, Claude Code and the MCP server share, from the environment."""

import os
from typing import TYPE_CHECKING

import affect
from affect import Emotions, Temperament

if TYPE_CHECKING:
    from affect.integrations.hindsight import HindsightArchive


def character(path: str | None = None) -> Temperament | None:
    """The temperament in the file at `path`, or else at `AFFECT_CHARACTER`, if either is given."""
    if path is None:
        path = os.environ.get("AFFECT_CHARACTER", "").strip() or None
    return None if path is None else affect.read_character(path)


def archive(emotions: Emotions) -> "HindsightArchive | None":
    """The agent's archive, if `AFFECT_HINDSIGHT` gives the URL of a server."""
    if not (url := os.environ.get("AFFECT_HINDSIGHT", "").strip()):
        return None
    from affect.integrations.hindsight import HindsightArchive

    return HindsightArchive(emotions, url=url, timeout=2)  # a turn waits for `recall`
