"""What a store knows an agent by, and the name of this machine's context."""

import os
import platform
from hashlib import sha256

from affect._util import checks
from affect.errors import InvalidInput
from affect.stores.protocol import split_user

_PROFILE_LIMIT = 1000


def key_of(agent: object, profile: object) -> str:
    key = _name("agent", agent, checks.NAME_LIMIT)
    return key if profile is None else f"{key}\t{_name('profile', profile, _PROFILE_LIMIT)}"


def split_key(key: str) -> tuple[str, str | None, str | None]:
    """Return the agent, the profile and the user."""
    key, user = split_user(key)
    agent, _, profile = key.partition("\t")
    return agent, profile or None, user


def this_machine() -> str:
    # As Letta's emotions mod does it, so that an imported context is found again.
    name = os.environ.get("OMP_EMOTION_CONTEXT") or platform.node()
    return sha256(os.fsencode(name)).hexdigest()[:10]


def _name(field: str, value: object, limit: int) -> str:
    name = checks.text(field, value, limit)
    if min(name) < " ":
        raise InvalidInput(f"{field} cannot hold control characters, got {checks.shown(name)}")
    return name
