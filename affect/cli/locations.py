"""From what a user typed to a store: a directory, or a PostgreSQL database."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias
from urllib.parse import unquote, urlsplit

from affect import InvalidInput, stores
from affect.stores.addresses import has_password, is_connection_string, is_settings
from affect.views.text import quote

Durable: TypeAlias = "stores.FileStore | stores.PostgresStore"

STORE_HELP = "a directory, or a postgresql:// URL"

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
