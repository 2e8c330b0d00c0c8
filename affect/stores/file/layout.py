"""Where each state's file lies, and whose state a file holds.

    <hash>.json                                 an agent
    <hash>.users/<2 digits>/<hash>.json         one of its users

Users have a folder of their own, so that they can be counted without being read. Its 256
subfolders keep each directory short, since deleting a state searches its directory for backups.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from affect._util import checks
from affect.errors import StoreError
from affect.stores.document import parse, printable
from affect.stores.file import disk
from affect.stores.protocol import digest, split_user

STATE_FILE = re.compile(r"[0-9a-f]{32}\.json")
USERS_FOLDER = re.compile(r"[0-9a-f]{32}\.users")
SUBFOLDER = re.compile("[0-9a-f]{2}")

_HEADER = re.compile(rb'\{"version":\d+,"agent":("(?:[^"\\]|\\.)*")')
_HEADER_SIZE = 1024  # bytes; a file with a longer key is parsed whole


def state_path(root: str, key: str) -> str:
    agent, user = split_user(key)
    name = digest(key)
    folder = root if user is None else os.path.join(users_folder(root, agent), name[:2])
    return f"{folder.rstrip(os.sep)}{os.sep}{name}.json"


def users_folder(root: str, agent: str) -> str:
    return os.path.join(root, f"{digest(agent)}.users")


def matching(directory: str, pattern: re.Pattern[str]) -> list[str]:
    """List the paths in a directory whose names match, sorted."""
    with disk.translate_errors("list", directory):
        names = disk.names_in(directory)
    prefix = os.path.join(directory, "")
    return [prefix + name for name in sorted(filter(pattern.fullmatch, names))]


def user_files(users: str) -> list[str]:
    return [path for folder in matching(users, SUBFOLDER) for path in matching(folder, STATE_FILE)]


def remove_if_empty(folder: str) -> None:
    """Remove a users' subfolder and its parent, if empty. Their names would hint at a key."""
    users, name = os.path.split(folder)
    if SUBFOLDER.fullmatch(name) and USERS_FOLDER.fullmatch(os.path.basename(users)):
        with suppress(OSError):
            os.rmdir(folder)
            os.rmdir(users)


def keys_in(root: str, paths: Iterable[str], unreadable: list[str]) -> Iterator[str]:
    """Yield each file's key. For a file that names none, add a message to `unreadable`."""
    for path in paths:
        try:
            if (key := _key_in(root, path)) is not None:
                yield key
        except StoreError as error:
            unreadable.append(str(error))


def _key_in(root: str, path: str) -> str | None:
    """Return the file's key, or None if the file has just been deleted."""
    if header := _HEADER.match(disk.read(path, first=_HEADER_SIZE) or b""):
        with suppress(ValueError):
            if state_path(root, named := str(json.loads(header[1]))) == path:
                return named
    where, data = printable(path), disk.read(path)
    if data is None:
        if os.path.islink(path):
            raise StoreError(f"{where} is a link to nothing")
        return None
    key = parse(data, where).get("agent")
    if not isinstance(key, str):
        raise StoreError(f"{where} names no agent")
    if state_path(root, key) != path:
        raise StoreError(f"{where} holds {checks.shown(key)}, whose file has another name")
    return key
