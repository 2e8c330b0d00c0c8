"""Commands that erase what is stored, or export it for a person."""

import logging
from argparse import Namespace
from contextlib import suppress

from affect import Emotions, ForeignState, InvalidInput, events
from affect.cli.opening import not_found, opened_agent, profiles_of
from affect.cli.options import Commands, add_agent, as_json, command
from affect.core.transitions.forget import names_in
from affect.integrations._shared import settings
from affect.runtime import erasure
from affect.stores.archive import Archive
from affect.stores.archive.server import Server
from affect.stores.protocol import has_state, load_agent, split_user
from affect.views.text import counted, plain, quote

_log = logging.getLogger("affect")


def add_commands(commands: Commands) -> None:
    export = command(commands, "export", _export)
    add_agent(export, audience=False, user=False)
    export.add_argument("--person", required=True, help="a user, or anyone the agent has met")

    forget = command(commands, "forget", _forget)
    add_agent(forget)
    # Not nargs="?", which argparse would take for absent whenever an option came before it.
    forget.add_argument("episode", metavar="[EPISODE]", help="such as ep-3").required = False
    forget.add_argument("--person", help="erase everything from or toward this person")
    forget.add_argument(
        "--archive", metavar="URL", help="stop sending erasures to an archive that is gone for good"
    )

    delete = command(commands, "delete", _delete)
    add_agent(delete, audience=False)
    delete.add_argument("--users", action="store_true", help="delete all of the agent's users too")

    for parser in (forget, delete):
        parser.add_argument(
            "--hindsight",
            action="store_true",
            help="also erase at $HINDSIGHT_API_URL, even if the state does not list that archive",
        )


def _export(args: Namespace) -> None:
    """Print what an agent has stored about a person, as JSON."""
    with opened_agent(args) as emotions:
        print(as_json(emotions.export_person(args.person)))
        if elsewhere := _elsewhere(emotions, args.person):
            _log.warning("not exported: %s", elsewhere)


def _forget(args: Namespace) -> None:
    """Erase one episode or one person, in the store and in any archive."""
    if [args.episode, args.person, args.archive].count(None) != 2:
        args.usage_error("give one of an episode, --person and --archive")
    if args.archive is not None:
        _forget_archive(args)
    elif args.person is not None:
        _forget_person(args)
    else:
        with opened_agent(args) as emotions:
            step = _add_archive(emotions, args).apply(events.Forget(args.episode))
        print(f"Forgot {step.episode_id}.")


def _forget_person(args: Namespace) -> None:
    event = events.ForgetPerson(args.person)
    if args.user == args.person:  # the same erasure, which can be repeated with their state gone
        args.user = None
    with opened_agent(args) as emotions:
        if args.audience is not None and emotions.audience != event.person:
            raise InvalidInput("with --audience, --person must be that same person")
        _, was_known = erasure.forget_person(_add_archive(emotions, args)._stored, event)
        elsewhere = _elsewhere(emotions, event.person)
    if elsewhere and not was_known:
        raise InvalidInput(f"nothing was erased: {elsewhere}")
    if elsewhere:
        _log.warning("not erased: %s", elsewhere)
    if was_known or args.audience is not None:
        print(f"Forgot {quote(args.person)}.")
    else:
        print(f"The state held nothing of {quote(args.person)}. Letter case counts in a name.")


def _elsewhere(emotions: Emotions, person: str) -> str | None:
    """Say which other profiles of the agent know this person. Only the owner is told."""
    if emotions.audience is not None:
        return None
    store, options = emotions.store, []
    for profile in profiles_of(store, emotions.agent):
        other = Emotions(emotions.agent, store=store, profile=profile)
        user = other.user(person)
        with suppress(ForeignState):
            is_known = user.audience in names_in(load_agent(store, other.key))
            if profile != emotions.profile and (is_known or has_state(store, user.key)):
                options.append(f"with --profile {quote(profile)}" if profile else "with no profile")
    advice = f"{quote(person)} is in another profile; repeat this {', and '.join(options)}"
    return advice if options else None


def _forget_archive(args: Namespace) -> None:
    if args.audience is not None or args.user is not None:
        args.usage_error("--archive concerns the whole agent, so it takes no --audience or --user")
    with opened_agent(args) as emotions:
        emotions.forget_archive(args.archive)
    print("Erasures no longer go to that archive. Nothing was removed from it.")


def _delete(args: Namespace) -> None:
    """Erase an agent's or a user's state, with its backups and what was archived of it."""
    if args.users and args.user is not None:
        args.usage_error("give either --user or --users")
    # No profile is guessed, or a second try would delete a namesake.
    with opened_agent(args, may_be_new=True, guess=False) as emotions:
        had_state, users, archives = erasure.delete(
            _add_archive(emotions, args)._stored, users=args.users
        )
    # An archive can outlast a state, as when its server was down at the first try.
    if not (had_state or users or archives):
        raise not_found(args)
    whom = plain(emotions.agent) + (f" and {counted(users, 'user')}" if users else "")
    if args.user is not None:
        whom = f"the user {quote(args.user)} of {whom}"
    if had_state or users:
        print(f"Deleted {whom}.")
    else:
        print(f"There was no state for {whom}. Cleared the archive.")


def _add_archive(emotions: Emotions, args: Namespace) -> Emotions:
    """Erase at the environment's archive too. A state from release 0.1 does not list its own."""
    if settings.archive_url() or args.hindsight:
        variable = "AFFECT_HINDSIGHT" if settings.archive_url() else "HINDSIGHT_API_URL"
        address = Server.configured(None, None, variable).address
        emotions.subscribe(Archive(address, split_user(emotions.key)[0]))
    return emotions
