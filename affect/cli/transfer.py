"""Commands that bring whole states into a store."""

from argparse import Namespace
from functools import partial

from affect import Emotions, InvalidInput, State, import_letta
from affect.cli.options import STORE_HELP, Commands, add_store, command, opened_store
from affect.runtime.names import split_key
from affect.views.text import plain, quote


def add_commands(commands: Commands) -> None:
    importing = command(commands, "import", _import)
    importing.add_argument("file", help="a state file of version 2; it is only read")
    importing.add_argument("--agent", metavar="NAME", required=True, help="the name to give it")
    importing.add_argument("--profile", help="the profile to put it in")
    add_store(importing)

    copying = command(commands, "copy", _copy)
    copying.add_argument("source", help=STORE_HELP)
    copying.add_argument("target", help=STORE_HELP)
    copying.add_argument("agents", nargs="*", default=[], metavar="AGENT", help="default: all")

    for parser in (importing, copying):
        parser.add_argument("--replace", action="store_true", help="overwrite an existing agent")


def _import(args: Namespace) -> None:
    """Bring in a state file of Letta's emotions mod."""
    with opened_store(args.store) as store:
        emotions = Emotions(args.agent, store=store, profile=args.profile)
        state = import_letta(args.file, emotions, replace=args.replace)
    print(
        f"Imported {plain(args.agent)} as of {state.at:%Y-%m-%d %H:%M} UTC. "
        f"Episodes: {len(state.episodes)}. Contexts: {len(state.affects)}."
    )


def _copy(args: Namespace) -> None:
    """Copy agents from one store to another."""
    with opened_store(args.source) as source, opened_store(args.target) as target:
        keys = [k for k in source.agents() if not args.agents or split_key(k)[0] in args.agents]
        found = {split_key(key)[0] for key in keys}
        if missing := [agent for agent in args.agents if agent not in found]:
            raise InvalidInput(f"the source has no agent {quote(missing[0])}")
        if not keys:
            raise InvalidInput("the source has no agents")
        if not args.replace:  # find any clash first, rather than stop halfway
            for key in sorted(set(keys) & set(target.agents())):
                if (state := source.load(key)) is not None:
                    _overwrite(key, state, False, target.load(key))
        for key in keys:
            if (state := source.load(key)) is not None:
                target.update(key, partial(_overwrite, key, state, args.replace))
    print(f"Copied {len(keys):,} agent{'' if len(keys) == 1 else 's'}.")


def _overwrite(key: str, state: State, replace: bool, stored: State | None) -> State:
    # An equal state is no clash, so that a copy that was interrupted can be run again.
    if stored is not None and stored != state and not replace:
        raise InvalidInput(
            f"the target already has an agent {quote(split_key(key)[0])}; "
            "use --replace to overwrite it"
        )
    return state
