"""Commands that read and change stored agents."""

import json
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import attrs

import affect
from affect import AffectError, Emotions, InvalidInput, State, StoreError
from affect.cli.options import Commands, add_agent, add_store, command, opened_agent, opened_store
from affect.core.state import age
from affect.runtime.names import split_key
from affect.views.text import plain, quote, span


def add_commands(commands: Commands) -> None:
    parser = command(commands, "list", _list)
    add_store(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")

    parser = command(commands, "show", _show)
    add_agent(parser)
    parser.add_argument("--why", action="store_true", help="give the episodes behind each feeling")
    parser.add_argument("--json", action="store_true", help="print JSON")

    parser = command(commands, "feel", _feel)
    add_agent(parser)
    parser.add_argument("feelings", nargs="+", metavar="NAME=INTENSITY", help="such as joy=0.5")
    parser.add_argument("--cause", required=True, help="what happened")

    parser = command(commands, "reset", _reset)
    add_agent(parser)
    parser.add_argument("--reason")

    forget, delete = command(commands, "forget", _forget), command(commands, "delete", _delete)
    for parser in (forget, delete):
        add_agent(parser)
        parser.add_argument(
            "--hindsight", action="store_true", help="also from the archive at $HINDSIGHT_API_URL"
        )
    forget.add_argument("episode", help="such as ep-3")

    parser = command(commands, "mcp", _mcp)
    add_agent(parser, option=True)
    parser.add_argument("--audience")
    parser.add_argument("--character")


def _list(args: Namespace) -> None:
    """List the stored agents."""
    rows: list[dict[str, Any]] = []
    with opened_store(args.store) as store:
        for key in store.agents():
            agent, profile = split_key(key)
            row: dict[str, Any] = {"agent": agent, "profile": profile}
            try:
                stored = store.load(key)
                if stored is None:  # deleted since it was listed
                    continue
                # Each as it stands where it last ran, which need not be this machine.
                state = affect.decay(stored, datetime.now(UTC))
                rows.append(row | {"status": affect.status_line(state), "updated_at": stored.at})
            except StoreError as error:
                rows.append(row | {"status": f"unreadable: {error}", "updated_at": None})
    if args.json:
        _print_json(rows)
    elif rows:
        now = State(at=datetime.now(UTC))
        table = [("AGENT", "PROFILE", "UPDATED", "STATUS")] + [
            (
                plain(row["agent"]),
                plain(row["profile"] or "-"),
                f"{span(age(now, row['updated_at']))} ago" if row["updated_at"] else "-",
                row["status"],
            )
            for row in rows
        ]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for line in table:
            print("  ".join(map(str.ljust, line, widths)).rstrip())
    else:
        print("No agents are stored.")


def _show(args: Namespace) -> None:
    """Print an agent's state."""
    with opened_agent(args) as emotions:
        state = emotions.state()
    if args.json:
        _print_json({"agent": emotions.agent, "profile": emotions.profile} | _data(state, args.why))
        return
    print(affect.explain(state) if args.why else affect.report(state))
    others = [a.context for a in state.affects if a.context != state.context and a.feelings]
    if others:
        print(f"\nOther contexts have feelings; see --context: {', '.join(map(quote, others))}")


def _data(state: State, why: bool) -> dict[str, Any]:
    def wanted(field: "attrs.Attribute[Any]", _: object) -> bool:
        return field.name not in ("episode_id", "audience", "toward")

    data = attrs.asdict(affect.inspect(state), filter=wanted) | {"state": affect.to_dict(state)}
    if why:
        data["why"] = [
            {
                "feeling": reason.feeling,
                "level": reason.level,
                "episode_id": reason.episode_id,
                "age_seconds": None if reason.age is None else reason.age.total_seconds(),
                "fades_in_seconds": reason.fades_in.total_seconds(),
            }
            for reason in affect.explain(state)
        ]
    return data


def _print_json(data: object) -> None:
    print(json.dumps(data, indent=2, default=datetime.isoformat))


def _feel(args: Namespace) -> None:
    """Record feelings for an agent, creating it if need be."""
    feelings: dict[str, float] = {}
    for pair in args.feelings:
        name, _, intensity = pair.rpartition("=")
        try:
            if not name or name in feelings:
                raise ValueError
            feelings[name] = float(intensity)
        except ValueError:
            raise InvalidInput(
                f"give each feeling once, as in joy=0.5, got {quote(pair)}"
            ) from None
    with opened_agent(args, may_be_new=True) as emotions:
        state = emotions.feel(feelings, cause=args.cause)
    print(f"Recorded as {state.episodes[-1].id}. Now: {affect.status_line(state)}")


def _reset(args: Namespace) -> None:
    """Return an agent's mood and this context to the baseline."""
    with opened_agent(args) as emotions:
        state = emotions.reset(reason=args.reason)
    print(f"Reset. Now: {affect.status_line(state)}")


def _forget(args: Namespace) -> None:
    """Remove one episode, with its texts and feelings."""
    with opened_agent(args) as emotions, _archived(emotions, args.hindsight):
        emotions.state()  # a corrupt file would otherwise be reported as a missing episode
        emotions.forget(args.episode)
    print(f"Forgot {args.episode.strip().lower()}.")


def _delete(args: Namespace) -> None:
    """Remove an agent's state and its backups."""
    # The archive can outlast the state, as when the server was down at the first try.
    # No profile is guessed, or a second try would remove a namesake.
    with (
        opened_agent(args, may_be_new=args.hindsight, guess=False) as emotions,
        _archived(emotions, args.hindsight),
    ):
        emotions.delete()
    print(f"Deleted {plain(emotions.agent)}.")


@contextmanager
def _archived(emotions: Emotions, wanted: bool) -> Iterator[None]:
    if not wanted:
        yield
        return
    from affect.integrations.hindsight import HindsightArchive

    archive = HindsightArchive(emotions)
    yield
    if not archive.close():
        raise AffectError("the store was changed, but the archive was not; run this again")


def _mcp(args: Namespace) -> None:
    """Serve an agent over the Model Context Protocol, on standard input and output."""
    from affect.integrations import _settings
    from affect.integrations.mcp import serve

    # By its exact name, without a look at the store: a fault there must not stop the server.
    with opened_store(args.store) as store:
        emotions = Emotions(
            args.agent,
            store=store,
            context=args.context,
            profile=args.profile,
            audience=args.audience,
            temperament=_settings.character(args.character),
        )
        serve(emotions, archive=_settings.archive(emotions))
