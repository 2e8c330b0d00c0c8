"""Bookkeeping: opening, filing and finding episodes and contexts, and the two evictions."""

from collections.abc import Mapping
from typing import Any

from affect.core import checks
from affect.core.decay import surviving
from affect.core.errors import InvalidInput
from affect.core.records import (
    CONTEXT_LEVELS,
    EPISODE_FEELINGS,
    KINDS,
    Affect,
    Dimensions,
    Episode,
    Feeling,
    Source,
    rebuild,
)
from affect.core.state import CONTEXT_LIMIT, State, now, serial

Levels = Mapping[str, float]


def issued(state: State, episode_id: object) -> str:
    """The id, if this state ever had such an episode."""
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


def begin(state: State, source: Source, cause: str, **fields: Any) -> Episode:
    """A new episode, yet to be filed."""
    number = checks.count("episodes_opened", state.episodes_opened + 1, 1)
    at = now(state)
    return Episode(
        id=f"ep-{number}", source=source, cause=cause, opened_at=at, updated_at=at, **fields
    )


def one_more(episode: Episode) -> int:
    return min(episode.occurrences + 1, checks.COUNT_LIMIT)


def strongest(recorded: tuple[Feeling, ...], given: Levels) -> tuple[Feeling, ...]:
    """What an episode remembers, once it has also given these feelings."""
    peaks = {feeling.name: feeling for feeling in recorded}
    for name, intensity in given.items():
        if name not in peaks or intensity > peaks[name].intensity:
            peaks[name] = Feeling(name, intensity)
    return tuple(sorted(peaks.values(), key=lambda f: -f.intensity)[:EPISODE_FEELINGS])


def with_episode(state: State, episode: Episode) -> dict[str, Any]:
    """The state's fields with this episode as the latest, and room made for it."""
    if serial(episode.id) <= state.episodes_opened:
        return {"episodes": (*[e for e in state.episodes if e.id != episode.id], episode)}
    kept = state.episodes
    kin = [e for e in kept if KINDS[e.source] == KINDS[episode.source]]
    if len(kin) >= state.temperament.episode_limit:
        evicted = next((e for e in kin if e.resolved_at is not None), kin[0])
        kept = tuple([e for e in kept if e is not evicted])
    return {"episodes": (*kept, episode), "episodes_opened": state.episodes_opened + 1}


def with_affect(
    state: State, affect: Affect, dimensions: Dimensions, feelings: list[Feeling]
) -> tuple[Affect, ...]:
    """The state's affects with this one, changed, as the latest, and room made for it."""
    while len(feelings) > CONTEXT_LEVELS:
        feelings.remove(min(feelings, key=lambda feeling: feeling.intensity))
    others = [other for other in state.affects if other.context != affect.context]
    changed = rebuild(affect, dimensions=dimensions, feelings=tuple(feelings))
    return (*others, changed)[-CONTEXT_LIMIT:]


def lower(state: State, episode_id: str, ceilings: Levels) -> State:
    """Cap an episode's active feelings in every context. Labels without a ceiling end."""

    def capped(feeling: Feeling) -> float:
        if feeling.episode_id != episode_id:
            return feeling.intensity
        return min(feeling.intensity, ceilings.get(feeling.name, 0.0))

    affects = tuple(
        rebuild(affect, feelings=surviving((f, capped(f)) for f in affect.feelings))
        if any(feeling.episode_id == episode_id for feeling in affect.feelings)
        else affect
        for affect in state.affects
    )
    return rebuild(state, affects=affects)
