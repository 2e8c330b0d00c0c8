"""What befalls other people, and forgetting one."""

from affect.core import checks
from affect.core.mechanics import history
from affect.core.mechanics.bonds import bond
from affect.core.mechanics.dynamics import coloured
from affect.core.mechanics.impact import GAINS, impact
from affect.core.records import Episode, Feeling
from affect.core.state import State
from affect.core.unchecked import edit_state

# By whether the person is liked and whether the news is good, after Ortony, Clore and Collins.
_FORTUNES = {
    (True, True): "joy",
    (True, False): "compassion",
    (False, True): "resentment",
    (False, False): "gloating",
}


def witness(state: State, person: str, *, fortune: float, cause: str) -> State:
    """Learn what befell someone else, from -1 (very bad) to 1 (very good).

    For someone liked it gives joy or compassion, and for someone disliked resentment or gloating,
    at `|fortune x liking|`. The bond stays. For a stranger, this returns `state` itself.
    """
    liking = bond(state, person).liking
    person = checks.name("person", person)
    fortune = checks.number("fortune", fortune, -1, 1)
    cause = checks.text("cause", cause)
    if not (intensity := abs(fortune * liking)):
        return state
    episode = history.felt(state, cause, person)
    episode, given = coloured(state, episode, {_FORTUNES[liking > 0, fortune > 0]: intensity})
    return impact(state, episode, given, GAINS["feel"])


def forget_person(state: State, person: str) -> State:
    """Remove a person's bond, and every episode and feeling toward them or from their talks.

    Their sessions go too. The mood and the dimensions stay, and so does the audience. The
    name must match exactly, and a text that only mentions the person is not found.
    """
    checks.instance("state", state, State)
    person = checks.name("person", person)

    def is_theirs(record: Episode | Feeling) -> bool:
        return person in (record.audience, record.toward)

    return edit_state(
        history.without(state, is_theirs),
        episodes=tuple(each for each in state.episodes if not is_theirs(each)),
        sessions=tuple(each for each in state.sessions if person not in (each.audience, each.name)),
        ties=tuple(each for each in state.ties if each.person != person),
    )
