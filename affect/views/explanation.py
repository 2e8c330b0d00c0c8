"""Why a state has the feelings that it has."""

from collections.abc import Iterator
from datetime import timedelta
from math import log2
from typing import Protocol

import attrs

from affect.core import checks
from affect.core.decay import FLOOR
from affect.core.reading import STEADY, combine, derive
from affect.core.records import Episode, Feeling
from affect.core.state import State, age, current
from affect.core.temperament import half_life

_LONGEST_HOURS = timedelta.max.days * 24


@attrs.frozen(kw_only=True)
class Reason:
    """One episode's part in one active feeling.

    Attributes:
        feeling: The label.
        intensity: The label's intensity, all its episodes combined.
        level: How strongly this episode gives it now.
        episode_id: None only for a feeling that was imported without one.
        episode: None once it has been evicted: a feeling can outlive its episode.
        age: The time since the episode opened, if it is still held.
        fades_in: The time until this level is dropped, if nothing else happens.
    """

    feeling: str
    intensity: float
    level: float
    episode_id: str | None
    episode: Episode | None
    age: timedelta | None
    fades_in: timedelta


@attrs.frozen
class Explanation:
    """The reasons for a state's feelings, strongest first. Print it, or iterate over it."""

    reasons: tuple[Reason, ...]
    # With no reasons, the label that the status line shows for the dimensions.
    _derived: Feeling = attrs.field(default=STEADY, kw_only=True, repr=False)

    def __iter__(self) -> Iterator[Reason]:
        return iter(self.reasons)

    def __len__(self) -> int:
        return len(self.reasons)

    def __str__(self) -> str:
        from affect.views.report import why  # views depend on the core

        return why(self, self._derived)

    def _repr_pretty_(self, printer: "_Printer", cycle: bool) -> None:
        printer.text(str(self))


class _Printer(Protocol):
    def text(self, text: str, /) -> None: ...


def explain(state: State) -> Explanation:
    """For each active feeling in the state's context, the episodes behind it."""
    affect = current(checks.instance("state", state, State))
    if not affect.feelings:
        return Explanation((), derived=derive(state, affect.dimensions))
    active = sorted(affect.feelings, key=lambda feeling: -feeling.intensity)
    episodes: dict[str | None, Episode] = {episode.id: episode for episode in state.episodes}
    reasons = []
    for name, intensity in combine(affect.feelings).items():
        for feeling in (feeling for feeling in active if feeling.name == name):
            episode = episodes.get(feeling.episode_id)
            hours = half_life(state.temperament, name) * log2(max(feeling.intensity / FLOOR, 1))
            reasons.append(
                Reason(
                    feeling=name,
                    intensity=intensity,
                    level=feeling.intensity,
                    episode_id=feeling.episode_id,
                    episode=episode,
                    age=age(state, episode.opened_at) if episode else None,
                    fades_in=timedelta(hours=min(hours, _LONGEST_HOURS)),
                )
            )
    return Explanation(tuple(reasons))
