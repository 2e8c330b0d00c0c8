"""The whole of an agent's affect, and ways to look things up in it."""

from collections import Counter
from datetime import datetime, timedelta

import attrs

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.migrations import migrating
from affect.core.records import KINDS, Affect, Episode, Mood, settle
from affect.core.sessions import Session
from affect.core.temperament import EPISODE_LIMIT, Temperament
from affect.core.ties import Tie

CONTEXT_LIMIT = 16
SESSION_LIMIT = 64
TIE_LIMIT = 1000

_MOST_EPISODES = len(set(KINDS.values())) * EPISODE_LIMIT


def _mood_at_rest(state: "State") -> Mood:
    return Mood(checks.instance("temperament", state.temperament, Temperament).baseline)


@migrating
@attrs.frozen(kw_only=True, repr=False)
class State:
    """An agent's affect at one instant. `State()` is at rest.

    It is the owner's, and holds every person's texts, whoever its audience is.

    Attributes:
        temperament: What does not change.
        mood: The slow layer, shared by all contexts.
        affects: The fast layer of each context, in order of last update.
        episodes: The history, in order of last update: `episodes[-1]` is the one just felt.
        episodes_opened: How many there have ever been, so that no id is used twice.
        context: The context on which transitions and readings act.
        at: The instant, in UTC, or None for an undated state.
        elapsed: The time that an undated state has lived through. Zero once it is dated.
        sessions: What is remembered of each conversation. Read it through `inspect`.
        ties: The bonds, each as it was when it last changed. Read them through `bonds`.
        session: The session on which outcomes and readings act, or None.
        audience: Who is listening, or None for the owner.
    """

    temperament: Temperament = Temperament()  # noqa: RUF009
    mood: Mood = attrs.field(default=attrs.Factory(_mood_at_rest, takes_self=True))
    affects: tuple[Affect, ...] = ()
    episodes: tuple[Episode, ...] = ()
    episodes_opened: int = 0
    context: str = "default"
    at: datetime | None = None
    elapsed: timedelta = timedelta()
    sessions: tuple[Session, ...] = ()
    ties: tuple[Tie, ...] = ()
    session: str | None = None
    audience: str | None = None

    def __attrs_post_init__(self) -> None:
        checks.instance("temperament", self.temperament, Temperament)
        checks.instance("mood", self.mood, Mood)
        settle(self, "context", checks.name("context", self.context))
        for name in ("session", "audience"):
            settle(self, name, checks.optional_name(name, getattr(self, name)))
        settle(self, "affects", checks.several("affects", self.affects, Affect, CONTEXT_LIMIT))
        checks.distinct("contexts", [affect.context for affect in self.affects])
        episodes = checks.several("episodes", self.episodes, Episode, _MOST_EPISODES)
        settle(self, "episodes", episodes)
        settle(self, "episodes_opened", checks.count("episodes_opened", self.episodes_opened, 0))
        settle(self, "sessions", checks.several("sessions", self.sessions, Session, SESSION_LIMIT))
        checks.distinct("sessions", [each.name or (each.context,) for each in self.sessions])
        settle(self, "ties", checks.several("ties", self.ties, Tie, TIE_LIMIT))
        checks.distinct("the people of ties", [tie.person for tie in self.ties])
        self._check_history()
        self._check_times()

    def _check_history(self) -> None:
        ids = [episode.id for episode in self.episodes]
        checks.distinct("episode ids", ids)
        ids += [f.episode_id for affect in self.affects for f in affect.feelings if f.episode_id]
        if (newest := max(map(serial, ids), default=0)) > self.episodes_opened:
            raise InvalidInput(
                f"episodes_opened must be at least {newest}, got {self.episodes_opened}"
            )
        limit = self.temperament.episode_limit
        for kind, held in Counter([KINDS[episode.source] for episode in self.episodes]).items():
            if held > limit:
                raise InvalidInput(
                    f"episode_limit must be at least the {held} {kind} episodes that the state "
                    f"holds, got {limit}"
                )

    def _check_times(self) -> None:
        if checks.instance("elapsed", self.elapsed, timedelta) < timedelta():
            raise InvalidInput(f"elapsed cannot be negative, got {self.elapsed}")
        if self.at is not None:
            settle(self, "at", checks.instant("at", self.at))
            if self.elapsed:
                raise InvalidInput("only an undated state has elapsed time; `decay` dates a state")
        parts: tuple[Episode | Session | Tie, ...] = (*self.episodes, *self.sessions, *self.ties)
        for part in parts:
            if isinstance(part.updated_at, datetime) != (self.at is not None):
                raise InvalidInput(
                    "a state and its parts must be all dated or all undated; `decay` dates a state"
                )

    # Views depend on the core, so these two import theirs only when someone looks.

    def __repr__(self) -> str:
        from affect.views.report import summary

        return f"<State {summary(self)}>"

    def _repr_svg_(self) -> str:
        from affect.views.picture import picture

        return picture(self)


def serial(episode_id: str) -> int:
    return int(episode_id[3:])


def now(state: State) -> datetime | timedelta:
    """The state's time, in the form that its episodes' times have."""
    return state.elapsed if state.at is None else state.at


def age(state: State, time: datetime | timedelta) -> timedelta:
    """How long before the state's time one of its parts' times lies."""
    if isinstance(time, timedelta):
        return state.elapsed - min(max(time, timedelta()), state.elapsed)
    assert state.at is not None
    return max(state.at - time, timedelta())


def current(state: State) -> Affect:
    """The affect of the state's context, which is the mood until its first change."""
    for affect in state.affects:
        if affect.context == state.context:
            return affect
    return Affect(state.context, state.mood.dimensions)


def level(state: State, label: str, episode_id: str) -> float:
    """How strongly a label is active under an episode, in the state's context."""
    for feeling in current(state).feelings:
        if feeling.episode_id == episode_id and feeling.name == label:
            return feeling.intensity
    return 0.0
