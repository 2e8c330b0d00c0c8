"""Commands that erase what is stored, or export it for a person."""

from argparse import Namespace

import attrs

from affect import Emotions, InvalidInput, events
from affect.cli.options import (
    Commands,
    add_agent,
    as_json,
    command,
    counted,
    is_stored,
    not_found,
    opened_agent,
)
from affect.integrations._shared import settings
from affect.integrations.hindsight._erasing import attach_eraser
from affect.stores import protocol
from affect.stores.keys import split_user
from affect.views.text import plain, quote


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
    forget.set_defaults(misused=forget.error)

    delete = command(commands, "delete", _delete)
    add_agent(delete, audience=False)
    delete.add_argument("--users", action="store_true", help="delete all of the agent's users too")
    delete.set_defaults(misused=delete.error)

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


def _forget(args: Namespace) -> None:
    """Erase one episode or one person, in the store and in any archive."""
    if [args.episode, args.person, args.archive].count(None) != 2:
        args.misused("give one of an episode, --person and --archive")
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
    if (
        args.user == args.person
    ):  # the same erasure, but it can be repeated once their state is gone
        args.user = None
    with opened_agent(args) as emotions:
        if args.audience is not None and emotions.audience != event.person:
            raise InvalidInput("with --audience, --person must be that same person")
        own_key = emotions.user(event.person).key
        was_user = args.user is None and is_stored(emotions.store, own_key)
        step = _add_archive(emotions, args).apply(event)
    was_known = attrs.evolve(step.after, erased_people=step.before.erased_people) != step.before
    if was_known or was_user or emotions.audience is not None:
        print(f"Forgot {quote(args.person)}.")
    else:
        print(f"The state held nothing of {quote(args.person)}. Letter case counts in a name.")


def _forget_archive(args: Namespace) -> None:
    if args.audience is not None or args.user is not None:
        args.misused("--archive concerns the whole agent, so it takes no --audience or --user")
    with opened_agent(args) as emotions:
        emotions.forget_archive(args.archive)
    print("Erasures no longer go to that archive. Nothing was removed from it.")


def _delete(args: Namespace) -> None:
    """Erase an agent's or a user's state, with its backups and what was archived of it."""
    if args.users and args.user is not None:
        args.misused("give either --user or --users")
    # No profile is guessed, or a second try would delete a namesake.
    with opened_agent(args, may_be_new=True, guess=False) as emotions:
        store, key = emotions.store, emotions.key
        count = protocol.count_users(store, key) if args.user is None else 0
        if count and not args.users:
            raise InvalidInput(
                f"nothing was deleted: the agent has {counted(count, 'user')}; "
                "add --users to delete them too"
            )
        # An archive can outlast a state, as when its server was down at the first try.
        was_stored = count or is_stored(store, key)
        if not (was_stored or args.hindsight or _has_archives(emotions)):
            raise not_found(args)
        _add_archive(emotions, args).delete(users=args.users)
    whom = plain(emotions.agent) + (f" and {counted(count, 'user')}" if count else "")
    if args.user is not None:
        whom = f"the user {quote(args.user)} of {whom}"
    print(
        f"Deleted {whom}." if was_stored else f"There was no state for {whom}. Cleared the archive."
    )


def _has_archives(emotions: Emotions) -> bool:
    agent = emotions.store.load(split_user(emotions.key)[0])
    return bool(agent and agent.archives)


def _add_archive(emotions: Emotions, args: Namespace) -> Emotions:
    """Erase at the environment's archive too. A state from release 0.1 does not list its own."""
    if settings.archive_url():
        attach_eraser(emotions, "AFFECT_HINDSIGHT")
    elif args.hindsight:
        attach_eraser(emotions, "HINDSIGHT_API_URL")
    return emotions
