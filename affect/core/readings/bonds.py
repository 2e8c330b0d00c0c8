"""Reading bonds."""

from affect._util import checks
from affect.core.bonds import Bond, StoredBond
from affect.core.mechanics.bonds import bond_with, fade
from affect.core.state import State


def bond(state: State, person: str) -> Bond:
    """Return the bond with a person. A stranger's is all zeros. An audience sees only its own."""
    checks.instance("state", state, State)
    person = checks.person("person", person)
    return _read(bond_with(state, person)) if state.audience in (None, person) else Bond(person)


def bonds(state: State) -> tuple[Bond, ...]:
    """Return every bond, the best liked first. An audience sees only its own."""
    audience = checks.instance("state", state, State).audience
    found = [_read(fade(state, each)) for each in state.ties if audience in (None, each.person)]
    return tuple(sorted(found, key=lambda each: -each.liking))


def _read(stored: StoredBond) -> Bond:
    return Bond(stored.person, stored.liking, stored.trust, stored.familiarity, stage=stored.stage)
