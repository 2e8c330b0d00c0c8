"""Active feelings. A level is how strongly one label is active under one episode."""

from collections.abc import Callable, Iterable, Mapping
from itertools import compress
from operator import attrgetter

from affect._util.editors import editor
from affect.core.records import (
    EPISODE_FEELINGS,
    Affect,
    Dimensions,
    Episode,
    Feeling,
    with_intensity,
)
from affect.core.state import State
from affect.core.unchecked import edit_state, new_affect

Levels = Mapping[str, float]

# A level is dropped below 0.05. The margin keeps rounding from deciding the round cases, such as
# 0.1 after one half-life, differently for one step and for two.
FLOOR = 0.05 - 1e-12

_INTENSITY = attrgetter("intensity")
_new_feeling = editor(Feeling, "name", "intensity", "episode_id", "audience", "toward", "heard_in")


class Active:
    """A context's active feelings, while a transition changes them.

    `levels` holds their intensities: the ones in `feelings` are out of date.
    """

    __slots__ = ("feelings", "levels")

    def __init__(self, affect: Affect) -> None:
        feelings, levels = affect._columns
        self.feelings, self.levels = [*feelings], [*levels]

    def raise_to(self, given: Levels, episode: Episode) -> dict[str, float]:
        """Raise an episode's levels to the given ones, and return by how much each label rose."""
        rises, own, episode_id = {}, {}, episode.id
        for place, feeling in enumerate(self.feelings):
            if feeling.episode_id == episode_id:
                own[feeling.name] = place
        for name, level in given.items():
            if name not in own:
                origin = (episode_id, episode.audience, episode.toward, episode.heard_in)
                rises[name], own[name] = level, len(self.levels)
                self.feelings.append(_new_feeling(None, name, level, *origin))
                self.levels.append(level)
            elif level > self.levels[own[name]]:
                rises[name] = level - self.levels[own[name]]
                self.levels[own[name]] = level
        if len(own) > len(rises):
            self._put_risen_first(own, rises)
        return rises

    def _put_risen_first(self, places: dict[str, int], risen: Levels) -> None:
        """Put a level that just rose before its episode's equal ones, so that it wins the tie."""
        feelings, levels = self.feelings, self.levels
        for name in sorted(risen, key=places.__getitem__):
            new = places[name]
            for other, old in sorted(places.items(), key=lambda item: item[1]):
                if old < new and other not in risen and levels[old] == levels[new]:
                    feelings[old], feelings[new] = feelings[new], feelings[old]
                    places[name], places[other], new = old, new, old
                    break

    def set_levels(self, levels: Iterable[float]) -> None:
        """Give every feeling a new level, and drop those that have become too faint."""
        self.levels = list(levels)
        if min(self.levels, default=1.0) < FLOOR:
            stays = [level >= FLOOR for level in self.levels]
            self.feelings = list(compress(self.feelings, stays))
            self.levels = list(compress(self.levels, stays))

    def scale(self, share: Callable[[Feeling], float]) -> None:
        self.set_levels([x * share(f) for f, x in zip(self.feelings, self.levels, strict=True)])

    def as_affect(self, context: str, dimensions: Dimensions) -> Affect:
        return new_affect(None, context, dimensions, (self.feelings, self.levels))


def strongest(recorded: tuple[Feeling, ...], given: Levels) -> tuple[Feeling, ...]:
    """Return the feelings that an episode records, once it has also given these."""
    peaks = [*recorded]
    for name, level in given.items():
        for place, old in enumerate(recorded):
            if old.name == name:
                if level > old.intensity:
                    peaks[place] = with_intensity(old, level)
                break
        else:
            peaks.append(_new_feeling(None, name, level, None, None, None, None))
    if len(peaks) > 1:
        peaks.sort(key=_INTENSITY, reverse=True)
    return tuple(peaks[:EPISODE_FEELINGS])


def relevel(state: State, new_level: Callable[[Feeling, float], float]) -> State:
    """Give the active feelings of every context new levels. At 0, a feeling ends."""
    affects, has_changed = list(state.affects), False
    for place, affect in enumerate(affects):
        active = Active(affect)
        if (levels := list(map(new_level, active.feelings, active.levels))) != active.levels:
            active.set_levels(levels)
            affects[place], has_changed = active.as_affect(affect.context, affect.dimensions), True
    return edit_state(state, affects=tuple(affects)) if has_changed else state


def cap(state: State, episode_id: str, ceilings: Levels) -> State:
    """Cap an episode's active feelings in every context. Labels without a ceiling end."""
    return relevel(
        state, lambda f, x: min(x, ceilings.get(f.name, 0.0)) if f.episode_id == episode_id else x
    )
