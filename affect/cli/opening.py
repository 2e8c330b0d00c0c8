"""From what a user typed to an open store, and to an agent in that store."""

import logging
import os
import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple, TypeAlias
from urllib.parse import unquote, urlsplit

from affect import Emotions, InvalidInput, StoreError, Temperament, stores
from affect.cli.options import STORE_HELP
from affect.runtime.names import split_key
from affect.stores.addresses import has_password, is_connection_string, is_settings
from affect.stores.protocol import Store, has_state, split_user
from affect.views.text import quote, some_of

Durable: TypeAlias = "stores.FileStore | stores.PostgresStore"

_log = logging.getLogger("affect")

_VARIABLE = r"\$\w+|\$\{\w+\}"


class Location(NamedTuple):
    text: str | None  # None is the default directory
    is_database: bool = False

    @contextmanager
    def opened(self) -> Iterator[Durable]:
        if not self.is_database:
            yield stores.FileStore(self.text)
            return
        with stores.PostgresStore(self.text or "") as store:
            _check_settings(self._settings())
            yield store

    def is_same(self, other: "Location") -> bool:
        """Compare two open locations. Two names for one database host count as different."""
        if self.is_database or other.is_database:
            return self.is_database == other.is_database and self._address() == other._address()
        one, two = (os.path.realpath(os.path.expanduser(each.text or "")) for each in (self, other))
        return one == two or (all(map(os.path.exists, (one, two))) and os.path.samefile(one, two))

    def _settings(self) -> dict[str, str]:
        from psycopg.conninfo import conninfo_to_dict

        return {key: str(value) for key, value in conninfo_to_dict(self.text or "").items()}

    def _address(self) -> list[str | None]:
        # A user or an option may choose another schema.
        keys = ("host", "hostaddr", "port", "dbname", "service", "user", "options")
        return list(map(self._settings().get, keys))


def locate(text: str | None) -> Location:
    """Parse a store's location. No error quotes more than its scheme: it may hold a password."""
    if text is None:
        return Location(None)
    if not (trimmed := text.strip()):
        raise InvalidInput(f"a store must be {STORE_HELP}, got nothing; is a variable unset?")
    if url := re.fullmatch(r"([A-Za-z][A-Za-z0-9+.-]*)://(.*)", trimmed, re.DOTALL):
        return _from_url(url[1].lower(), url[2])
    if is_settings(trimmed):
        return Location(trimmed, is_database=True)
    if is_connection_string(trimmed):
        raise InvalidInput(
            f"a store must be {STORE_HELP}, and this is neither; "
            "start an unusual directory's name with ./"
        )
    if re.fullmatch(_VARIABLE, trimmed) and not os.path.isdir(text):
        raise InvalidInput(f"a store must be {STORE_HELP}; no shell has expanded {trimmed}")
    return Location(text)


def _from_url(scheme: str, rest: str) -> Location:
    if scheme == "file":
        parts = urlsplit(f"file://{rest}")
        path = unquote(parts.netloc.removeprefix("localhost") + parts.path)
        if not path.strip() or is_connection_string(path):
            raise InvalidInput("a file:// URL must name a directory")
        return Location(path)
    if scheme not in ("postgres", "postgresql"):
        raise InvalidInput(f"a store must be {STORE_HELP}, got the scheme {quote(scheme)}")
    authority, _, path = rest.partition("/")
    # libpq would take a piece of the password for a host or a database, and say so.
    if authority.count("@") > 1 or "@" in path.partition("?")[0]:
        raise InvalidInput("in a postgresql:// URL's password, write @ as %40 and / as %2F")
    return Location(f"{scheme}://{rest}", is_database=True)


def _check_settings(settings: dict[str, str]) -> None:
    """Refuse a typo that puts the password in another setting, which libpq's errors quote."""
    for key, value in settings.items():
        is_bad_port = key == "port" and not re.fullmatch(r"[\d,\s]*", value)
        if is_bad_port or ("password" not in key and (has_password(value) or "://" in value)):
            raise InvalidInput(
                f"the connection string's {key} is not valid; "
                "is a value missing, or a space between two settings?"
            )


def named_agent(
    args: Namespace, store: Store, profile: str | None, temperament: Temperament | None = None
) -> Emotions:
    emotions = Emotions(
        args.agent,
        store=store,
        context=args.context,
        temperament=temperament,
        profile=profile,
        session=args.session,
        audience=args.audience,
    )
    return emotions if args.user is None else emotions.user(args.user)


@contextmanager
def opened_agent(
    args: Namespace, *, may_be_new: bool = False, guess: bool = True
) -> Iterator[Emotions]:
    """Open the store, and find the agent or the user that the arguments name."""
    privacy = nullcontext() if args.audience is None else _hiding_details()
    with locate(args.store).opened() as store, privacy:
        emotions = named_agent(args, store, args.profile)
        key = split_user(emotions.key)[0]
        is_found = has_state(store, key) or store.count_users(key) > 0
        if not is_found and not args.profile and (profile := _only_profile(args, store, guess)):
            emotions, is_found = named_agent(args, store, profile), True
        if not may_be_new and not (has_state(store, emotions.key) if args.user else is_found):
            raise not_found(args)
        yield emotions


def not_found(args: Namespace) -> InvalidInput:
    user = "" if args.user is None else f" with a user {quote(args.user)}"
    return InvalidInput(f"there is no agent {quote(args.agent)}{user}; see `affect list`")


def profiles_of(store: Store, agent: str) -> list[str | None]:
    """Return the profiles that have an agent of this name. None stands for no profile."""
    assert isinstance(store, stores.KeepsUsers)
    listing = store.listing()
    named = map(split_key, sorted({*listing.keys, *listing.user_counts}))
    return [profile for name, profile, _ in named if name == agent]


def _only_profile(args: Namespace, store: Durable, guess: bool) -> str | None:
    """Return the one profile that has an agent of this name, if it is safe to guess it."""
    profiles = [profile for profile in profiles_of(store, args.agent) if profile]
    if not profiles:
        return None
    if args.audience is not None:  # a profile is often a person's name
        raise InvalidInput("with --audience no profile is guessed; name it with --profile")
    if len(profiles) > 1:
        raise InvalidInput(
            f"several profiles have an agent {quote(args.agent)}; pick one with --profile: "
            + some_of(profiles)
        )
    if not guess:
        raise InvalidInput(
            f"the only agent {quote(args.agent)} is in a profile; "
            f"name it with --profile {quote(profiles[0])}"
        )
    return profiles[0]


@contextmanager
def _hiding_details() -> Iterator[None]:
    """Hide a store's errors and warnings. They may quote a damaged file, and so anyone's words."""
    advice = "`affect show` or `affect list`, without --audience, may say more"

    def hide(record: logging.LogRecord) -> bool:
        record.msg = f"there was a warning, such as of a damaged file that starts anew; {advice}"
        record.args = record.exc_info = None
        return True

    _log.addFilter(hide)
    try:
        yield
    except StoreError as error:
        raise StoreError(f"the store failed ({type(error).__name__}); {advice}") from None
    finally:
        _log.removeFilter(hide)
