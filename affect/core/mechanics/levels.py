"""Active feelings. A level is how strongly one label is active under one episode."""

from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter

from affect.core.records import EPISODE_FEELINGS, Episode, Feeling
from affect.core.state import State
from affect.core.unchecked import edit_affect, edit_feeling, edit_state

Levels = Mapping[str, float]

# A level is dropped below 0.05. The margin keeps rounding from deciding the round cases, such as
# 0.1 after one half-life, differently for one step and for two.
FLOOR = 0.05 - 1e-12

_NO_ORIGIN = (None, None, None, None)
_INTENSITY = attrgetter("intensity")


def surviving(levels: Iterable[tuple[Feeling, float]]) -> tuple[Feeling, ...]:
    """Return the feelings at their new levels, without those that have become too faint."""
    return tuple([edit_feeling(feeling, intensity=x) for feeling, x in levels if x >= FLOOR])


def raised(
    feelings: tuple[Feeling, ...], given: Levels, episode: Episode | None
) -> tuple[list[Feeling], dict[str, float]]:
    """Raise an episode's levels to the given ones. Also return by how much each label rose."""
    origin = (e.id, e.audience, e.toward, e.heard_in) if (e := episode) else _NO_ORIGIN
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


def strongest(recorded: tuple[Feeling, ...], given: Levels) -> tuple[Feeling, ...]:
    """Return the feelings that an episode records, once it has also given these."""
    peaks, _ = raised(recorded, given, None)
    peaks.sort(key=_INTENSITY, reverse=True)
    return tuple(peaks[:EPISODE_FEELINGS])


def put_risen_first(levels: list[Feeling], episode_id: str, risen: Levels) -> None:
    """Move a level that just rose before its episode's equal ones, so that it wins the tie."""
    for place, new in enumerate(levels):
        if new.name in risen and new.episode_id == episode_id:
            for earlier, old in enumerate(levels[:place]):
                is_tie = old.intensity == new.intensity and old.episode_id == episode_id
                if is_tie and old.name not in risen:
                    levels.insert(earlier, levels.pop(place))
                    break


def relevel(state: State, new_level: Callable[[Feeling], float]) -> State:
    """Give the active feelings of every context new levels. At 0, a feeling ends."""
    affects = list(state.affects)
    for place, affect in enumerate(affects):
        levels = [(feeling, new_level(feeling)) for feeling in affect.feelings]
        if any(x != feeling.intensity for feeling, x in levels):
            affects[place] = edit_affect(affect, feelings=surviving(levels))
    return state if tuple(affects) == state.affects else edit_state(state, affects=tuple(affects))


def cap(state: State, episode_id: str, ceilings: Levels) -> State:
    """Cap an episode's active feelings in every context. Labels without a ceiling end."""

    def capped(feeling: Feeling) -> float:
        if feeling.episode_id != episode_id:
            return feeling.intensity
        return min(feeling.intensity, ceilings.get(feeling.name, 0.0))

    return relevel(state, capped)
