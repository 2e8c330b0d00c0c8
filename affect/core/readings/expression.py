"""Feelings as a face, in the five presets that VRM avatars have."""

from itertools import groupby
from math import dist

from affect.core.mechanics.levels import FLOOR
from affect.core.readings.audiences import visible_to_audience
from affect.core.readings.reading import combine, recency
from affect.core.records import vector
from affect.core.state import State, current
from affect.core.unchecked import edit_feeling
from affect.core.words.vocabulary import PROTOTYPES, Prototype

# Model-labelled. For each face, the labels that show in it fully, and those that show by half.
_FACES = {
    "happy": (
        "joy amusement excitement enthusiasm pride gratitude affection satisfaction",
        "admiration approval hope anticipation confidence desire gloating insight tenderness "
        "contentment interest courage",
    ),
    "angry": (
        "anger frustration hate resentment irritation disgust",
        "contempt disapproval impatience jealousy envy suspicion determination",
    ),
    "sad": (
        "sadness grief hurt loneliness disappointment helplessness shame guilt regret "
        "discouragement distress",
        "concern anxiety fear overwhelm embarrassment compassion nostalgia fatigue numbness "
        "doubt envy boredom",
    ),
    "relaxed": ("calm relief trust", "contentment tenderness humility nostalgia"),
    "surprised": (
        "surprise awe",
        "fear anxiety overwhelm confusion curiosity insight embarrassment",
    ),
}
_SHARES = {
    face: dict.fromkeys(full.split(), 1.0) | dict.fromkeys(half.split(), 0.5)
    for face, (full, half) in _FACES.items()
}
_HAVE_A_FACE = {label for shares in _SHARES.values() for label in shares}

# A feeling covers older ones by its intensity over the first number, and at most by the second.
_COVERS_FROM, _MOST_COVERED = 0.4, 0.85


def expression(state: State) -> dict[str, float]:
    """Return a face: weights in 0..1 for "happy", "angry", "sad", "relaxed" and "surprised".

    They follow the newest strong feeling, sum to at most 1, are all 0 with no active feeling, and
    change smoothly as time passes. A prototype of your own looks like the nearest built-in one; a
    custom label does not show.
    """
    state = visible_to_audience(state)
    own = {each.name: nearest(each) for each in state.temperament.prototypes}
    shown = [f for f in current(state).feelings if own.get(f.name, f.name) in _HAVE_A_FACE]
    place = recency(state)
    levels, covered = [], 0.0
    for _, group in groupby(sorted(shown, key=place, reverse=True), place):
        uncovered = 1 - covered
        for each in group:
            # Counted from the floor, or the face would twitch whenever a faint feeling is dropped.
            x = max(each.intensity - FLOOR, 0.0) / (1 - FLOOR)
            levels.append(edit_feeling(each, intensity=x * uncovered))
            covered = max(covered, min(x / _COVERS_FROM, 1.0) * _MOST_COVERED)
    weights = dict.fromkeys(_FACES, 0.0)
    for label, intensity in combine(state, levels).items():
        for face, shares in _SHARES.items():
            weights[face] += (1 - weights[face]) * intensity * shares.get(own.get(label, label), 0)
    total = max(sum(weights.values()) + 1e-12, 1.0)  # the margin is for rounding
    return {face: weight / total for face, weight in weights.items()}


def nearest(prototype: Prototype) -> str:
    place = vector(prototype.dimensions)
    return min(PROTOTYPES, key=lambda name: dist(place, vector(PROTOTYPES[name].dimensions)))
