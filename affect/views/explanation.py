"""Why a state has the feelings that it has."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import groupby
from math import log2
from typing import Any

import attrs

from affect.core.mechanics.levels import FLOOR
from affect.core.readings.audiences import visible_to_audience
from affect.core.readings.reading import STEADY, behind_mood, combine, mood_of
from affect.core.records import Episode, Feeling
from affect.core.state import State, age, current
from affect.core.temperament import half_life
from affect.core.words.vocabulary import PROTOTYPES
from affect.views.report import UNTRUSTED, describe_episode, why_stuck
from affect.views.text import quote, span, with_intensity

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
    """The reasons for a state's feelings, strongest first. Print it, or iterate over it.

    `mood_episodes` are the kept episodes that pushed the mood to where it is, if it is not steady.
    Printed, it also says why a session is stuck.
    """

    reasons: tuple[Reason, ...]
    mood_episodes: tuple[Episode, ...] = attrs.field(default=(), kw_only=True)
    _mood: Feeling = attrs.field(default=STEADY, kw_only=True, repr=False)
    _stuck: tuple[str, ...] = attrs.field(default=(), kw_only=True, repr=False)

    def __iter__(self) -> Iterator[Reason]:
        return iter(self.reasons)

    def __len__(self) -> int:
        return len(self.reasons)

    def __str__(self) -> str:
        lines = [f"Stuck: {line}" for line in self._stuck]
        lines += list(_feelings(self.reasons)) or ["No feeling is active."]
        if self._mood != STEADY:
            lines += _mood(self._mood, self.mood_episodes)
        has_quotes = self.reasons or self.mood_episodes or self._stuck
        return "\n".join([*lines, "", UNTRUSTED] if has_quotes else lines)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def explain(state: State) -> Explanation:
    """Find the episodes behind each active feeling and the mood, and why a session is stuck."""
    state = visible_to_audience(state)
    affect = current(state)
    active = sorted(affect.feelings, key=lambda feeling: -feeling.intensity)
    episodes: dict[str | None, Episode] = {episode.id: episode for episode in state.episodes}
    reasons = []
    for name, intensity in combine(state, affect.feelings).items():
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
    mood = mood_of(state)
    behind = () if mood == STEADY else behind_mood(state)
    return Explanation(
        tuple(reasons), mood_episodes=behind, mood=mood, stuck=tuple(why_stuck(state))
    )


def _feelings(reasons: tuple[Reason, ...]) -> Iterator[str]:
    for (name, intensity), group in groupby(reasons, lambda r: (r.feeling, r.intensity)):
        yield f"{name if name in PROTOTYPES else quote(name)} {intensity:.2f}"
        for reason in group:
            if reason.episode is None or reason.age is None:
                origin = f"{reason.episode_id or 'an episode'} (no longer held)"
            else:
                about = describe_episode(reason.episode)
                origin = f"{reason.episode_id} {about}, {span(reason.age)} old"
            yield f"  {reason.level:.2f} from {origin}; fades in {span(reason.fades_in)}"


def _mood(mood: Feeling, episodes: tuple[Episode, ...]) -> Iterator[str]:
    yield f"mood: {with_intensity(mood.name, mood)}"
    for episode in episodes:
        yield f"  from {episode.id} {describe_episode(episode)}"
    if not episodes:
        yield "  from events that are not on record here"
