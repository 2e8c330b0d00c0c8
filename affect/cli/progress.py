"""A line of progress on a terminal, which gets out of the way of other output."""

import sys
import time
from typing import Self


class Progress:
    """Shows nothing during the first half second, or if standard error is no terminal."""

    def __init__(self) -> None:
        self._due = time.monotonic() + 0.5 if sys.stderr.isatty() else None
        self._showing = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def show(self, line: str) -> None:
        if self._due is not None and time.monotonic() >= self._due:
            self._due, self._showing = time.monotonic() + 0.2, True
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._showing:
            self._showing = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
