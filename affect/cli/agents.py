"""Commands that change one stored agent."""

import logging
import os
from argparse import Namespace
from contextlib import suppress

from affect import Emotions, Temperament, events, status_line
from affect.cli.opening import locate, named_agent, opened_agent
from affect.cli.options import Commands, add_agent, command
from affect.errors import CorruptState, InvalidInput, StoreError
from affect.integrations._shared import settings
from affect.stores.protocol import load_agent, split_user
from affect.views.text import counted, quote

_log = logging.getLogger("affect")


def add_commands(commands: Commands) -> None:
    feel = command(commands, "feel", _feel)
    add_agent(feel)
    feel.add_argument("feelings", nargs="+", metavar="NAME=INTENSITY", help="such as joy=0.5")
    feel.add_argument("--cause", required=True, help="what happened")
    feel.add_argument("--toward", metavar="PERSON", help="whom it is about; this moves their bond")

    hear = command(commands, "hear", _hear)
    add_agent(hear)
    hear.add_argument("text", help="what a person said; it is not stored")

    reset = command(commands, "reset", _reset)
    add_agent(reset)
    what = reset.add_mutually_exclusive_group()
    what.add_argument("--reason")
    what.add_argument("--session", help="only end this session, so that it is no longer stuck")

    mcp = command(commands, "mcp", _mcp)
    add_agent(mcp, option=True)
    mcp.add_argument(
        "--mode",
        choices=("full", "tendencies", "character"),
        default="full",
        help="the kind of prompt block to serve (default: full)",
    )

    for parser in (feel, hear, mcp):
        parser.add_argument(
            "--character",
            metavar="FILE",
            help="a character file, to replace the temperament of the agent and its users "
            "(default for a new agent: $AFFECT_CHARACTER)",
        )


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
    event = events.Feel(feelings, cause=args.cause, toward=args.toward)
    with opened_agent(args, may_be_new=True) as emotions:
        step = _with_character(emotions, args).apply(event)
    print(f"Recorded as {step.episode_id}. Now: {status_line(step.after)}")


def _hear(args: Namespace) -> None:
    """Have an agent react to a person's message, creating the agent if need be."""
    with opened_agent(args, may_be_new=True) as emotions:
        step = _with_character(emotions, args).hear(args.text)
    if step and isinstance(event := step.event, events.React):
        print(f"Heard {event.act} ({event.strength:.2f}). Now: {status_line(step.after)}")
    else:
        print("Heard nothing to react to.")


def _reset(args: Namespace) -> None:
    """Return an agent's mood and this context to the baseline, or end one session."""
    with opened_agent(args) as emotions:
        if args.session is None:
            print(f"Reset. Now: {status_line(emotions.reset(reason=args.reason))}")
            return
        sessions = emotions.state().sessions
        theirs = [each.name for each in sessions if args.audience in (None, each.audience)]
        if emotions.session not in theirs:
            raise InvalidInput(f"there is no session {quote(args.session)}")
        emotions.end_session()
    print(f"Ended the session {quote(args.session)}.")


def _with_character(emotions: Emotions, args: Namespace) -> Emotions:
    """Apply `--character`. Only a new agent gets `AFFECT_CHARACTER`, which may be another's."""
    if args.character is None and not (os.environ.get("AFFECT_CHARACTER") and _is_new(emotions)):
        return emotions
    character = settings.character(args.character)
    if character and args.character is not None and args.user is None:
        try:
            _give_to_users(emotions, character)
        except StoreError as error:  # which must not stop a server
            _log.warning("the character has not reached every user: %s", error)
    return named_agent(args, emotions.store, emotions.profile, character)


def _give_to_users(emotions: Emotions, character: Temperament) -> None:
    """Switch the users who share the agent's character. The agent goes last, so a rerun resumes."""
    store, switch = emotions.store, events.SwitchTemperament(character)
    former = load_agent(store, emotions.key).temperament
    if former == character or not (names := emotions.users()):
        return
    kept = 0
    for user in map(emotions.user, names):
        temperament = load_agent(store, user.key).temperament
        if temperament == former:
            with suppress(CorruptState):  # a damaged one takes the agent's when it starts anew
                user._stored.save(switch, must_exist=True)
        elif temperament != character:
            kept += 1
    emotions.within(audience=None).apply(switch)
    if kept and emotions.audience is None:
        _log.warning("%s kept a character of their own; see --user", counted(kept, "user"))


def _is_new(emotions: Emotions) -> bool:
    with suppress(StoreError):
        return not any(map(emotions.store.load, {emotions.key, split_user(emotions.key)[0]}))
    return False


def _mcp(args: Namespace) -> None:
    """Serve an agent over the Model Context Protocol, on standard input and output."""
    from affect.integrations.mcp import serve

    # No profile is guessed: that reads the store, and a fault there must not stop the server.
    with locate(args.store).opened() as store:
        emotions = _with_character(named_agent(args, store, args.profile), args)
        archive = settings.archive(emotions)
        try:
            serve(emotions, mode=args.mode, archive=archive)
        finally:
            if archive:  # while the store is open, since the archive reads it
                archive.close(timeout=settings.EXIT_SECONDS)
