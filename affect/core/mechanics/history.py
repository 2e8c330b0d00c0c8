"""Bookkeeping: opening, filing and finding episodes and contexts, and the two evictions."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from operator import attrgetter

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.readings.audiences import is_visible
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
from affect.core.transitions.decay import surviving
from affect.core.unchecked import (
    edit_affect,
    edit_episode,
    edit_feeling,
    edit_state,
)

Levels = Mapping[str, float]

_BLANK = Episode(id="ep-1", source="felt", cause="-", opened_at=timedelta(), updated_at=timedelta())
_KIN = {source: {s for s in KINDS if KINDS[s] == kind} for source, kind in KINDS.items()}
_NO_ORIGIN = (None, None, None)
_INTENSITY = attrgetter("intensity")


def spelt(episode_id: object) -> str:
    if isinstance(episode_id, str):
        episode_id = episode_id.strip().lower()
    return checks.episode_id("the episode", episode_id)


def issued(state: State, episode_id: object) -> str:
    """The id, if the state ever had such an episode. An audience's must still be known as its."""
    if checks.instance("state", state, State).audience is not None:
        return find(state, episode_id).id
    episode_id = spelt(episode_id)
    if serial(episode_id) > state.episodes_opened:
        raise _missing(state, episode_id)
    return episode_id


def find(state: State, episode_id: object) -> Episode:
    """An episode that the audience may change."""
    checks.instance("state", state, State)
    episode_id = spelt(episode_id)
    episode = held(state, episode_id) or _evicted(state, episode_id)
    if episode is None or not is_visible(state, episode):
        raise _missing(state, episode_id)
    if state.audience not in (None, episode.audience):
        raise InvalidInput(f"{episode_id} is from outside this conversation, and cannot be changed")
    return episode


def held(state: State, episode_id: str | None) -> Episode | None:
    return next((each for each in reversed(state.episodes) if each.id == episode_id), None)


def _evicted(state: State, episode_id: str) -> Episode | None:
    """A stand-in for an episode that only its feelings have outlived. It is never filed."""
    for affect in state.affects:
        for each in affect.feelings:
            if each.episode_id == episode_id:
                return edit_episode(_BLANK, episode_id, audience=each.audience, toward=each.toward)
    return None


def _missing(state: State, episode_id: str) -> InvalidInput:
    ids = [e.id for e in state.episodes if e.is_open and state.audience in (None, e.audience)]
    hint = f"the latest open ones are {', '.join(ids[-8:])}" if ids else "none is open"
    return InvalidInput(f"there is no episode {episode_id}; {hint}")


def about(state: State, source: Source, cause: str, toward: str | None = None) -> Episode | None:
    """The audience's latest episode with this cause, whatever its case, spacing and Unicode form.

    A felt one must be open. A settled goal is found too, for it can reopen.
    """
    folded = checks.fold(cause)
    for each in reversed(state.episodes):
        if (
            each._folded_cause == folded
            and (each.source, each.audience, each.toward) == (source, state.audience, toward)
            and (each.resolved_at is None or source == "goal")
        ):
            return each
    return None


def felt(state: State, cause: str, toward: str | None) -> Episode:
    """The episode under which a cause is felt: one more occurrence, or a new one."""
    if known := about(state, "felt", cause, toward):
        return recurred(known)
    return begin(state, "felt", cause, toward)


def begin(state: State, source: Source, cause: str, toward: str | None = None) -> Episode:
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
        audience=None if KINDS[source] == "failure" else state.audience,
        toward=toward,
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
    feelings: tuple[Feeling, ...], given: Levels, episode: Episode | None
) -> tuple[list[Feeling], dict[str, float]]:
    """Each level becomes the larger of the old and the given one. Also gives those that rose."""
    origin = (episode.id, episode.audience, episode.toward) if episode else _NO_ORIGIN
    levels, rises = list(feelings), {}
    for name, intensity in given.items():
        for place, old in enumerate(feelings):
            if old.name == name and old.episode_id == origin[0]:
                if intensity > old.intensity:
                    rises[name] = intensity - old.intensity
                    levels[place] = edit_feeling(old, intensity=intensity)
                break
        else:
            rises[name] = intensity
            levels.append(edit_feeling(None, name, intensity, *origin))
    return levels, rises


def settle_ties(levels: list[Feeling], episode_id: str, risen: Levels) -> None:
    """Of one episode's equal levels the first leads, so those that just rose go before the rest."""
    for place, new in enumerate(levels):
        if new.name in risen and new.episode_id == episode_id:
            for earlier, old in enumerate(levels[:place]):
                is_tie = old.intensity == new.intensity and old.episode_id == episode_id
                if is_tie and old.name not in risen:
                    levels.insert(earlier, levels.pop(place))
                    break


def commit(
    state: State, episode: Episode, mood: Mood, dimensions: Dimensions, feelings: list[Feeling]
) -> State:
    """The state with this episode and this context's new affect as the latest, and room made."""
    episodes, opened = list(state.episodes), state.episodes_opened
    if serial(episode.id) > opened:
        opened += 1
        sources = _KIN[episode.source]
        kin = [place for place, each in enumerate(episodes) if each.source in sources]
        if len(kin) >= state.temperament.episode_limit:
            resolved = [place for place in kin if episodes[place].resolved_at is not None]
            del episodes[(resolved or kin)[0]]
        episodes.append(episode)
    else:
        for place in range(len(episodes) - 1, -1, -1):
            if episodes[place].id == episode.id:
                del episodes[place]
                episodes.append(episode)
                break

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


def without(state: State, is_ended: Callable[[Feeling], bool]) -> State:
    """End some active feelings, in every context."""
    affects = tuple(
        edit_affect(each, feelings=tuple(f for f in each.feelings if not is_ended(f)))
        for each in state.affects
    )
    return edit_state(state, affects=affects)
