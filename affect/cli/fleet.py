"""`affect list`: every stored agent, and who is stuck."""

import logging
import shutil
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeAlias

from affect import CorruptState, ForeignState, InvalidInput, StoreError, decay, status_line
from affect.cli.options import Commands, add_store, as_json, command, held_warnings, opened_store
from affect.cli.stuck import stuck_places
from affect.runtime.clock import Clock
from affect.runtime.names import split_key
from affect.stores import Store
from affect.views.text import plain, quote, span

_Row: TypeAlias = dict[str, Any]

_log = logging.getLogger("affect")

_CLEAR = "\x1b[H\x1b[J"
_WORST_FIRST = ("stop_and_report", "change_approach", None)


def add_commands(commands: Commands) -> None:
    parser = command(commands, "list", _list)
    add_store(parser)
    parser.add_argument("--stuck", action="store_true", help="only the agents that are stuck")
    parser.add_argument(
        "--watch",
        nargs="?",
        const=2.0,
        type=float,
        metavar="SECONDS",
        help="look again every 2 seconds, or as often as given, until Ctrl-C",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def _list(args: Namespace) -> None:
    """List the stored agents, and say who is stuck."""
    if args.watch is not None and not 0.1 <= args.watch <= 86400:
        raise InvalidInput(f"--watch must be from 0.1 to 86400 seconds, got {args.watch:g}")
    skew_of = cache(
        lambda key: Clock()
    )
    with opened_store(args.store) as store:
        if args.watch is not None:
            _watch(args, lambda: _rows(store, args.stuck, skew_of))
        rows = _rows(store, args.stuck, skew_of)
    print(as_json(rows) if args.json else "\n".join(_table(rows, args.stuck)))


def _watch(args: Namespace, look: Callable[[], list[_Row]]) -> None:
    """A terminal is redrawn. Anything else gets the list again when an agent has changed."""
    is_screen = sys.stdout.isatty() and not args.json
    last_marks, last_notices = None, None
    while True:
        with held_warnings() as notices:
            try:
                rows = look()
            except StoreError as error:
                if last_notices is None:  # more likely a wrong address than an outage
                    raise
                rows = None
                notices.append(str(error))
        if is_screen:
            _draw(args, rows, notices)
        else:
            for notice in notices:
                if notice not in (last_notices or ()):
                    _log.warning("%s", notice)
            # The status is no mark, since it fades by itself.
            if rows is not None and (marks := [r | {"status": ""} for r in rows]) != last_marks:
                table = "\n".join([_heading(), *_table(rows, args.stuck), ""])
                print(as_json(rows, indent=None) if args.json else table, flush=True)
                last_marks = marks
        last_notices = notices
        time.sleep(args.watch)


def _draw(args: Namespace, rows: list[_Row] | None, notices: list[str]) -> None:
    height = shutil.get_terminal_size().lines
    lines = [f"{_heading()}, every {args.watch:g} s. Ctrl-C ends it.", *notices[-3:], ""]
    if rows is not None:
        lines += _table(sorted(rows, key=lambda row: _WORST_FIRST.index(row["stuck"])), args.stuck)
    if (over := len(lines) - (height - 1)) > 0:
        lines[-over - 1 :] = [f"and {over + 1:,} more"]
    print(_CLEAR + "\n".join(lines), flush=True)


def _heading() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _rows(store: Store, only_stuck: bool, skew_of: Callable[[str], Clock]) -> list[_Row]:
    rows = []
    for key in store.agents():
        agent, profile, _ = split_key(key)
        try:
            if (stored := store.load(key)) is None:  # deleted since it was listed
                continue
            # Each as it stands where it last ran, which need not be this machine.
            state = decay(stored, skew_of(key).time_of(stored)[0])
            status, updated_at, places = status_line(state), stored.at, stuck_places(state)
        except (CorruptState, ForeignState) as error:
            status, updated_at, places = f"unreadable: {error}", None, []
            if only_stuck:
                _log.warning("not listed: %s", error)
        if places or not only_stuck:
            rows.append(
                {
                    "agent": agent,
                    "profile": profile,
                    "status": status,
                    "updated_at": updated_at,
                    "stuck": places[0].stage if places else None,
                    "stuck_in": [place._asdict() for place in places],
                }
            )
    return rows


def _table(rows: list[_Row], only_stuck: bool) -> list[str]:
    if not rows:
        return ["No agent is stuck." if only_stuck else "No agents are stored."]
    table = [("AGENT", "PROFILE", "UPDATED", "STATUS", "STUCK")] + [
        (
            plain(row["agent"]),
            plain(row["profile"] or "-"),
            _ago(row["updated_at"]),
            row["status"],
            _stuck(row["stuck_in"]),
        )
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    widths[3] = max(len(line[3]) for line in table if not line[3].startswith("unreadable"))
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]


def _ago(at: datetime | None) -> str:
    if at is None:
        return "-"
    time = datetime.now(UTC) - at
    return f"{span(abs(time))} {'ago' if time.total_seconds() > -1 else 'ahead'}"


def _stuck(places: list[dict[str, str]]) -> str:
    if not places:
        return ""
    worst, *others = places
    kind = "session" if worst["session"] else "context"
    more = f", and {len(others)} more" if others else ""
    return f"{worst['stage']} in {kind} {quote(worst[kind])}{more}"
