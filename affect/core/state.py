"""The whole of an agent's affect, and ways to look things up in it."""

from collections import Counter
from datetime import datetime, timedelta

import attrs

from affect._util import checks
from affect.core.bonds import StoredBond
from affect.core.migrations import reads_old_pickles
from affect.core.records import KINDS, Affect, Episode, Feeling, Mood, set_field
from affect.core.sessions import Session
from affect.core.temperament import EPISODE_LIMIT, Temperament, check_temperament
from affect.errors import InvalidInput

CONTEXT_LIMIT = 16
SESSION_LIMIT = 256
BOND_LIMIT = 1000
EPISODE_TOTAL = 1000
ERASURE_LIMIT = 10_000
ARCHIVE_LIMIT = 16


@attrs.frozen
class Lag:
    """How far the last writer's clock was behind the state, and how far a reset set that back."""

    machine: str
    by: timedelta
    set_back: timedelta = timedelta()

    def __attrs_post_init__(self) -> None:
        checks.name("machine", self.machine)
        checks.instance("by", self.by, timedelta)
        checks.instance("set_back", self.set_back, timedelta)


def _mood_at_rest(state: "State") -> Mood:
    return Mood(check_temperament(state.temperament).baseline)


@reads_old_pickles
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
        lag: Set while the last writer's clock is behind `at`. It is not compared.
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
    lag: Lag | None = attrs.field(default=None, eq=False)

    def __attrs_post_init__(self) -> None:
        check_temperament(self.temperament)
        checks.instance("mood", self.mood, Mood)
        set_field(self, "context", checks.name("context", self.context))
        set_field(self, "session", checks.optional_name("session", self.session))
        set_field(self, "audience", checks.optional_person("audience", self.audience))
        set_field(self, "affects", checks.several("affects", self.affects, Affect, CONTEXT_LIMIT))
        checks.distinct("contexts", [affect.context for affect in self.affects])
        episodes = checks.several("episodes", self.episodes, Episode, EPISODE_TOTAL)
        set_field(self, "episodes", episodes)
        set_field(self, "episodes_opened", checks.count("episodes_opened", self.episodes_opened, 0))
        set_field(
            self, "sessions", checks.several("sessions", self.sessions, Session, SESSION_LIMIT)
        )
        checks.distinct("sessions", [each.name or (each.context,) for each in self.sessions])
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
        if self.lag is not None:
            checks.instance("lag", self.lag, Lag)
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
        parts: tuple[Episode | Session | StoredBond, ...] = (
            *self.episodes,
            *self.sessions,
            *self.ties,
        )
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
    """Return the state's time: a datetime, or a timedelta if the state is undated."""
    return state.elapsed if state.at is None else state.at


def age(state: State, time: datetime | timedelta) -> timedelta:
    """Return how long ago a time within the state was."""
    if isinstance(time, timedelta):
        return state.elapsed - min(max(time, timedelta()), state.elapsed)
    assert state.at is not None
    return max(state.at - time, timedelta())


def current(state: State) -> Affect:
    """Return the affect of the state's context. A new context starts at the mood."""
    for affect in state.affects:
        if affect.context == state.context:
            return affect
    return Affect(state.context, state.mood.dimensions)


def level(state: State, label: str, episode_id: str) -> float:
    """Return how strongly a label is active under an episode, in the state's context."""
    for feeling in current(state).feelings:
        if feeling.episode_id == episode_id and feeling.name == label:
            return feeling.intensity
    return 0.0


def with_archives(state: State, archives: tuple[str, ...]) -> State:
    """Return the state with these as its archives, each listed once."""
    return attrs.evolve(state, archives=tuple(dict.fromkeys(archives)))


def is_visible(state: State, record: Episode | Feeling) -> bool:
    """Say whether an episode or a feeling exists for the state's audience."""
    return state.audience is None or record.audience in (None, state.audience)
