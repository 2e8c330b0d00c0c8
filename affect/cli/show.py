"""`affect show`: one stored agent, as its owner or an audience may see it."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import attrs

import affect
from affect import State
from affect.cli.fleet import stuck_sessions
from affect.cli.opening import opened_agent
from affect.cli.options import Commands, add_agent, as_json, command
from affect.runtime.names import split_key
from affect.stores import protocol
from affect.views.report import UNTRUSTED, describe_bond
from affect.views.text import counted, quote, some_of


def add_commands(commands: Commands) -> None:
    parser = command(commands, "show", _show)
    add_agent(parser)
    parser.add_argument("--session", help="judge being stuck by this conversation or subagent")
    parser.add_argument(
        "--why", action="store_true", help="give the episodes behind each feeling, and the mood"
    )
    parser.add_argument("--people", action="store_true", help="give every bond")
    parser.add_argument("--json", action="store_true", help="print JSON")


def _show(args: Namespace) -> None:
    """Print an agent's state."""
    with opened_agent(args) as emotions:
        state = emotions.state()
        users = protocol.count_users(emotions.store, emotions.key) if state.audience is None else 0
    if args.json:
        names = dict(zip(("agent", "profile", "user"), split_key(emotions.key), strict=True))
        print(as_json(names | _data(state, args)))
        return
    parts = [str(affect.explain(state))] if args.why else []
    if args.people:
        parts.append(_people(state))
    parts = parts or [affect.report(state)]
    # Contexts and sessions are named by the owner, and often after people.
    if state.audience is None and (args.why or not args.people):
        parts.append("\n".join(_pointers(state, users)))
    print("\n\n".join(filter(None, parts)))


def _people(state: State) -> str:
    lines = [f"  {describe_bond(bond)}" for bond in affect.bonds(state)]
    return "\n".join(["Bonds:", *lines, "", UNTRUSTED]) if lines else "There are no bonds."


def _pointers(state: State, users: int) -> Iterator[str]:
    """Say how to see what this view leaves out."""
    loops = stuck_sessions(state)
    felt = [each.context for each in reversed(state.affects)]
    known = list(dict.fromkeys(felt + [each.context for each in state.sessions]))
    lively = {each.context for each in state.affects if each.feelings}
    lively |= {loop["context"] for loop in loops}
    if known and state.context not in known:
        names = some_of(known)
        yield f"This context has no state of its own. For the others, see --context: {names}"
    elif others := [name for name in known if name in lively and name != state.context]:
        yield f"Other contexts have feelings; see --context: {some_of(others)}"
    if state.session and all(session.name != state.session for session in state.sessions):
        yield f"There is no session {quote(state.session)}: it has not begun, or was idle too long."
    if stuck := [s["session"] for s in loops if s["session"] not in (None, state.session)]:
        yield f"For the sessions that are stuck, see --session: {some_of(stuck)}"
    if users:
        yield f"This agent has {counted(users, 'user')}. To see a user's state, add --user NAME."


def _data(state: State, args: Namespace) -> dict[str, Any]:
    wanted = attrs.filters.exclude("episode_id", "audience", "toward", "heard_in")
    data = attrs.asdict(affect.inspect(state), filter=wanted)
    if state.audience is None:  # the state holds everyone's words
        data["state"] = affect.to_dict(state)
    else:
        own = affect.export_person(state, state.audience)
        data |= {"bond": own["bond"], "episodes": own["episodes"]}
    if args.people:
        data["people"] = list(map(attrs.asdict, affect.bonds(state)))
    if args.why:
        explanation = affect.explain(state)
        data["why"] = [
            {
                "feeling": reason.feeling,
                "level": reason.level,
                "episode_id": reason.episode_id,
                "age_seconds": None if reason.age is None else reason.age.total_seconds(),
                "fades_in_seconds": reason.fades_in.total_seconds(),
            }
            for reason in explanation
        ]
        data["mood_episodes"] = list(map(affect.to_dict, explanation.mood_episodes))
    return data
