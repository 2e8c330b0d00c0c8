"""The whole of an agent's affect, and ways to look things up in it."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

import attrs

from affect._util import checks
from affect.core.bonds import StoredBond
from affect.core.migrations import pickles_as_data
from affect.core.records import KINDS, Affect, Comfort, Episode, Feeling, Mood, set_field
from affect.core.sessions import Session
from affect.core.temperament import EPISODE_LIMIT, Temperament, check_temperament
from affect.errors import InvalidInput

CONTEXT_LIMIT = 16
SESSION_LIMIT = 256
BOND_LIMIT = 1000
EPISODE_TOTAL = 1000
ERASURE_LIMIT = 10_000
ARCHIVE_LIMIT = 16


class Lag:
    """A pickle of format 5 may name this class. Nothing reads what it held."""


def _mood_at_rest(state: "State") -> Mood:
    return Mood(check_temperament(state.temperament).baseline)


@pickles_as_data
@attrs.frozen(kw_only=True, repr=False)
class State:
    """An agent's affect at one instant. `State()` is at rest.

    It holds every person's texts, whoever its audience is, so never hand it to a listener. To
    change its temperament use `switch_temperament`: `attrs.evolve` would leave the mood behind.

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
        erased_people: Digests of the names given to `forget_person`, so that no restore undoes it.
        erased_episodes: The ids given to `forget`, for the same reason.
        archives: Where episodes have been archived. It is not compared.
        comforts: Who has lately been in distress.
        user: Whose state it is, if `Emotions.user` keeps it. It is not compared.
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
    ties: tuple[StoredBond, ...] = ()
    session: str | None = None
    audience: str | None = None
    erased_people: tuple[str, ...] = ()
    erased_episodes: tuple[str, ...] = ()
    archives: tuple[str, ...] = attrs.field(default=(), eq=False)
    comforts: tuple[Comfort, ...] = ()
    user: str | None = attrs.field(default=None, eq=False)

    def __attrs_post_init__(self) -> None:
        check_temperament(self.temperament)
        checks.instance("mood", self.mood, Mood)
        set_field(self, "context", checks.name("context", self.context))
        set_field(self, "session", checks.optional_name("session", self.session))
        for name in ("audience", "user"):
            set_field(self, name, checks.optional_person(name, getattr(self, name)))
        set_field(self, "affects", checks.several("affects", self.affects, Affect, CONTEXT_LIMIT))
        checks.distinct("contexts", [affect.context for affect in self.affects])
        episodes = checks.several("episodes", self.episodes, Episode, EPISODE_TOTAL)
        set_field(self, "episodes", episodes)
        set_field(self, "episodes_opened", checks.count("episodes_opened", self.episodes_opened, 0))
        set_field(
            self, "sessions", checks.several("sessions", self.sessions, Session, SESSION_LIMIT)
        )
        checks.distinct("sessions", [each.key for each in self.sessions])
        set_field(self, "ties", checks.several("ties", self.ties, StoredBond, BOND_LIMIT))
        checks.distinct("the people of ties", [bond.person for bond in self.ties])
        patterns = {
            "erased_people": "[0-9a-f]{16}:[0-9]{1,16}",
            "erased_episodes": checks.EPISODE_ID,
        }
        for name, pattern in patterns.items():
            set_field(self, name, checks.tokens(name, getattr(self, name), pattern, ERASURE_LIMIT))
        archives = checks.several("archives", self.archives, str, ARCHIVE_LIMIT)
        set_field(self, "archives", tuple(checks.text("an archive", each) for each in archives))
        set_field(self, "comforts", checks.several("comforts", self.comforts, Comfort, BOND_LIMIT))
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
        held = Counter([(KINDS[episode.source], episode.audience) for episode in self.episodes])
        if max(held.values(), default=0) > EPISODE_LIMIT:
            raise InvalidInput(f"an audience can have at most {EPISODE_LIMIT} episodes of a kind")

    def _check_times(self) -> None:
        if checks.instance("elapsed", self.elapsed, timedelta) < timedelta():
            raise InvalidInput(f"elapsed cannot be negative, got {self.elapsed}")
        if self.at is not None:
            set_field(self, "at", checks.instant("at", self.at))
            if self.elapsed:
                raise InvalidInput("only an undated state has elapsed time; `decay` dates a state")
        times = [each.updated_at for each in self.episodes + self.sessions + self.ties]
        for time in times + [each.since for each in self.comforts]:
            if isinstance(time, datetime) != (self.at is not None):
                raise InvalidInput(
                    "a state and its parts must be all dated or all undated; `decay` dates a state"
                )

    # Views depend on the core, so these import theirs only when someone looks.

    def __repr__(self) -> str:
        from affect.views.report import summary

        return f"<State {summary(self)}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """For IPython, and for hypothesis, which would otherwise print every field."""
        from affect.views.report import outline

        printer.text(outline(self))

    def _repr_svg_(self) -> str:
        from affect.views.picture import picture

        return picture(self)


def serial(episode_id: str) -> int:
    return int(episode_id[3:])


def now(state: State) -> datetime | timedelta:
    """Return the state's time: a datetime, or a timedelta if the state is undated."""
    return state.elapsed if state.at is None else state.at


def between(earlier: datetime | timedelta, later: datetime | timedelta) -> timedelta:
    """Subtract two times of one state. The result is negative if they are the other way round."""
    return later - earlier  # type: ignore[operator, return-value]


def age(state: State, time: datetime | timedelta) -> timedelta:
    """Return how long ago a time within the state was.

    A time in the future counts as that far in the past, so nothing waits for a wrong date to come.
    """
    return abs(between(time, now(state)))


def current(state: State) -> Affect:
    """Return the affect of the state's context. A new context starts at the mood."""
    for affect in reversed(state.affects):
        if affect.context == state.context:
            return affect
    return Affect(state.context, state.mood.dimensions)


def level(state: State, label: str, episode_id: str) -> float:
    """Return how strongly a label is active under an episode, in the state's context."""
    for feeling, intensity in zip(*current(state)._columns, strict=True):
        if feeling.episode_id == episode_id and feeling.name == label:
            return intensity
    return 0.0


def with_archives(state: State, archives: tuple[str, ...]) -> State:
    """Return the state with these as its archives, each listed once."""
    return attrs.evolve(state, archives=tuple(dict.fromkeys(archives)))


def is_visible(state: State, record: Episode | Feeling | Comfort) -> bool:
    """Say whether an episode or a feeling exists for the state's audience."""
    return state.audience is None or record.audience in (None, state.audience)
