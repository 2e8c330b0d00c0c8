"""The history of episodes: finding one, opening one, and filing it as the latest."""

from datetime import timedelta
from hashlib import sha256

from affect._util import checks
from affect._util.editors import editor
from affect.core.mechanics import eviction
from affect.core.mechanics.levels import Active
from affect.core.records import (
    CAUSE_SESSIONS,
    KINDS,
    Comfort,
    Dimensions,
    Episode,
    Feeling,
    Mood,
    Source,
)
from affect.core.state import CONTEXT_LIMIT, EPISODE_TOTAL, State, is_visible, now, serial
from affect.core.unchecked import edit_episode
from affect.errors import InvalidInput

_BLANK = Episode(id="ep-1", source="felt", cause="-", opened_at=timedelta(), updated_at=timedelta())

_counted = editor(Episode, "occurrences")
_opened = editor(
    Episode,
    "id",
    "source",
    "cause",
    "_folded_cause",
    "opened_at",
    "updated_at",
    "audience",
    "toward",
)
_committed = editor(State, "mood", "affects", "episodes", "episodes_opened")


def normalize_episode_id(episode_id: object) -> str:
    if isinstance(episode_id, str):
        episode_id = episode_id.strip().lower()
    return checks.episode_id("the episode", episode_id)


def identify(state: State, episode_id: object, cause: object, *, prefer_open: bool = True) -> str:
    """Return the id of the episode that a caller names, by its id or by its cause."""
    checks.instance("state", state, State)
    if (episode_id is None) == (cause is None):
        raise InvalidInput("give exactly one of episode_id and cause")
    if cause is None:
        return normalize_episode_id(episode_id)
    folded = checks.fold(checks.text("cause", cause))
    found = [e for e in _changeable(state) if e._folded_cause == folded]
    found = [each for each in found if each.is_open and prefer_open] or found
    if not found:
        raise _missing(state, "with that cause")
    if len(found) > 1:
        ids = ", ".join(each.id for each in found[-8:])
        raise InvalidInput(f"{len(found)} episodes have that cause; give the id of one: {ids}")
    return found[0].id


def digest_of(episode: Episode) -> str:
    """Digest what an episode is. Unlike its id, that is the same in any history."""
    parts = (episode.source, episode._folded_cause, episode.toward, episode.audience)
    return _digest(ascii((*parts, episode.heard_in)))


def with_digest(
    state: State, episode_id: str | None, digest: str | None, *, must_be_open: bool
) -> Episode | None:
    """Find the episode that a recorded event meant: by its id, else the latest, open ones first."""

    def fits(episode: Episode) -> bool:
        return (episode.is_open or not must_be_open) and digest_of(episode) == digest

    if (episode := held(state, episode_id)) and fits(episode):
        return episode
    return max(filter(fits, reversed(state.episodes)), key=lambda e: e.is_open, default=None)


def _changeable(state: State) -> list[Episode]:
    return [each for each in state.episodes if state.audience in (None, each.audience)]


def issued_id(state: State, episode_id: object) -> str:
    """Check that the state ever had this episode. For an audience, it must still be findable."""
    if checks.instance("state", state, State).audience is not None:
        return find(state, episode_id).id
    episode_id = normalize_episode_id(episode_id)
    if serial(episode_id) > state.episodes_opened:
        raise _missing(state, episode_id)
    return episode_id


def find(state: State, episode_id: object) -> Episode:
    """Return an episode that the audience may change."""
    checks.instance("state", state, State)
    episode_id = normalize_episode_id(episode_id)
    episode = held(state, episode_id) or _stand_in(state, episode_id)
    if episode is None or not is_visible(state, episode):
        raise _missing(state, episode_id)
    if state.audience not in (None, episode.audience):
        raise InvalidInput(
            f"{episode_id} is the agent's own, and cannot be changed for one listener; "
            "regulate can ease its feelings"
        )
    return episode


def held(state: State, episode_id: str | None) -> Episode | None:
    return next((each for each in reversed(state.episodes) if each.id == episode_id), None)


def _stand_in(state: State, episode_id: str) -> Episode | None:
    """Make up an episode that was evicted but still has a feeling. It is never filed."""
    for affect in state.affects:
        for each in affect.feelings:
            if each.episode_id == episode_id:
                origin = {name: getattr(each, name) for name in ("audience", "toward", "heard_in")}
                return edit_episode(_BLANK, episode_id, **origin)
    return None


def _missing(state: State, which: str) -> InvalidInput:
    ids = [each.id for each in _changeable(state) if each.is_open]
    hint = f"the latest open ones are {', '.join(ids[-8:])}" if ids else "none is open"
    return InvalidInput(f"there is no episode {which}; {hint}")


def with_cause(
    state: State, source: Source, cause: str, toward: str | None = None, heard_in: str | None = None
) -> Episode | None:
    """Find the audience's latest episode with this cause, whatever its case, spacing and form.

    A felt one must be open. A settled goal is found too, because it can reopen.
    """
    folded = checks.fold(cause)
    for each in reversed(state.episodes):
        if (
            each._folded_cause == folded
            and (each.source, each.audience, each.toward) == (source, state.audience, toward)
            and each.heard_in == heard_in
            and (each.resolved_at is None or source == "goal")
        ):
            return each
    return None


def occur(
    state: State, known: Episode | None, source: Source, cause: str, toward: str | None = None
) -> Episode:
    """Count one more occurrence of the known episode, or open a new one. `commit` files it."""
    if known:
        more = known.occurrences < checks.COUNT_LIMIT
        episode = _counted(known, known.occurrences + more)
    else:
        number, at = checks.count("episodes_opened", state.episodes_opened + 1, 1), now(state)
        audience, folded = (
            None if KINDS[source] == "failure" else state.audience,
            checks.fold(cause),
        )
        episode = _opened(_BLANK, f"ep-{number}", source, cause, folded, at, at, audience, toward)
    return episode if state.session is None else mark_written(episode, "cause", state.session)


def mark_written(episode: Episode, text: str, session: str | None) -> Episode:
    """Note the session in which one of an episode's texts was written, such as its "cause"."""
    others = [mark for mark in episode.written_in if not mark.startswith(text)]
    marks = [] if session is None else [session_mark(text, session)]
    if text == "cause":  # each session that gave the same cause knows it
        earlier = [m for m in episode.written_in if m.startswith(text) and m not in marks]
        marks = (earlier + marks)[-CAUSE_SESSIONS:]
    return edit_episode(episode, written_in=tuple(others + marks))


def was_written_in(episode: Episode, text: str, session: str | None) -> bool:
    if session is None:
        return not any(mark.startswith(text) for mark in episode.written_in)
    return session_mark(text, session) in episode.written_in


def was_written_only_in(episode: Episode, session: str | None) -> bool:
    if session is None:
        return not episode.written_in
    marks = {session_mark(text, session) for text in ("cause", "interpretation", "resolution")}
    return was_written_in(episode, "cause", session) and marks.issuperset(episode.written_in)


def session_mark(text: str, session: str) -> str:
    return f"{text}:{_digest(session)}"  # a session's name may be a person's


def conversation(state: State) -> str | None:
    """Return the `heard_in` of an act that happens now: its session, if no audience tells whose."""
    return _digest(state.session) if state.session and state.audience is None else None


def is_heard_here(state: State, record: Episode | Feeling | Comfort) -> bool:
    """Say whether a record is not from an act in another session. Outside any, none is."""
    session = state.session
    return record.heard_in is None or session is None or record.heard_in == _digest(session)


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def commit(
    state: State, episode: Episode, mood: Mood, dimensions: Dimensions, feelings: Active
) -> State:
    """File this episode and this context's new affect as the latest, and make room for them."""
    episodes, opened = state.episodes, state.episodes_opened
    if episodes and episodes[-1].id == episode.id:
        episodes = (*episodes[:-1], episode)
    elif serial(episode.id) > opened:
        kept, opened = [*episodes], opened + 1
        eviction.trim_kind(kept, episode, state.temperament.episode_limit - 1)
        eviction.trim_episodes(kept, EPISODE_TOTAL - 1)
        episodes = (*kept, episode)
    elif len(kept := [each for each in episodes if each.id != episode.id]) < len(episodes):
        episodes = (*kept, episode)

    eviction.trim_levels(feelings)
    others = state.affects[:-1]
    if state.affects and state.affects[-1].context != state.context:
        others = tuple(each for each in state.affects if each.context != state.context)
    affects = (*others, feelings.as_affect(state.context, dimensions))
    return _committed(state, mood, affects[-CONTEXT_LIMIT:], episodes, opened)
