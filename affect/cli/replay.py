"""Commands that stream a log through a new agent. They never touch stored state."""

import csv
import json
import os
import shutil
import sys
import tempfile
import time
from argparse import Namespace
from contextlib import ExitStack
from importlib.resources import files
from typing import IO, Any

from affect import InvalidInput, State, Trajectory, prompt_block, report
from affect.cli.options import Commands, command
from affect.cli.timeline import Timeline
from affect.core.extras import needs
from affect.formats.log import from_lines, play
from affect.views.rows import row
from affect.views.text import plain, quote


def add_commands(commands: Commands) -> None:
    demo, replay = command(commands, "demo", _demo), command(commands, "replay", _replay)
    replay.add_argument("log", help="a JSON Lines file, or - for standard input")
    for parser in (demo, replay):
        parser.add_argument("--plot", metavar="FILE", help="save a picture: .png, .svg or .pdf")
        parser.add_argument("--csv", metavar="FILE", help="save a row for each event")


def _demo(args: Namespace) -> None:
    """Replay a short story that ships with the package."""
    with files(__package__).joinpath("demo.jsonl").open("rb") as log:
        state = _play(log, args)
    print(f"\nWhat the model would be told:\n{prompt_block(state)}")


def _replay(args: Namespace) -> None:
    """Replay a log of events through a new agent."""
    if args.log == "-":
        _play(sys.stdin.buffer, args)
        return
    with open(args.log, "rb") as log:
        for output in filter(None, (args.plot, args.csv)):
            if os.path.exists(output) and os.path.samefile(args.log, output):
                raise InvalidInput(f"{quote(output)} is the log itself")
        _play(log, args)


def _play(log: IO[bytes], args: Namespace) -> State:
    # Better to hear of these now than after a long log.
    for output in filter(None, (args.plot, args.csv)):
        if os.path.isdir(output) or not os.path.isdir(os.path.dirname(output) or "."):
            raise InvalidInput(f"{quote(output)} must be a file in a directory that exists")
    picture = _Picture(args.plot) if args.plot else None
    progress = _Progress()
    timeline = Timeline(progress.write)
    with ExitStack() as stack:
        # The rows wait in a temporary file, so that a bad line leaves an older CSV as it was.
        table = (
            _Table(stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", newline="")))
            if args.csv
            else None
        )
        try:
            for step in play(from_lines(log), State()):
                state = step.after
                timeline.add(state)
                progress.show(timeline.events)
                if picture:
                    picture.add(state)
                if table:
                    table.add(state)
        finally:
            progress.clear()
            timeline.finish()
        print(timeline.summary(), report(timeline.latest), sep="\n\n")
        if table:
            table.save(args.csv)
    if picture:
        picture.save(timeline.latest)
    return timeline.latest


class _Progress:
    """A count of events on a terminal, which gets out of the way of other output."""

    def __init__(self) -> None:
        self._due = time.monotonic() + 0.5 if sys.stderr.isatty() else None
        self._showing = False

    def show(self, events: int) -> None:
        if self._due is not None and time.monotonic() >= self._due:
            self._due, self._showing = time.monotonic() + 0.2, True
            print(f"\r{events:,} events", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._showing:
            self._showing = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def write(self, line: str) -> None:
        self.clear()
        print(line, flush=True)


class _Table:
    def __init__(self, spool: IO[str]) -> None:
        self._spool = spool
        self._writer = csv.writer(spool)
        self._writer.writerow(row(State()))

    def add(self, state: State) -> None:
        self._writer.writerow(map(self._cell, row(state).values()))

    def save(self, path: str) -> None:
        self._spool.seek(0)
        with open(path, "w", encoding="utf-8", newline="") as file:
            shutil.copyfileobj(self._spool, file)

    @staticmethod
    def _cell(value: Any) -> object:
        if isinstance(value, dict):
            return json.dumps(value)
        if isinstance(value, str):  # a spreadsheet would run a label that starts like a formula
            return "'" * value.startswith(("=", "+", "-", "@")) + plain(value)
        return value


class _Picture:
    """Keeps evenly spaced states, however long the log, and draws them."""

    def __init__(self, path: str) -> None:
        with needs("plot"):
            import matplotlib
            from matplotlib.backend_bases import FigureCanvasBase

            matplotlib.use("agg")
            from affect.analysis.plot import EVENT_LIMIT

        if os.path.splitext(path)[1][1:].lower() not in FigureCanvasBase.get_supported_filetypes():
            raise InvalidInput(f"--plot must end in .png, .svg or .pdf, got {quote(path)}")
        matplotlib.rcParams["svg.fonttype"] = "none"  # words stay text, not outlines
        self._path, self._limit = path, EVENT_LIMIT
        self._states: list[State] = []
        self._seen, self._stride = 0, 1

    def add(self, state: State) -> None:
        if self._seen % self._stride == 0:
            self._states.append(state)
            if len(self._states) >= self._limit:
                self._states, self._stride = self._states[::2], self._stride * 2
        self._seen += 1

    def save(self, last: State) -> None:
        if not self._states:
            raise InvalidInput("the log has no events to plot")
        Trajectory([*self._states, last]).plot().savefig(self._path, dpi=130)
