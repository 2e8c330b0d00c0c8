"""`affect scan`: which sessions, in many logs, went in circles. It never touches stored state."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator

import attrs

from affect import AffectError, Scan, scan
from affect.analysis.scan import severity
from affect.cli.options import Commands, as_json, command
from affect.cli.progress import Progress
from affect.cli.replay import add_reading_options, temperament
from affect.views.text import plain

_BAR = 30  # characters


def add_commands(commands: Commands) -> None:
    parser = command(commands, "scan", _scan)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a log, or a folder to search")
    add_reading_options(parser)
    parser.add_argument("--json", action="store_true", help="print a list, with an item a log")
    parser.add_argument(
        "--fail-on-stuck",
        action="store_true",
        help="exit with 1 if a session got stuck, or if no log was found",
    )


def _scan(args: Namespace) -> None:
    """Find the sessions that went in circles, in agents' logs."""
    with Progress() as progress:
        found = scan(
            args.paths,
            format=args.format,
            temperament=temperament(args),
            workers=None,
            progress=lambda done: progress.show(f"[{'#' * int(done * _BAR):{_BAR}}] {done:.0%}"),
        )
    for remark in _remarks(found):
        print(f"affect: {remark}", file=sys.stderr)
    print(_json(found) if args.json else "\n".join([*_table(found), _total(found)]), flush=True)

    if broken := set(found.errors) & set(map(os.path.expanduser, args.paths)):
        raise AffectError(f"{_some(len(broken), 'log')} given by name could not be read to the end")
    if args.fail_on_stuck and not found.logs:
        raise AffectError("no log was found, so nothing was checked")
    if args.fail_on_stuck and (stuck := sum(bool(log.stretches) for log in found.logs)):
        raise AffectError(f"a session got stuck in {_some(stuck, 'log')}")


def _remarks(found: Scan) -> Iterator[str]:
    """Each error; and each notice once, however many logs it holds for."""
    paths: dict[str, list[str]] = {}
    for log in found.logs:
        for notice in log.notices:
            paths.setdefault(notice, []).append(log.path)
    for notice, (first, *others) in paths.items():
        yield f"{plain(first)}{f' and {len(others):,} more' if others else ''}: {notice}"
    for path, error in found.errors.items():
        yield f"{plain(path)}: {error}"


def _json(found: Scan) -> str:
    logs = [attrs.asdict(log) | {"error": found.errors.get(log.path)} for log in found.logs]
    return as_json(logs)


def _table(found: Scan) -> Iterator[str]:
    pairs = [(stretch, log.path) for log in found.logs for stretch in log.stretches]
    if not pairs:
        return
    rows = [("STAGE", "CALLS", "TOOL", "TIME (UTC)", "SESSION", "PLACE")]
    for stretch, path in sorted(pairs, key=lambda pair: severity(pair[0])):
        rows.append(
            (
                stretch.stage,
                f"{stretch.calls:5,}",
                plain(stretch.tool),
                f"{stretch.at:%Y-%m-%d %H:%M:%S}" if stretch.at else "-",
                plain(stretch.session or "-"),
                f"{plain(path)}, {stretch.place}",
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *cells, last in rows:
        yield "  ".join([*map(str.ljust, cells, widths), last])
    yield ""


def _total(found: Scan) -> str:
    def total(count: str) -> int:
        return sum(getattr(log, count) for log in found.logs)

    lines = ["No log was found."]
    if found.logs:
        stuck = [len(log.stretches) for log in found.logs if log.stretches]
        stretches = f"{sum(stuck):,} stuck stretch{'es' * (sum(stuck) > 1)} in {len(stuck):,} of"
        parts = ", ".join(f"{total(name):,} {name}" for name in ("failed", "excused", "unknown"))
        lines = [
            f"{stretches if stuck else 'No stuck stretch in'} {_some(len(found.logs), 'log')}.",
            f"{_some(total('tool_calls'), 'tool call')} ({parts}), "
            f"{_some(total('model_errors'), 'model error')}.",
        ]
    if found.errors:
        lines.append(f"{_some(len(found.errors), 'file')} could not be read to the end.")
    if found.passed_over:
        lines.append(f"Passed over {_some(found.passed_over, 'other file')}.")
    return "\n".join(lines)


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
