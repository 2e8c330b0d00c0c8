"""People: setting a bond, forgiving, and hearing what befell someone."""

from collections.abc import Callable

from affect._util import checks
from affect.core.bonds import BOND_RANGES
from affect.core.mechanics import bonds, history
from affect.core.mechanics.dynamics import apply_bias
from affect.core.mechanics.impact import GAINS, impact
from affect.core.mechanics.levels import relevel
from affect.core.records import Feeling
from affect.core.state import State, is_visible
from affect.core.temperament import tone
from affect.core.transitions.feel import feel
from affect.core.unchecked import edit_bond

# By whether the person is liked and whether the news is good, after Ortony, Clore and Collins:
# what is felt about them, and what toward whoever did it.
_FORTUNES = {
    (True, True): ("joy", ("gratitude",)),
    (True, False): ("compassion", ("anger", "resentment")),
    (False, True): ("resentment", ("resentment",)),
    (False, False): ("gloating", ("approval",)),
}
_RUIN, _DEAR = -0.7, 0.6  # a fortune and a liking from which there is grief
_DEED_SIGNIFICANCE = 5  # or a murderer would be forgiven in a week


def introduce(
    state: State,
    person: str,
    *,
    liking: float | None = None,
    trust: float | None = None,
    familiarity: float | None = None,
) -> State:
    """Set a bond outright, as backstory. Omit a number to keep its value."""
    checks.instance("state", state, State)
    given = zip(BOND_RANGES, (liking, trust, familiarity), strict=True)
    values = {name: checks.number(name, x, *ends) for (name, *ends), x in given if x is not None}
    bond = bonds.bond_with(state, checks.person("person", person))
    stage = bond.stage if liking is None else "stranger"  # which holds on to no earlier stage
    return bonds.keep_bond(state, edit_bond(bond, stage=stage, grievances=(), **values))


def forgive(state: State, person: str, *, share: float = 1.0) -> State:
    """Forgive a share, from 0 to 1, of what a person did lately.

    Of that share, 80% of the lost liking and half of the lost trust come back. Unpleasant feelings
    toward the person ease by the share. With nothing to forgive, this returns `state` itself.
    """
    checks.instance("state", state, State)
    person, share = checks.person("person", person), checks.number("share", share, 0, 1)
    state = bonds.pardon(state, person, share, include_significant=True)
    return ease(state, share, lambda feeling: feeling.toward == person)


def ease(state: State, share: float, is_chosen: Callable[[Feeling], bool]) -> State:
    """Weaken the chosen feelings by a share, if they are unpleasant."""

    def eased(feeling: Feeling, level: float) -> float:
        is_unpleasant = tone(state.temperament, feeling.name) < 0 and is_visible(state, feeling)
        return level * (1 - share if is_unpleasant and is_chosen(feeling) else 1)

    return relevel(state, eased)


def witness(
    state: State, person: str, *, fortune: float, cause: str, by: str | None = None
) -> State:
    """Learn what befell someone else, from -1 (very bad) to 1 (very good).

    For someone liked it gives joy, compassion or grief, and for someone disliked resentment or
    gloating, at `|fortune x liking|`. It uses the real bond, whoever is listening, and leaves it
    alone. Whoever it was done `by` is thanked or blamed, which moves that bond. For a stranger,
    this returns `state` itself.
    """
    checks.instance("state", state, State)
    person, by = checks.person("person", person), checks.optional_person("by", by)
    fortune = checks.number("fortune", fortune, -1, 1)
    cause = checks.text("cause", cause)
    liking = bonds.bond_with(state, person).liking
    if not (intensity := abs(fortune * liking)):
        return state
    label, toward_doer = _FORTUNES[liking > 0, fortune > 0]
    label = "grief" if fortune <= _RUIN and liking >= _DEAR else label
    known = history.with_cause(state, "felt", cause, person)
    episode = history.occur(state, known, "felt", cause, person)
    episode, given = apply_bias(state, episode, {label: intensity})
    state = impact(state, episode, given, GAINS["feel"])
    if by in (None, person):
        return state
    # The cause stays in one episode, filed last, so that one `forget` removes it.
    episode, weight = state.episodes[-1], 1 + _DEED_SIGNIFICANCE * intensity
    feelings, deed = dict.fromkeys(toward_doer, intensity), f"(their part in {episode.id})"
    state = feel(state, feelings, cause=deed, toward=by, significance=weight)
    return impact(state, episode, {}, GAINS["feel"])
