"""Reacting to what a person does. The table of acts is in `words/acts.py`."""

from affect._util import checks
from affect.core.bonds import GUARDED, StoredBond
from affect.core.mechanics import bonds, comfort, history
from affect.core.mechanics.dynamics import apply_bias
from affect.core.mechanics.impact import GAINS, impact
from affect.core.mechanics.levels import FLOOR, Levels
from affect.core.records import Feeling
from affect.core.state import State, level
from affect.core.temperament import Temperament, label_for
from affect.core.transitions.people import ease
from affect.core.unchecked import edit_episode
from affect.core.words.acts import ACTS, NO_ACT, Act, act_name, descriptions

_FORGIVEN_BY_APOLOGY = 0.5
_LEAST_COMPASSION = 0.4
_GLAD_FOR_A_STRANGER = 0.3  # the share of good news that pleases at a liking of 0
_BUILD_UP = 0.5  # the share of an act's feeling that adds to what the same act has left
_ONLY_FAMILIARITY = ("apology", "criticism")
_CONFIDING = 0.4  # the pull of distress on trust
_EXCUSED = ("insult", "threat", "pressure")  # from someone in distress, these give only this:
_WORRY = 0.4


def react(state: State, act: str, *, strength: float = 0.7, by: str | None = None) -> State:
    """React to an act of a person's, such as "thanks" or "insult", with a strength from 0 to 1.

    What is felt depends on the bond: an insult hurts from a friend, and angers from a stranger. The
    feelings are toward `by`, which defaults to the audience. Every call counts, even a repeat.
    The act "none" is a message that does nothing: time together, which slowly adds to the bond.
    """
    checks.instance("state", state, State)
    temperament = state.temperament
    name = checks.one_of("act", act_name("act", act), (*descriptions(temperament), NO_ACT))
    strength = checks.number("strength", strength, 0, 1)
    person = checks.optional_person("by", by) or state.audience
    if name == NO_ACT or not strength:
        return state if person is None else bonds.chat(state, person)

    bond = None if person is None else bonds.bond_with(state, person)
    given = _feelings(temperament, Act(name, strength), bond)
    if name in _EXCUSED and comfort.comforts_of(state, person):
        given = {"concern": _WORRY * strength}
    elif name == "apology":
        before, state = state, _accept_apology(state, person)
        given = given if state is not before else {}  # with nothing to forgive, there is no relief

    cause, heard_in = f"({name.replace('_', ' ')})", history.conversation(state)
    known = history.with_cause(state, "felt", cause, person, heard_in)
    episode = history.occur(state, known, "felt", cause, person)
    episode, felt = apply_bias(state, edit_episode(episode, act=name, heard_in=heard_in), given)
    if name == "distress":
        state = comfort.begin(state, episode, strength)
    elif name == "good_news":
        state = comfort.cheer(state, person)
    if bond is not None:
        pulled = _pulls(temperament, Act(name, strength), bond, felt)
        is_chat = name not in _EXCUSED and min(pulled) >= 0
        state = bonds.move(state, bond.person, episode.id, pulled, is_chat=is_chat)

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


def _pulls(
    temperament: Temperament, act: Act, bond: StoredBond, felt: Levels
) -> tuple[float, float]:
    """Return how far an act pulls on liking and on trust."""
    if act.name == "distress":
        return 0.0, _CONFIDING * act.strength
    # Doubting an enemy's affection must not make the bond worse.
    is_doubted = act.name == "affection" and bond.stage in GUARDED and "suspicion" in felt
    return bonds.pulls(temperament, {} if is_doubted or act.name in _ONLY_FAMILIARITY else felt)


def _accept_apology(state: State, person: str | None) -> State:
    if person is not None:
        state = bonds.pardon(state, person, _FORGIVEN_BY_APOLOGY)
    # With nobody named, only what this session's acts have caused is toward the speaker.
    here = history.conversation(state)
    acts = {each.id for each in state.episodes if each.act and here in (None, each.heard_in)}

    def is_toward_them(feeling: Feeling) -> bool:
        is_theirs = feeling.toward == person and (person is not None or feeling.episode_id in acts)
        return is_theirs and (here is None or history.is_heard_here(state, feeling))

    return ease(state, _FORGIVEN_BY_APOLOGY, is_toward_them)
