"""Commands that change one stored agent."""

import logging
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from affect import AffectError, Emotions, InvalidInput, StoreError, events, status_line
from affect.cli.options import Commands, add_agent, command, named_agent, opened_agent, opened_store
from affect.integrations._shared import settings
from affect.views.text import plain, quote

_log = logging.getLogger("affect")

_ARCHIVE_SECONDS = 60  # a person may have many episodes, and each is one request


def add_commands(commands: Commands) -> None:
    feel = command(commands, "feel", _feel)
    add_agent(feel)
    feel.add_argument("feelings", nargs="+", metavar="NAME=INTENSITY", help="such as joy=0.5")
    feel.add_argument("--cause", required=True, help="what happened")
    feel.add_argument("--toward", metavar="PERSON", help="whom it is about; this moves their bond")

    reset = command(commands, "reset", _reset)
    add_agent(reset)
    reset.add_argument("--reason")

    forget = command(commands, "forget", _forget)
    add_agent(forget)
    # Not nargs="?", which argparse would take for absent whenever an option came before it.
    forget.add_argument("episode", metavar="[EPISODE]", help="such as ep-3").required = False
    forget.add_argument("--person", help="in place of an episode: all from or toward this person")

    delete = command(commands, "delete", _delete)
    add_agent(delete, audience=False)

    mcp = command(commands, "mcp", _mcp)
    add_agent(mcp, option=True)
    mcp.add_argument(
        "--mode",
        choices=("full", "tendencies", "character"),
        default="full",
        help="the kind of prompt block to serve (default: full)",
    )

    for parser in (feel, mcp):
        parser.add_argument(
            "--character",
            metavar="FILE",
            help="a character file, to replace the stored temperament "
            "(default for a new agent: $AFFECT_CHARACTER)",
        )
    for parser in (forget, delete):
        parser.add_argument(
            "--hindsight",
            action="store_true",
            help="also from the archive at $AFFECT_HINDSIGHT or $HINDSIGHT_API_URL",
        )
    forget.set_defaults(misused=forget.error)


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


def _reset(args: Namespace) -> None:
    """Return an agent's mood and this context to the baseline."""
    with opened_agent(args) as emotions:
        step = emotions.apply(events.Reset(reason=args.reason))
    print(f"Reset. Now: {status_line(step.after)}")


def _forget(args: Namespace) -> None:
    """Remove one episode, or one person, with their texts and feelings."""
    if (args.episode is None) == (args.person is None):
        args.misused("give either an episode or --person")
    event = events.Forget(args.episode) if args.person is None else events.ForgetPerson(args.person)
    if args.person is not None and args.audience not in (None, args.person):
        raise InvalidInput("an audience can have no one but themselves forgotten")
    with opened_agent(args) as emotions, _archived(emotions, args.hindsight):
        emotions.state()  # a corrupt file would otherwise be taken for an empty one
        step = emotions.apply(event)
    if args.person is None:
        print(f"Forgot {step.episode_id}.")
    elif args.audience is None and step.after == step.before:
        print(f"The state held nothing of {quote(args.person)}. Names are compared exactly.")
    else:
        print(f"Forgot {quote(args.person)}.")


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
    url = settings.archive_url()
    if not wanted:
        yield
        if url:
            _log.warning("the archive keeps its copy; to remove it, run this with --hindsight")
        return
    from affect.integrations.hindsight import HindsightArchive

    archive = HindsightArchive(emotions, url=url, timeout=_ARCHIVE_SECONDS)
    try:
        yield
    finally:
        is_sent = archive.close()
    if not is_sent:
        raise AffectError("the store was changed, but the archive was not; run this again")


def _with_character(emotions: Emotions, args: Namespace) -> Emotions:
    """Apply `--character`. Only a new agent gets `AFFECT_CHARACTER`, which may be another's."""
    if args.character is None and not (os.environ.get("AFFECT_CHARACTER") and _is_new(emotions)):
        return emotions
    return named_agent(args, emotions.store, emotions.profile, settings.character(args.character))


def _is_new(emotions: Emotions) -> bool:
    with suppress(StoreError):
        return emotions.store.load(emotions.key) is None
    return False


def _mcp(args: Namespace) -> None:
    """Serve an agent over the Model Context Protocol, on standard input and output."""
    from affect.integrations.mcp import serve

    # No profile is guessed: that reads the store, and a fault there must not stop the server.
    with opened_store(args.store) as store:
        emotions = _with_character(named_agent(args, store, args.profile), args)
        archive = settings.archive(emotions)
        try:
            serve(emotions, mode=args.mode, archive=archive)
        finally:
            if archive:  # while the store is open, since the archive reads it
                archive.close(timeout=settings.EXIT_SECONDS)
