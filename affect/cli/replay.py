"""Commands that stream a log through a new agent. They never touch stored state."""

import codecs
import csv
import io
import json
import os
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import datetime
from importlib.resources import files
from typing import Any

from affect import InvalidInput, State, Temperament, Trajectory, logs, prompt_block, report
from affect._util import needs
from affect.analysis.tables import row
from affect.cli.options import Commands, as_json, command
from affect.cli.output import replacing
from affect.cli.timeline import Line, Timeline
from affect.integrations._shared.settings import character
from affect.views.text import plain, quote

_MORE_COLUMNS = ("place", "stage", "tool", "session")


def add_commands(commands: Commands) -> None:
    demo, replay = command(commands, "demo", _demo), command(commands, "replay", _replay)
    replay.add_argument("log", help="an agent's log, or - for standard input")
    add_reading_options(replay)
    replay.add_argument("--json", action="store_true", help="print a list, with an item an event")
    demo.set_defaults(json=False)
    for parser in (demo, replay):
        parser.add_argument("--plot", metavar="FILE", help="save a picture: .png, .svg or .pdf")
        parser.add_argument("--csv", metavar="FILE", help="save a row for each event")


def add_reading_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        metavar="NAME",
        type=str.lower,
        choices=logs.FORMATS,
        help=f"one of {', '.join(logs.FORMATS)} (default: the content tells)",
    )
    parser.add_argument(
        "--character", metavar="FILE", help="a character file (default: $AFFECT_CHARACTER)"
    )


def temperament(args: Namespace) -> Temperament:
    return character(args.character) or Temperament()


def _demo(args: Namespace) -> None:
    """Replay a short story that ships with the package."""
    _check_outputs(args, None)
    with files(__package__).joinpath("demo.jsonl").open("rb") as file:
        state = _play(logs.Log(file, "demo"), State(), args)
    print(f"\nWhat the model would be told:\n{prompt_block(state)}")


def _replay(args: Namespace) -> None:
    """Replay an agent's log through a new agent."""
    start, status = State(temperament=temperament(args)), None
    if args.log == "-":
        with suppress(io.UnsupportedOperation):  # as when `main` is called with another sys.stdin
            status = os.fstat(sys.stdin.fileno())
        _check_outputs(args, status)
        _play(logs.Log(sys.stdin.buffer, "stdin", args.format), start, args)
    else:
        _check_outputs(args, os.stat(logs.located(args.log)))
        with logs.opened(args.log, args.format) as log:
            _play(log, start, args)


def _check_outputs(args: Namespace, log: os.stat_result | None) -> None:
    """Check the output files now, so that a long replay does not end in one of these errors."""
    if args.plot and args.csv and os.path.realpath(args.plot) == os.path.realpath(args.csv):
        raise InvalidInput("--plot and --csv must be two files")
    for output in filter(None, (args.plot, args.csv)):
        if os.path.isdir(output) or not os.path.isdir(os.path.dirname(output) or "."):
            raise InvalidInput(f"{quote(output)} must be a file in a directory that exists")
        if log and os.path.isfile(output) and os.path.samestat(log, os.stat(output)):
            raise InvalidInput(f"{quote(output)} is the log itself")


def _play(log: logs.Log, start: State, args: Namespace) -> State:
    picture = _Picture(args.plot) if args.plot else None
    progress = Progress()
    screen = _Screen(progress, may_close=bool(args.plot or args.csv))
    view = _JSON(screen.write) if args.json else Timeline(start, screen.write)
    state = start
    with ExitStack() as stack:
        table = None
        if args.csv:
            table = csv.writer(codecs.getwriter("utf-8")(stack.enter_context(replacing(args.csv))))
            table.writerow([*row(State()), *_MORE_COLUMNS])
        try:
            for count, (logged, step) in enumerate(logs.play(log, start), 1):
                line, state = Line(logged.place, logged.has_time, step), step.after
                view.add(line)
                progress.show(f"{count:,} events")
                if picture:
                    picture.add(state)
                if table:
                    table.writerow(map(_cell, _row(line).values()))
        finally:
            progress.close()
            view.finish()
        if isinstance(view, Timeline):
            screen.write(f"{view.summary()}\n\n{report(state)}")
    if picture:
        picture.save(state)
    if screen.is_closed:
        raise BrokenPipeError
    return state


class Progress:
    """A line on standard error, if that is a terminal. It appears after half a second."""

    def __init__(self) -> None:
        self._due = time.monotonic() + 0.5 if sys.stderr.isatty() else None
        self._showing = False

    def show(self, line: str) -> None:
        if self._due is not None and time.monotonic() >= self._due:
            self._due, self._showing = time.monotonic() + 0.2, True
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        """Erase the line. `show` may draw it again."""
        if self._showing:
            self._showing = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


class _Screen:
    """Standard output. With `may_close`, the files are still saved after `| head` closes it."""

    def __init__(self, progress: Progress, *, may_close: bool) -> None:
        self._progress, self._may_close = progress, may_close
        self.is_closed = False

    def write(self, line: str) -> None:
        self._progress.close()
        try:
            if not self.is_closed:
                print(line, flush=True)
        except BrokenPipeError:
            self.is_closed = True
            if not self._may_close:
                raise


def _row(line: Line) -> dict[str, Any]:
    event = line.step.event
    more = (line.place, line.stage(line.step.after), getattr(event, "tool", None), event.session)
    cells = row(line.step.after, event.action, line.step.episode_id)
    return cells | {"at": line.at} | dict(zip(_MORE_COLUMNS, more, strict=True))


def _cell(value: object) -> object:
    if isinstance(value, dict):
        return json.dumps(value)
    if isinstance(value, str):  # a spreadsheet would run a label that starts like a formula
        return "'" * value.startswith(("=", "+", "-", "@")) + plain(value)
    return value


class _JSON:
    """Streams one list, with a line for each event."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._held: str | None = None  # until we know whether a comma follows
        write("[")

    def add(self, line: Line) -> None:
        if self._held:
            self._write(f"{self._held},")
        at = line.at if line.has_time and isinstance(line.at, datetime) else None
        self._held = as_json(_row(line) | {"at": at}, indent=None)

    def finish(self) -> None:
        self._write(f"{self._held}\n]" if self._held else "]")


class _Picture:
    """Keeps evenly spaced states, however long the log, and draws them."""

    def __init__(self, path: str) -> None:
        with needs("plot"):
            import matplotlib
            from matplotlib.backend_bases import FigureCanvasBase

            matplotlib.use("agg")
            from affect.analysis.sampling import EVENT_LIMIT

        self._format = os.path.splitext(path)[1][1:].lower()
        if self._format not in FigureCanvasBase.get_supported_filetypes():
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
        figure = Trajectory([*self._states, last]).plot()
        with replacing(self._path) as file:
            figure.savefig(file, format=self._format, dpi=130)
