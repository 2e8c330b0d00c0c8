"""`affect list`: every stored agent, and who is stuck."""

import logging
import shutil
import sys
import time
from argparse import Namespace
from datetime import UTC, datetime
from typing import Any, TypeAlias

import attrs

from affect import CorruptState, ForeignState, InvalidInput, State, StoreError, status_line
from affect.cli.opening import Durable, locate
from affect.cli.options import Commands, add_store, aligned, as_json, command
from affect.core.stuck.stages import alarms, evidence
from affect.core.transitions.decay import follow_clock
from affect.runtime.names import split_key
from affect.views.text import and_more, counted, plain, quote, span

_Row: TypeAlias = dict[str, Any]

_log = logging.getLogger("affect")

_CLEAR = "\x1b[H\x1b[J"
_WORST_FIRST = ("stop_and_report", "change_approach", None)


def add_commands(commands: Commands) -> None:
    parser = command(commands, "list", _list)
    add_store(parser)
    parser.add_argument(
        "--stuck", action="store_true", help="only the agents and users that are stuck"
    )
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
    with locate(args.store).opened() as store:
        if args.watch is not None:
            _watch(args, store)
        rows, unreadable = _look(store, args.stuck)
    if args.json:
        print(as_json(rows))
    elif rows or not unreadable:
        print("\n".join(_table(rows, args.stuck)))
    if unreadable:
        for message in unreadable:
            _log.warning("%s", message)
        raise StoreError(f"{counted(len(unreadable), 'state')} could not be read")


def _watch(args: Namespace, store: Durable) -> None:
    """Redraw a terminal. Elsewhere, print the list again whenever an agent has changed."""
    is_screen = sys.stdout.isatty() and not args.json
    last_marks, last_notices = None, None
    while True:
        rows: list[_Row] | None
        try:
            rows, notices = _look(store, args.stuck)
        except StoreError as error:
            if last_notices is None:  # more likely a wrong address than an outage
                raise
            rows, notices = None, [str(error)]
        if is_screen:
            _draw(args, rows, notices)
        else:
            for notice in notices:
                if notice not in (last_notices or ()):
                    _log.warning("%s", notice)
            # A status fades by itself, so that alone is not a change.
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


def _look(store: Durable, only_stuck: bool) -> tuple[list[_Row], list[str]]:
    """Return the rows, and a message for each unreadable state. Only `--stuck` reads users."""
    listing = store.listing(users=only_stuck)
    rows, unreadable = [], list(listing.unreadable)
    for key in sorted({*listing.keys, *listing.user_counts}):
        row: _Row = dict(zip(("agent", "profile", "user"), split_key(key), strict=True))
        row |= {"users": listing.user_counts.get(key, 0), "status": "-", "updated_at": None}
        row |= {"stuck": None, "stuck_in": []}
        try:
            stored = store.load(key)
        except (CorruptState, ForeignState) as error:
            unreadable.append(str(error))
            rows.append(row | {"status": f"unreadable: {error}"})  # it may well be stuck
            continue
        if stored is not None:
            # In the context where it last ran, which need not be this machine's.
            state = follow_clock(stored, datetime.now(UTC))
            row |= {"status": status_line(state), "updated_at": stored.at}
            if loops := stuck_sessions(state):
                row |= {"stuck": loops[0]["stage"], "stuck_in": loops}
        if row["stuck"] or (not only_stuck and (stored or row["users"])):
            rows.append(row)
    return rows, unreadable


def _table(rows: list[_Row], only_stuck: bool) -> list[str]:
    if not rows:
        return ["No agent is stuck." if only_stuck else "No agents are stored."]
    table = [("AGENT", "PROFILE", "USERS", "UPDATED", "STATUS", "STUCK")] + [
        (
            plain(row["agent"]),
            plain(row["profile"] or "-"),
            quote(row["user"]) if row["user"] else f"{row['users']:,}" if row["users"] else "-",
            _ago(row["updated_at"]),
            row["status"].partition(":")[0],  # the cause of "unreadable" is logged instead
            _stuck(row["stuck_in"]),
        )
        for row in rows
    ]
    return [line.rstrip() for line in aligned(table)]


def _ago(at: datetime | None) -> str:
    if at is None:
        return "-"
    time = datetime.now(UTC) - at
    return f"{span(abs(time))} {'ago' if time.total_seconds() > -1 else 'ahead'}"


def _stuck(loops: list[dict[str, Any]]) -> str:
    if not loops:
        return ""
    worst, *others = loops
    kind = "session" if worst["session"] else "context"
    evidence = f" ({quote(worst['tool'])} x{worst['repeats']})" if worst["tool"] else ""
    return f"{worst['stage']} in {kind} {quote(worst[kind])}{evidence}{and_more(len(others))}"


def stuck_sessions(state: State) -> list[dict[str, Any]]:
    """Return each stuck session's `Loop` as data, with its context. The furthest stage is first."""
    found: dict[object, dict[str, Any]] = {}
    for alarm in alarms(list(state.sessions)):
        loop = attrs.asdict(evidence(alarm, state)) | {"context": alarm.session.context}
        found.setdefault((loop["context"], loop["session"]), loop)
    return list(found.values())
