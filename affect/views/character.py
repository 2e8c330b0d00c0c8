"""The character block: a state in a few plain sentences, for a model that plays someone.

A small model ignores labels and numbers, but follows a sentence that names its manner. Every word
comes from the tables below or from the temperament, and changes only when a band does. No manner
may tell a model to withhold help, to be cruel, or to cling.

A model does what the block says, and no reader hears every crisis. So unless the manner is gentle,
the block ends with a way out, which no setting removes. That alone is not enough: a model told to
be curt or brief brushes off a person in pain. So the hostile manners are formal, and never short.
"""

from affect.core.bonds import GUARDED, Bond
from affect.core.mechanics.bonds import time_away
from affect.core.mechanics.comfort import hours_left
from affect.core.readings.audiences import visible_to_audience
from affect.core.readings.bonds import bond
from affect.core.readings.expression import nearest
from affect.core.readings.reading import combine, mood_of, real
from affect.core.records import DIMENSIONS, Feeling, vector
from affect.core.state import State, current
from affect.core.temperament import Temperament, prototype_of, tone

_MILD, _MODERATE, _STRONG = _BANDS = (0.2, 0.4, 0.7)  # the least intensity of each
_MOST_FEELINGS = 2  # besides the one that sets the manner
_GENTLE = "gentle, kind and patient"

# Model-labelled. A manner, and the feelings that show in it, as "label: word, word when strong".
# Without a second word, a strong feeling is "very" and the first.
_MANNERS = {
    "cold and formal": (
        "anger: angry, furious; hate: hostile, full of hate; resentment: resentful, bitter; "
        "contempt: scornful; disgust: disgusted, revolted"
    ),
    "tense and businesslike": (
        "frustration: frustrated, exasperated; irritation: irritated; impatience: impatient; "
        "disapproval: displeased; jealousy: jealous; envy: envious"
    ),
    "quiet, wounded and reserved": "hurt: hurt, deeply hurt",
    "nervous, hesitant and uneasy": (
        "fear: afraid, terrified; anxiety: anxious; distress: upset, distraught; "
        "overwhelm: overwhelmed, completely overwhelmed"
    ),
    "quiet, slow and downcast": (
        "grief: sorrowful, grief-stricken; sadness: sad; loneliness: lonely; "
        "helplessness: helpless, utterly helpless; disappointment: disappointed; "
        "discouragement: discouraged"
    ),
    "humble, awkward and apologetic": (
        "shame: ashamed, deeply ashamed; guilt: guilty; regret: regretful; "
        "embarrassment: embarrassed, mortified"
    ),
    "guarded, wary and cool": "suspicion: suspicious; caution: cautious",
    _GENTLE: "compassion: sympathetic, full of compassion",
    "serious, careful and attentive": "concern: concerned, worried",
    "hesitant and questioning": "confusion: confused, bewildered; doubt: unsure; ambivalence: torn",
    "flat, slow and weary": "fatigue: tired, exhausted; boredom: bored; numbness: numb, empty",
    "bright, cheerful and enthusiastic": (
        "joy: happy, overjoyed; excitement: excited, thrilled; enthusiasm: enthusiastic; "
        "hope: hopeful; anticipation: expectant; desire: eager"
    ),
    "playful and light": "amusement: amused; gloating: smug",
    "warm, friendly and affectionate": (
        "affection: affectionate; tenderness: tender; gratitude: grateful; trust: trusting; "
        "admiration: impressed; approval: appreciative"
    ),
    "confident, upbeat and direct": (
        "pride: proud; confidence: confident; determination: determined; courage: brave; "
        "focus: focused"
    ),
    "lively, eager and inquisitive": (
        "surprise: surprised, astonished; awe: amazed, awestruck; curiosity: curious; "
        "interest: interested, fascinated; insight: inspired"
    ),
    "relaxed, easy and pleasant": (
        "relief: relieved; satisfaction: pleased; contentment: content; calm: calm, serene"
    ),
    "soft, modest and thoughtful": "nostalgia: nostalgic; humility: humble",
    "plain and even": "neutrality: neutral, detached",
}
_WORDS = {
    label: (words.split(", "), manner)
    for manner, entries in _MANNERS.items()
    for label, words in (entry.split(": ") for entry in entries.split("; "))
}

# A character's nature: the word and manner of the dimension in which the baseline differs most
# from the default one, when it lies below and above.
_NATURES = {
    "valence": (("gloomy", "dry and downbeat"), ("cheerful", "sunny, easy and friendly")),
    "arousal": (("placid", "slow and unruffled"), ("highly strung", "quick, earnest and nervous")),
    "agency": (("timid", "modest and careful"), ("sure of yourself", "firm and direct")),
    "warmth": (("aloof", "formal and reserved"), ("kindly", "warm and welcoming")),
    "curiosity": (("down to earth", "plain and practical"), ("curious", "lively and inquisitive")),
}
_USUAL_NATURE = ("calm", "relaxed and even")
_USUAL_BASELINE = vector(Temperament().baseline)
_USUAL_WITHIN = 0.1

# Each phrase holds from its number up to the number before it.
_LIKING = (
    (0.7, "are very fond of"),
    (0.35, "are fond of"),
    (0.1, "like"),
    (-0.1, ""),
    (-0.45, "dislike"),
    (-1.0, "strongly dislike"),
)
_TRUST = (
    (0.6, "trust them completely"),
    (0.25, "trust them"),
    (-0.1, ""),
    (-0.45, "distrust them"),
    (-1.0, "deeply distrust them"),
)

# The manner toward a listener, when no feeling sets one.
_STAGE_MANNERS = {
    "close": "warm, open and affectionate",
    "friend": "warm, friendly and familiar",
    "wary": "guarded, cool and reserved",
    "hostile": "cold, formal and distant",
}
_ABSENCES = ((60, "months"), (14, "weeks"), (3, "days"))  # the least number of days for each

_PREOCCUPIED = "civil and even"  # toward a stranger, while all feelings are about someone else
_COMFORT = "This person is having a hard time, and right now you feel for them."
_WAY_OUT = (
    "But if they sound hurt, hopeless or unsafe, you are worried for them: be gentle and kind "
    "instead, and take them seriously."
)


def character_block(state: State) -> str:
    """Say who the character is, what it feels, how it regards its listener, and how that shows."""
    of_others = _about_others(state)
    state = visible_to_audience(state)
    nature, usual_manner = _nature(state.temperament)
    if any(hours_left(state, each) > 0 and not each.is_cheered for each in state.comforts):
        account, manner = [_COMFORT], _GENTLE
    else:
        account, manner = _describe(state, of_others, usual_manner)
    ending = [f"Let it show in every reply: your words are {manner}."]
    ending += [] if manner == _GENTLE else [_WAY_OUT]
    return " ".join([f"By nature you are {nature}.", *account, *ending])


def _about_others(state: State) -> set[str | None]:
    """Return the ids of the episodes whose feelings are about someone who is not the listener."""
    if (listener := state.audience) is None:
        return set()
    acts = {each.id for each in state.episodes if each.act}
    return {
        f.episode_id
        for f in current(state).feelings
        if f.toward != listener and (f.toward or f.heard_in or f.episode_id in acts)
    }


def _describe(state: State, of_others: set[str | None], manner: str) -> tuple[list[str], str]:
    """Return the sentences about the character's state, and its manner toward the listener."""
    temperament, mood, active = state.temperament, mood_of(state), current(state).feelings
    listener = None if state.audience is None else bond(state, state.audience)
    stage = listener.stage if listener else "stranger"
    # A temperament that gives hard feelings a manner of its own has it toward an enemy too.
    own = temperament._known["resentment"].manner if stage in GUARDED else None
    bond_manner = own or _STAGE_MANNERS.get(stage)
    here = _feelings(state, [each for each in active if each.episode_id not in of_others])
    elsewhere = _feelings(state, [each for each in active if each.episode_id in of_others])

    sentences, manners = [], []
    for feelings, sentence in (
        (here, "Right now you feel {}."),
        (elsewhere, "You feel {}, but that is about someone else, not this person."),
    ):
        if wordings := [_wording(temperament, label, band) for label, band in feelings.items()]:
            sentences.append(sentence.format(_listed([word for word, _ in wordings])))
            manners += [each for _, each in wordings]
    if mood.intensity >= _MILD:
        word, mood_manner = _wording(temperament, mood.name, _MODERATE)
        if mood_manner not in manners:  # or the mood is no news
            sentences.append(f"Lately you have felt {word}.")
        manner = mood_manner

    if here:
        first, manner = next(iter(here)), manners[0]
        theirs = {each.name for each in active if each.audience == state.audience}
        if here[first] == _MILD and first not in theirs:  # it has nothing to do with the listener
            manner = bond_manner or manner
        elif stage in GUARDED and tone(temperament, first) >= 0:
            manner += ", but still guarded"
    else:
        manner = bond_manner or (_PREOCCUPIED if elsewhere else manner)

    if listener:
        days = time_away(state, listener.person).days
        absences = [
            f"They have been away for {span}." for least, span in _ABSENCES if days >= least
        ]
        sentences += [_regard(listener), *absences[:1]]
    return sentences, manner


def _feelings(state: State, active: list[Feeling]) -> dict[str, float]:
    """Return the labels to name, each with its band. The first sets the manner.

    That is the newest that is more than mild, unless an unpleasant one is stronger: one joke does
    not end a rage. Labels are ranked by band, not intensity, so that fading does not reorder them.
    """
    temperament = state.temperament
    active = [each for each in active if prototype_of(temperament, each.name)]
    labels = real({label: x for label, x in combine(state, active).items() if x >= _MILD})
    bands = {label: max(band for band in _BANDS if x >= band) for label, x in labels.items()}
    ids = {each.episode_id for each in active}
    # An episode keeps the intensities that it gave, which rank the feelings of one event.
    recency = {
        each.name: (place, each.intensity)
        for place, episode in enumerate(state.episodes)
        if episode.id in ids
        for each in episode.feelings
    }
    newest = sorted(bands, key=lambda label: (recency.get(label, (-1, 0)), label), reverse=True)
    strongest = sorted(newest, key=lambda label: -bands[label])
    unpleasant = [bands[label] for label in bands if tone(temperament, label) < 0]
    least = max([_MODERATE, *unpleasant])
    leading = [label for label in newest if bands[label] >= least][:1]
    fresh = [label for label in newest if bands[label] >= _MODERATE][:1]
    return {label: bands[label] for label in (*leading, *strongest[:_MOST_FEELINGS], *fresh)}


def _wording(temperament: Temperament, label: str, band: float) -> tuple[str, str]:
    """Return a label's word in this band, and its manner. A prototype may bring its own."""
    prototype = prototype_of(temperament, label)
    assert prototype is not None
    (word, *stronger), manner = _WORDS[label if label in _WORDS else nearest(prototype)]
    if prototype.word:
        word, stronger = prototype.word, []
    graded = {_MILD: f"a little {word}", _MODERATE: word, _STRONG: f"very {word}"}
    word = stronger[0] if stronger and band == _STRONG else graded[band]
    return word, prototype.manner or manner


def _nature(temperament: Temperament) -> tuple[str, str]:
    """Return the word and manner of a character at rest."""
    pairs = zip(DIMENSIONS, vector(temperament.baseline), _USUAL_BASELINE, strict=True)
    name, offset = max(((name, x - usual) for name, x, usual in pairs), key=lambda o: abs(o[1]))
    return _NATURES[name][offset > 0] if abs(offset) >= _USUAL_WITHIN else _USUAL_NATURE


def _regard(listener: Bond) -> str:
    liking = next(phrase for least, phrase in _LIKING if listener.liking >= least)
    trust = next(phrase for least, phrase in _TRUST if listener.trust >= least)
    if liking and trust:
        joint = "and" if (listener.liking > 0) == (listener.trust > 0) else "but"
        return f"You {liking} this person, {joint} you {trust}."
    if liking:
        return f"You {liking} this person."
    if trust:
        return f"You {trust.replace('them', 'this person')}."
    return (
        "You hardly know this person." if listener.stage == "stranger" else "You know this person."
    )


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
