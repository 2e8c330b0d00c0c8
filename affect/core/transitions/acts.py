"""Reacting to what a person does. The table of acts is in `words/acts.py`."""

from datetime import timedelta

from affect._util import checks
from affect.core.bonds import GUARDED, StoredBond
from affect.core.mechanics import bonds, history
from affect.core.mechanics.dynamics import apply_bias
from affect.core.mechanics.impact import GAINS, impact
from affect.core.mechanics.levels import FLOOR
from affect.core.state import State, age, level
from affect.core.temperament import Temperament, label_for
from affect.core.transitions.people import ease
from affect.core.unchecked import edit_episode
from affect.core.words.acts import ACTS, NO_ACT, Act, act_name, descriptions

_FORGIVEN_BY_APOLOGY = 0.5
_LEAST_COMPASSION = 0.4
_GLAD_FOR_A_STRANGER = 0.3  # the share of good news that pleases at a liking of 0
_BUILD_UP = 0.5  # the share of an act's feeling that adds to what the same act has left
_ONLY_FAMILIARITY = ("apology", "criticism", "distress")
_NOTED_VISIT = timedelta(days=1)


def react(state: State, act: str, *, strength: float = 0.7, by: str | None = None) -> State:
    """React to an act of a person's, such as "thanks" or "insult", with a strength from 0 to 1.

    What is felt depends on the bond: an insult hurts from a friend, and angers from a stranger. The
    feelings are toward `by`, which defaults to the audience. Every call counts, even a repeat. The
    act "none" only notes that a known person has been here.
    """
    checks.instance("state", state, State)
    temperament = state.temperament
    name = checks.one_of("act", act_name("act", act), (*descriptions(temperament), NO_ACT))
    strength = checks.number("strength", strength, 0, 1)
    person = checks.optional_person("by", by) or state.audience
    if name == NO_ACT or not strength:
        return _note_visit(state, person)

    bond = None if person is None else bonds.bond_with(state, person)
    given = _feelings(temperament, Act(name, strength), bond)
    if name == "apology":
        before, state = state, _accept_apology(state, person)
        given = given if state is not before else {}  # with nothing to forgive, there is no relief

    cause = f"({name.replace('_', ' ')})"
    known = history.with_cause(state, "felt", cause, person)
    episode = edit_episode(history.occur(state, known, "felt", cause, person), act=name)
    episode, felt = apply_bias(state, episode, given)
    if bond is not None:
        # Doubting an enemy's affection must not make the bond worse.
        is_weighed = name not in _ONLY_FAMILIARITY and not (
            name == "affection" and bond.stage in GUARDED and "suspicion" in felt
        )
        state = bonds.move(state, bond.person, episode.id, felt if is_weighed else {})

    def built_up(label: str, intensity: float) -> float:
        active = level(state, label, episode.id)
        more = (1 - active) * intensity * _BUILD_UP if intensity >= FLOOR else 0.0
        return max(intensity, active + more)

    return impact(state, episode, {k: built_up(k, x) for k, x in felt.items()}, GAINS["feel"])


def _feelings(temperament: Temperament, act: Act, bond: StoredBond | None) -> dict[str, float]:
    scale = act.strength
    if own := next((each for each in temperament.acts if each.name == act.name), None):
        usual = {label_for(temperament, each.name): each.intensity for each in own.feelings}
    else:
        row, stage = ACTS[act.name], bond.stage if bond else "stranger"
        columns = {"friend": row.friend, "close": row.friend, **dict.fromkeys(GUARDED, row.enemy)}
        usual = dict(columns.get(stage, row.stranger))
        if act.name == "good_news":
            liking = bond.liking if bond else 0.0
            scale *= _GLAD_FOR_A_STRANGER + (1 - _GLAD_FOR_A_STRANGER) * liking
    feelings = {label: x * scale for label, x in usual.items() if x * scale > 0}
    if act.name == "distress":  # whatever the bond or the character
        feelings["compassion"] = max(feelings.get("compassion", 0.0), _LEAST_COMPASSION)
    return feelings


def _accept_apology(state: State, person: str | None) -> State:
    if person is not None:
        state = bonds.pardon(state, person, _FORGIVEN_BY_APOLOGY)
    # With nobody named, only what acts have caused is known to be toward the speaker.
    acts = {each.id for each in state.episodes if each.act}
    return ease(
        state,
        _FORGIVEN_BY_APOLOGY,
        lambda f: f.toward == person and (person is not None or f.episode_id in acts),
    )


def _note_visit(state: State, person: str | None) -> State:
    """Keep someone who talks every day, but does no act, from seeming long away."""
    known = None if person is None else bonds.find_bond(state, person)
    if known is None or age(state, known.updated_at) < _NOTED_VISIT / state.temperament.pace:
        return state
    return bonds.keep_bond(state, bonds.faded(state, known))
