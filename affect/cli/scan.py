"""`affect scan`: which sessions, in many logs, were stuck. It never touches stored state."""

import os
import re
import sys
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any

import attrs

from affect import AffectError, Scan, Stretch, scan
from affect.cli.options import Commands, aligned, as_json, command
from affect.cli.replay import Progress, add_reading_options, temperament
from affect.logs.scan import is_named_like_a_log, severity
from affect.logs.values import instant
from affect.views.text import counted, escape, plain, some_of, span

_HEADS = ("STAGE", "REPEATS", "TOOL", "WHY", "BEGAN (UTC)", "LASTED", "TOKENS", "SESSION", "PLACE")
_BAR = 30  # characters
_SESSION_WIDTH, _TOOL_WIDTH = 11, 30
_PATHS_SHOWN = 20
_UNITS = {"m": "minutes", "min": "minutes", "h": "hours", "d": "days", "w": "weeks"}

# Each key sorts the worst, the most or the latest first.
_ORDERS: dict[str, Callable[[Stretch], Any]] = {
    "stage": severity,
    "repeats": lambda stretch: -stretch.repeats,
    "duration": lambda stretch: -(stretch.duration_seconds or 0),
    "tokens": lambda stretch: -(stretch.tokens or 0),
    "time": lambda stretch: -stretch.start_at.timestamp() if stretch.start_at else 0,
}


def add_commands(commands: Commands) -> None:
    parser = command(commands, "scan", _scan)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a log, or a folder to search")
    add_reading_options(parser)
    parser.add_argument(
        "--show", action="store_true", help="print each loop's call and its last error line"
    )
    parser.add_argument(
        "--sort",
        type=str.lower,
        choices=_ORDERS,
        default="stage",
        help="put the worst, the most or the latest first (default: stage)",
    )
    parser.add_argument(
        "--since",
        metavar="WHEN",
        type=_since,
        help="leave out what ended before this: 2026-01-05, 2026-01-05T12:00, 12h or 7d",
    )
    parser.add_argument("--json", action="store_true", help="print a list, with an item a log")
    parser.add_argument(
        "--fail-on-stuck",
        action="store_true",
        help="exit with 1 unless every log was read and no session got stuck",
    )


def _since(text: str) -> datetime:
    if (ago := re.fullmatch(r"([0-9]{1,4}) ?([a-z]+)", text.strip().lower())) and ago[2] in _UNITS:
        return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    if (at := instant(text.strip().upper())) is None:
        raise ArgumentTypeError("expected 2026-01-05, 2026-01-05T12:00, 12h, 7d or the like")
    return at


def _scan(args: Namespace) -> None:
    """Find the sessions that were stuck, in agents' logs."""
    with closing(Progress()) as progress:
        found = scan(
            args.paths,
            format=args.format,
            temperament=temperament(args),
            since=args.since,
            show=args.show,
            workers=None,
            progress=lambda done: progress.show(f"[{'#' * int(done * _BAR):{_BAR}}] {done:.0%}"),
        )
    order, passed_over = _ORDERS[args.sort], _passed_over(found, all_of_them=args.show)
    for remark in [*_remarks(found), *(passed_over if args.json else ())]:
        print(f"affect: {remark}", file=sys.stderr)
    lines = (
        [_json(found, order)]
        if args.json
        else [*_table(found, order, show=args.show), *_summary(found), *passed_over]
    )
    print("\n".join(lines), flush=True)

    if broken := set(found.errors) & set(map(os.path.expanduser, args.paths)):
        raise AffectError(
            f"{counted(len(broken), 'log')} given by name could not be read to the end"
        )
    if args.fail_on_stuck and (reasons := list(_failures(found))):
        raise AffectError("; ".join(reasons))


def _failures(found: Scan) -> Iterator[str]:
    """Yield each reason why the logs cannot be called clear."""
    if stuck := sum(bool(log.stretches) for log in found.logs):
        yield f"a session got stuck in {counted(stuck, 'log')}"
    if unread := _unread(found):
        yield f"{counted(len(unread), 'file')} could not be read in full"
    elif not found.logs:
        yield "no log was found, so nothing was checked"
    elif not any(log.tool_calls for log in found.logs):
        yield "no tool call was recognised, so nothing was checked"


def _unread(found: Scan) -> set[str]:
    """Return the files that may hide a loop."""
    broken = {log.path for log in found.logs if log.broken_lines}
    # Messages without a call may be from an agent that writes its calls in a way of its own.
    unsure = {log.path for log in found.logs if log.format == "openai" and not log.tool_calls}
    return {*found.errors, *broken, *unsure}


def _remarks(found: Scan) -> Iterator[str]:
    """Yield each error, and each notice once, however many logs it holds for."""
    paths: dict[str, list[str]] = {}
    for log in found.logs:
        for notice in log.notices:
            paths.setdefault(notice, []).append(log.path)
    for notice, (first, *others) in paths.items():
        yield f"{plain(first)}{f' and {len(others):,} more' if others else ''}: {notice}"
    for path, error in found.errors.items():
        yield f"{plain(path)}: {error}"


def _json(found: Scan, order: Callable[[Stretch], Any]) -> str:
    logs = [
        attrs.evolve(log, stretches=tuple(sorted(log.stretches, key=order))) for log in found.logs
    ]
    logs.sort(key=lambda log: (not log.stretches, [*map(order, log.stretches[:1])]))
    return as_json([attrs.asdict(log) | {"error": found.errors.get(log.path)} for log in logs])


def _table(found: Scan, order: Callable[[Stretch], Any], *, show: bool) -> Iterator[str]:
    pairs = [(stretch, log.path) for log in found.logs for stretch in log.stretches]
    if not pairs:
        return
    pairs.sort(key=lambda pair: order(pair[0]))
    rows = [_HEADS, *(_row(*pair) for pair in pairs)]
    # Leave out the columns that are empty in every row.
    columns = [column for column in zip(*rows, strict=True) if set(column[1:]) != {"-"}]
    heads, *lines = aligned(list(zip(*columns, strict=True)))
    yield heads
    for line, (stretch, _) in zip(lines, pairs, strict=True):
        yield line
        if stretch.call:
            yield f"    call:  {escape(stretch.call)}"
        if stretch.last_error:
            yield f"    error: {escape(stretch.last_error)}"
        elif show and not stretch.call:
            yield "    (the log has no arguments or output for this call)"
    yield ""


def _row(stretch: Stretch, path: str) -> tuple[str, ...]:
    seconds = stretch.duration_seconds
    return (
        stretch.stage,
        f"{stretch.repeats:7,}",
        plain(_end_of(stretch.tool, _TOOL_WIDTH)),
        stretch.reason,
        f"{stretch.start_at:%Y-%m-%d %H:%M:%S}" if stretch.start_at else "-",
        "-" if seconds is None else span(timedelta(seconds=seconds)),
        "-" if stretch.tokens is None else f"{stretch.tokens:,}",
        plain(_end_of(stretch.session or "-", _SESSION_WIDTH)),
        f"{plain(path)}, {stretch.start_place}",
    )


def _end_of(name: str, width: int) -> str:
    """Shorten a name to its end, which is where ids of one run differ."""
    return name if len(name) <= width else "..." + name[3 - width :]


def _summary(found: Scan) -> Iterator[str]:
    def total(count: str) -> int:
        return sum(getattr(log, count) for log in found.logs)

    stuck = [len(log.stretches) for log in found.logs if log.stretches]
    logs = counted(len(found.logs), "log")
    if not found.logs:
        yield "No log was found."
    elif not total("tool_calls"):
        yield f"No tool call was recognised in {logs}."
    else:
        stretches = f"{sum(stuck):,} stuck stretch{'es' * (sum(stuck) > 1)} in {len(stuck):,} of"
        parts = ", ".join(f"{total(name):,} {name}" for name in ("failed", "excused", "unknown"))
        yield f"{stretches if stuck else 'No stuck stretch in'} {logs}."
        yield (
            f"{counted(total('tool_calls'), 'tool call')} ({parts}), "
            f"{counted(total('model_errors'), 'model error')}."
        )
    if found.stuck_tokens:
        share = found.stuck_tokens / max(found.tokens, found.stuck_tokens)
        yield f"Stretches took {found.stuck_tokens:,} of {found.tokens:,} tokens ({share:.1%})."
    if unread := sorted(_unread(found)):
        names = some_of(unread, _PATHS_SHOWN, plain)
        yield f"{counted(len(unread), 'file')} could not be read in full: {names}"


def _passed_over(found: Scan, *, all_of_them: bool) -> list[str]:
    if not (paths := sorted(found.passed_over_paths, key=is_named_like_a_log, reverse=True)):
        return []
    names = some_of(paths, len(paths) if all_of_them else _PATHS_SHOWN, plain)
    return [f"Passed over {counted(len(paths), 'other file')}: {names}"]
