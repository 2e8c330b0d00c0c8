"""The steps from older formats that concern a whole state, not one record."""

from datetime import timedelta
from operator import attrgetter

import attrs

from affect.core.bonds import StoredBond
from affect.core.mechanics.bonds import fade
from affect.core.migrations import Fields
from affect.core.records import Comfort, Episode
from affect.core.sessions import Repeat, Session
from affect.core.state import State, age
from affect.core.stuck import rule
from affect.core.unchecked import edit_state

# Those formats took these levels of a failure's feeling for six failures in a row, three and two.
_FAILURES_FROM = ((0.53, 6), (0.4, 3), (0.3, 2))
_LABELS = {"tool": "frustration", "model": "concern"}
_UPDATED_AT = attrgetter("updated_at")


def upgrade_state(fields: Fields, version: int) -> State:
    """Build a state from records that have each been migrated."""
    if version < 5:
        fields = fields | {"ties": merge_namesakes(fields["ties"])}
    state = _judge_old_failures(State(**fields)) if version < 5 else State(**fields)
    ties = tuple(_fade_old_grudge(state, bond) for bond in state.ties)
    distresses = (each for each in state.episodes if each.act == "distress")
    # Format 5 was gentle for an hour, and kept no act's strength.
    comforts = [
        Comfort(
            episode_id=each.id,
            since=each.updated_at,
            hours=1.0,
            audience=each.audience,
            toward=each.toward,
        )
        for each in distresses
        if age(state, each.updated_at) < timedelta(hours=1)
    ]
    return attrs.evolve(state, ties=ties, comforts=tuple(comforts))


def _fade_old_grudge(state: State, bond: StoredBond) -> StoredBond:
    """Bring a grudge to the state's date by the rule of format 5, which had no quick fading."""
    if min(bond.liking, bond.trust) >= 0:
        return bond
    return fade(state, bond, slight_grudges=1.0)


def _judge_old_failures(state: State) -> State:
    episodes: dict[str | None, Episode] = {episode.id: episode for episode in state.episodes}
    sessions = tuple(_with_repeat(each, episodes.get(each.episode_id)) for each in state.sessions)
    upgraded = attrs.evolve(state, sessions=sessions, session=None, audience=None)
    streaks = {e.id: e for e in state.episodes if e.is_open and not e.detailed}
    for affect in state.affects:
        upgraded = edit_state(upgraded, context=affect.context)
        for feeling in affect.feelings:
            episode = streaks.get(feeling.episode_id or "")
            if episode and _LABELS.get(episode.source) == feeling.name:
                upgraded = _replay_streak(upgraded, episode, feeling.intensity)
    return attrs.evolve(state, sessions=tuple(sorted(upgraded.sessions, key=_UPDATED_AT)))


def merge_namesakes(bonds: tuple[StoredBond, ...]) -> tuple[StoredBond, ...]:
    """Two Unicode forms of a name were two people. The better known one weighs more."""
    merged: dict[str, StoredBond] = {}
    for bond in bonds:
        if other := merged.pop(bond.person, None):
            known = bond.familiarity + other.familiarity
            share = other.familiarity / known if known else 0.5
            bond = attrs.evolve(
                bond,
                liking=bond.liking + (other.liking - bond.liking) * share,
                trust=bond.trust + (other.trust - bond.trust) * share,
                familiarity=max(bond.familiarity, other.familiarity),
            )
        merged[bond.person] = bond
    return tuple(merged.values())


def _with_repeat(session: Session, failure: Episode | None) -> Session:
    if not session.calls:
        return session
    name = failure.cause if failure and session.calls[-1].ok is False else None
    since = failure.opened_at if failure and name else session.updated_at
    return attrs.evolve(session, repeat=Repeat(name, len(rule.repeated_calls(session)), since))


def _replay_streak(state: State, episode: Episode, level: float) -> State:
    """Move a streak of failures that no session judged to its context's nameless session."""
    source, name = episode.source, episode.cause
    time = max([episode.updated_at, *map(_UPDATED_AT, state.sessions)])
    state = edit_state(state, **{"elapsed" if state.at is None else "at": time})
    for _ in range(next((count for least, count in _FAILURES_FROM if level >= least), 0)):
        verdict = rule.weigh(state, rule.Outcome(source, name, False))
        state = rule.keep(state, verdict, episode.id if source == "tool" else None)
    return state
