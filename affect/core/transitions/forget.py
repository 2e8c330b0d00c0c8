"""Erasing an episode or a person, and the marks that keep a restore from undoing that."""

from collections.abc import Collection
from hashlib import sha256
from unicodedata import normalize

from affect._util import checks
from affect.core.mechanics import history
from affect.core.mechanics.levels import relevel
from affect.core.records import Comfort, Episode, Feeling
from affect.core.sessions import Repeat, Session
from affect.core.state import ERASURE_LIMIT, State
from affect.core.unchecked import edit_session, edit_state


def forget(state: State, episode_id: str | None = None, *, cause: str | None = None) -> State:
    """Remove an episode, its texts and its active feelings. The dimensions and bonds stay.

    Name it by its id or by its `cause`. Feelings outlive an evicted episode, so any id that the
    state has ever given out is accepted.
    """
    episode_id = history.identify(state, episode_id, cause, prefer_open=False)
    episode_id = history.issued_id(state, episode_id)
    marks = (*(each for each in state.erased_episodes if each != episode_id), episode_id)
    return edit_state(without_episodes(state, {episode_id}), erased_episodes=marks[-ERASURE_LIMIT:])


def forget_person(state: State, person: str) -> State:
    """Remove a person's bond, sessions, and every episode and feeling toward or from them.

    The mood and the dimensions stay. Letter case counts in the name, and a text that only mentions
    the person is not found. A short digest of the name is kept, so that no restore undoes this.
    """
    checks.instance("state", state, State)
    person = checks.person("person", person)
    digest = name_digest(person)
    # The number tells this erasure from an earlier one of someone who has since come back.
    number = max((int(mark.partition(":")[2]) for mark in state.erased_people[-1:]), default=0) + 1
    marks = (*(m for m in state.erased_people if not m.startswith(digest)), f"{digest}:{number}")
    return edit_state(without_people(state, {person}), erased_people=marks[-ERASURE_LIMIT:])


def name_digest(person: str) -> str:
    return sha256(f"erased {person}".encode()).hexdigest()[:16]


def names_in(state: State) -> set[str]:
    """Return every name in a state that may be a person's."""
    records: list[Episode | Feeling | Comfort] = [*state.episodes, *state.comforts]
    records += [feeling for affect in state.affects for feeling in affect.feelings]
    names = {name for each in records for name in (each.audience, each.toward)}
    names |= {name for each in state.sessions for name in _names_of(each)}
    return {name for name in names if name} | {bond.person for bond in state.ties}


def without_people(state: State, people: Collection[str]) -> State:
    def is_theirs(record: Episode | Feeling | Comfort) -> bool:
        return record.audience in people or record.toward in people

    sessions = []
    for session in state.sessions:
        listener, name = _names_of(session)
        if listener not in people and name not in people:
            sessions.append(session)
        elif session.handovers and name not in people:  # others were in it too
            sessions.append(edit_session(session, audience=None))
    return edit_state(
        relevel(state, lambda feeling, level: 0.0 if is_theirs(feeling) else level),
        episodes=tuple(each for each in state.episodes if not is_theirs(each)),
        sessions=tuple(sessions),
        ties=tuple(each for each in state.ties if each.person not in people),
        comforts=tuple(each for each in state.comforts if not is_theirs(each)),
        user=None if state.user in people else state.user,
    )


def without_episodes(state: State, ids: Collection[str]) -> State:
    # A failure's cause is the name of a tool or model, which a session may hold too.
    causes = {each.cause for each in state.episodes if each.id in ids}

    def unnamed(repeat: Repeat | None) -> Repeat | None:
        return (
            Repeat(None, repeat.count, repeat.since) if repeat and repeat.name in causes else repeat
        )

    sessions = tuple(
        edit_session(
            each,
            episode_id=None if each.episode_id in ids else each.episode_id,
            repeat=unnamed(each.repeat),
            model_repeat=unnamed(each.model_repeat),
        )
        for each in state.sessions
    )
    return edit_state(
        relevel(state, lambda feeling, level: 0.0 if feeling.episode_id in ids else level),
        episodes=tuple(each for each in state.episodes if each.id not in ids),
        sessions=sessions,
        comforts=tuple(each for each in state.comforts if each.episode_id not in ids),
    )


def _names_of(session: Session) -> tuple[str | None, str | None]:
    return session.audience, session.name and normalize("NFC", session.name)
