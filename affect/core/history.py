"""Bookkeeping: opening, filing and finding episodes and contexts, and the two evictions."""

from collections.abc import Mapping
from datetime import timedelta
from operator import attrgetter

from affect.core import checks
from affect.core.decay import surviving
from affect.core.errors import InvalidInput
from affect.core.records import (
    CONTEXT_LEVELS,
    EPISODE_FEELINGS,
    KINDS,
    Dimensions,
    Episode,
    Feeling,
    Mood,
    Source,
)
from affect.core.state import CONTEXT_LIMIT, State, now, serial
from affect.core.unchecked import (
    edit_affect,
    edit_episode,
    edit_feeling,
    edit_state,
)

Levels = Mapping[str, float]

_BLANK = Episode(id="ep-1", source="felt", cause="-", opened_at=timedelta(), updated_at=timedelta())
_INTENSITY = attrgetter("intensity")


def issued(state: State, episode_id: object) -> str:
    """The id, if this state ever had such an episode."""
    checks.instance("state", state, State)
    if isinstance(episode_id, str):
        episode_id = episode_id.strip().lower()
    episode_id = checks.episode_id("the episode", episode_id)
    if serial(episode_id) > state.episodes_opened:
        raise _missing(state, episode_id)
    return episode_id


def find(state: State, episode_id: object) -> Episode:
    episode_id = issued(state, episode_id)
    for episode in state.episodes:
        if episode.id == episode_id:
            return episode
    raise _missing(state, episode_id)


def _missing(state: State, episode_id: str) -> InvalidInput:
    ids = [episode.id for episode in state.episodes if episode.is_open]
    hint = f"the latest open ones are {', '.join(ids[-8:])}" if ids else "none is open"
    return InvalidInput(f"there is no episode {episode_id}; {hint}")


def about(state: State, source: Source, cause: str, *, open_only: bool) -> Episode | None:
    """The latest episode with this cause, whatever its case, spacing and Unicode form."""
    folded = checks.fold(cause)
    for episode in reversed(state.episodes):
        same = episode._folded_cause == folded and episode.source == source
        if same and (episode.resolved_at is None or not open_only):
            return episode
    return None


def begin(state: State, source: Source, cause: str) -> Episode:
    """A new episode, yet to be filed. Its cause has been checked."""
    number = checks.count("episodes_opened", state.episodes_opened + 1, 1)
    at = now(state)
    return edit_episode(
        _BLANK,
        id=f"ep-{number}",
        source=source,
        cause=cause,
        opened_at=at,
        updated_at=at,
        _folded_cause=checks.fold(cause),
    )


def recurred(episode: Episode) -> Episode:
    more = episode.occurrences < checks.COUNT_LIMIT
    return edit_episode(episode, occurrences=episode.occurrences + more)


def strongest(recorded: tuple[Feeling, ...], given: Levels) -> tuple[Feeling, ...]:
    """What an episode remembers, once it has also given these feelings."""
    peaks, _ = raised(recorded, given, None)
    peaks.sort(key=_INTENSITY, reverse=True)
    return tuple(peaks[:EPISODE_FEELINGS])


def raised(
    feelings: tuple[Feeling, ...], given: Levels, episode_id: str | None
) -> tuple[list[Feeling], float]:
    """Each level becomes the larger of the old and the given one. Also gives the largest rise."""
    levels, largest = list(feelings), 0.0
    for name, intensity in given.items():
        for place, old in enumerate(feelings):
            if old.name == name and old.episode_id == episode_id:
                if (rise := intensity - old.intensity) > 0:
                    levels[place] = edit_feeling(old, intensity=intensity)
                break
        else:
            levels.append(edit_feeling(None, name, rise := intensity, episode_id))
        if rise > largest:
            largest = rise
    return levels, largest


def commit(
    state: State, episode: Episode, mood: Mood, dimensions: Dimensions, feelings: list[Feeling]
) -> State:
    """The state with this episode and this context's new affect as the latest, and room made."""
    episodes, opened = list(state.episodes), state.episodes_opened
    if serial(episode.id) > opened:
        opened += 1
        kind = KINDS[episode.source]
        kin = [place for place, e in enumerate(episodes) if KINDS[e.source] == kind]
        if len(kin) >= state.temperament.episode_limit:
            resolved = [place for place in kin if episodes[place].resolved_at is not None]
            del episodes[(resolved or kin)[0]]
    else:
        place = -1
        while episodes[place].id != episode.id:
            place -= 1
        del episodes[place]
    episodes.append(episode)

    while len(feelings) > CONTEXT_LEVELS:
        feelings.remove(min(feelings, key=_INTENSITY))
    affects = [other for other in state.affects if other.context != state.context]
    affects.append(edit_affect(None, state.context, dimensions, tuple(feelings)))

    return edit_state(
        state,
        mood=mood,
        affects=tuple(affects[-CONTEXT_LIMIT:]),
        episodes=tuple(episodes),
        episodes_opened=opened,
    )


def lower(state: State, episode_id: str, ceilings: Levels) -> State:
    """Cap an episode's active feelings in every context. Labels without a ceiling end."""

    def capped(feeling: Feeling) -> float:
        if feeling.episode_id != episode_id:
            return feeling.intensity
        return min(feeling.intensity, ceilings.get(feeling.name, 0.0))

    affects = tuple(
        edit_affect(affect, feelings=surviving((f, capped(f)) for f in affect.feelings))
        if any(feeling.episode_id == episode_id for feeling in affect.feelings)
        else affect
        for affect in state.affects
    )
    return edit_state(state, affects=affects)
