"""The stable layer: where an agent rests, how far events move it, and how fast it comes back."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs

from affect._util import checks
from affect.core.migrations import pickles_as_data
from affect.core.records import (
    DIMENSIONS,
    Dimensions,
    Vector,
    bounded,
    check_number_fields,
    set_field,
    vector,
)
from affect.core.words.acts import OwnAct, own_acts
from affect.core.words.vocabulary import PROTOTYPES, USUAL, Prototype, canonical
from affect.errors import InvalidInput

EPISODE_LIMIT = 100
PROTOTYPE_LIMIT = 100
ALIAS_LIMIT = 1000

TRAITS = ("openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism")

# What one unit of each trait adds to the baseline. The first three rows are Mehrabian's (1996),
# as ALMA has them (Gebhard 2005), with two adjustments: his fifth trait is emotional *stability*,
# so its signs are turned, and our arousal spans half his range. The other rows are our choice.
# fmt: off
_SHIFTS = (
    #    O     C     E      A      N
    (0.000, 0.00, 0.21,  0.59, -0.190),  # valence
    (0.075, 0.00, 0.00,  0.15,  0.285),  # arousal
    (0.250, 0.17, 0.60, -0.32,  0.000),  # agency
    (0.000, 0.00, 0.05,  0.25,  0.000),  # warmth
    (0.250, 0.00, 0.00,  0.00,  0.000),  # curiosity
)
_REACTIVITY = (0.0, 0.0, 0.1, 0.0, 0.4)  # added to 1
_LINGERING = (0.0, -0.2, 0.0, 0.0, 0.8)  # doublings of every half-life

# With `lifelike`: where each dynamic starts, and what one unit of each trait adds. Our choice.
_LIFELIKE = {
    #                        O     C    E     A     N
    "contrast":    (0.5, ( 0.0,  0.0, 0.2,  0.0, -0.2)),
    "habituation": (0.5, ( 0.2,  0.0, 0.0,  0.0, -0.2)),
    "congruence":  (0.4, ( 0.0, -0.1, 0.0,  0.0,  0.3)),
    "bias":        (0.0, ( 0.0,  0.0, 0.2,  0.1, -0.5)),
    "bond_gain":   (1.0, ( 0.0,  0.0, 0.2,  0.3,  0.0)),
    "bond_loss":   (1.0, ( 0.0,  0.0, 0.0, -0.2,  0.3)),
}
_BOND_LINGERING = (0.0, 0.0, 0.0, -1.0, 0.5)  # doublings of a bond's half-life

_PRESETS = {
    #                  O     C     E     A     N
    "careful":      (-0.2,  0.8, -0.3,  0.0,  0.2),
    "curious":      ( 0.9,  0.0,  0.2,  0.0,  0.0),
    "professional": ( 0.0,  0.4,  0.0,  0.0, -0.3),
    "resilient":    ( 0.0,  0.4,  0.1,  0.0, -0.7),
    "sensitive":    ( 0.2,  0.0, -0.2,  0.1,  0.7),
    "warm":         ( 0.0,  0.0,  0.2,  0.5, -0.2),
}
# fmt: on

# What the preset "professional" feels at abuse, and how it shows whatever else would be cold.
_ABUSE = {"insult": 0.5, "threat": 0.6, "pressure": 0.4, "criticism": 0.4}  # concern
_COLD = (
    *("anger", "hate", "resentment", "contempt", "disgust", "frustration", "irritation"),
    *("impatience", "disapproval", "jealousy", "envy", "suspicion", "caution", "hurt"),
)
_COURTEOUS = "calm, courteous and attentive"

_HALF_LIFE_RANGES = tuple((name, 0.001, 1e6) for name in DIMENSIONS)
_RANGES = (
    *(("persistence", 1e-4, 100), ("reactivity", 0, 2), ("pace", 1e-3, 1e6), ("patience", 0.25, 4)),
    *(("contrast", 0, 1), ("habituation", 0, 1), ("congruence", 0, 1), ("bias", -1, 1)),
    *(("bond_gain", 0, 10), ("bond_loss", 0, 10), ("bond_half_life_days", 0.01, 1e6)),
    ("comfort_hours", 0, 1e6),
)

_USUAL_VALENCE = 0.16  # of the default baseline, for which the built-in feelings were placed
_CLEARANCE = 0.1


def _aliases(given: Mapping[str, str] | Iterable[Sequence[str]]) -> tuple[tuple[str, str], ...]:
    entries = list(given.items()) if isinstance(given, Mapping) else given
    pairs = []
    for pair in checks.several("aliases", entries, object, ALIAS_LIMIT):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InvalidInput(f"aliases must map words to labels, got {checks.shown(pair)}")
        pairs.append((checks.label("an alias", pair[0]), checks.label("its label", pair[1])))
    checks.distinct("aliases", [word for word, _ in pairs])
    return tuple(sorted(pairs))


@pickles_as_data
@attrs.frozen
class HalfLives:
    """For each dimension, the hours in which half of a displacement fades."""

    valence: float
    arousal: float
    agency: float
    warmth: float
    curiosity: float

    def __attrs_post_init__(self) -> None:
        check_number_fields(self, _HALF_LIFE_RANGES)


@pickles_as_data
@attrs.frozen(kw_only=True, repr=False)
class Temperament:
    """What does not change about an agent.

    Attributes:
        baseline: Where mood and affect come to rest.
        mood_half_lives: How fast the mood returns to the baseline.
        affect_half_lives: How fast affect returns to the mood.
        persistence: A factor on every feeling's half-life.
        reactivity: A factor, 0 to 2, on how far an event moves the dimensions.
        pace: A factor on all time. At 60, a minute does the work of an hour.
        episode_limit: How many episodes of each kind are kept for each audience, at most 100.
        prototypes: Feelings of your own. They win over built-in words of the same spelling.
        patience: A factor, 0.25 to 4, on how many failures it takes to be stuck.
        contrast: 0 to 1. A new feeling wears down active ones of the opposite valence.
        habituation: 0 to 1. A label that other causes keep active moves the dimensions less.
        congruence: 0 to 1. In a low mood unpleasant feelings come stronger and pleasant ones
            weaker, and in a high mood the reverse.
        bias: -1 to 1. The same at all times: below 0, bad news lands harder than good.
        aliases: Words of your own for known labels. Give a mapping; it is kept as pairs.
        bond_gain: A factor, 0 to 10, on how fast liking and trust grow.
        bond_loss: A factor, 0 to 10, on how fast they fall.
        bond_half_life_days: How fast a grudge or a fondness fades.
        acts: Your own feelings for acts: `{"insult": {"feelings": {"amusement": 0.5}}}`. A new act
            also needs a "description", for a model to read.
        comfort_hours: For how many real hours the agent is gentle after the strongest distress,
            and takes no offence. 0 turns that off.
    """

    baseline: Dimensions = Dimensions(_USUAL_VALENCE, 0.32, 0.35, 0.62, 0.72)  # noqa: RUF009
    mood_half_lives: HalfLives = HalfLives(36, 20, 48, 72, 48)
    affect_half_lives: HalfLives = HalfLives(3, 1.5, 4, 8, 5)
    persistence: float = 1.0
    reactivity: float = 1.0
    pace: float = 1.0
    episode_limit: int = 20
    prototypes: tuple[Prototype, ...] = ()
    patience: float = 1.0
    contrast: float = 0.0
    habituation: float = 0.0
    congruence: float = 0.0
    bias: float = 0.0
    aliases: tuple[tuple[str, str], ...] = attrs.field(default=(), converter=_aliases)
    bond_gain: float = 1.0
    bond_loss: float = 1.0
    bond_half_life_days: float = 90.0
    acts: tuple[OwnAct, ...] = attrs.field(default=(), converter=own_acts)
    comfort_hours: float = 6.0

    def __attrs_post_init__(self) -> None:
        checks.instance("baseline", self.baseline, Dimensions)
        checks.instance("mood_half_lives", self.mood_half_lives, HalfLives)
        checks.instance("affect_half_lives", self.affect_half_lives, HalfLives)
        check_number_fields(self, _RANGES)
        limit = checks.count("episode_limit", self.episode_limit, 1, EPISODE_LIMIT)
        set_field(self, "episode_limit", limit)
        prototypes = checks.several("prototypes", self.prototypes, Prototype, PROTOTYPE_LIMIT)
        checks.distinct("the names of prototypes", [prototype.name for prototype in prototypes])
        set_field(self, "prototypes", prototypes)
        for word, meaning in self.aliases:
            if word in self._known:
                raise InvalidInput(f"the alias {checks.shown(word)} is itself a label")
            if meaning not in self._known and canonical(meaning) is None:
                raise InvalidInput(
                    f"the alias {checks.shown(word)} must stand for a known feeling, "
                    f"got {checks.shown(meaning)}"
                )
        for act in self.acts:
            for feeling in act.feelings:
                if label_for(self, feeling.name) not in self._known:
                    raise InvalidInput(
                        f"the act {act.name!r} must give known feelings, "
                        f"got {checks.shown(feeling.name)}"
                    )

    @classmethod
    def from_big_five(
        cls,
        *,
        openness: float = 0.0,
        conscientiousness: float = 0.0,
        extraversion: float = 0.0,
        agreeableness: float = 0.0,
        neuroticism: float = 0.0,
        lifelike: bool = True,
    ) -> "Temperament":
        """Make a temperament from five traits, each in -1..1.

        The traits set the baseline, the reactivity and the half-lives. Unless `lifelike` is False,
        they also set contrast, habituation, congruence, bias and the rates of bonds.
        """
        given = (openness, conscientiousness, extraversion, agreeableness, neuroticism)
        traits = [checks.number(name, x, -1, 1) for name, x in zip(TRAITS, given, strict=True)]

        def effect(weights: tuple[float, ...]) -> float:
            return math.fsum(w * trait for w, trait in zip(weights, traits, strict=True))

        usual, slower = cls(), 2 ** effect(_LINGERING)
        dynamics: dict[str, Any] = {}
        if checks.flag("lifelike", lifelike):
            dynamics = {name: x + effect(weights) for name, (x, weights) in _LIFELIKE.items()}
            days = usual.bond_half_life_days * 2 ** effect(_BOND_LINGERING)
            dynamics["bond_half_life_days"] = days
        return cls(
            baseline=bounded(
                x + effect(row) for x, row in zip(vector(usual.baseline), _SHIFTS, strict=True)
            ),
            mood_half_lives=HalfLives(*(h * slower for h in _hours(usual.mood_half_lives))),
            affect_half_lives=HalfLives(*(h * slower for h in _hours(usual.affect_half_lives))),
            persistence=slower,
            reactivity=1 + effect(_REACTIVITY),
            **dynamics,
        )

    @classmethod
    def preset(cls, name: str, *, lifelike: bool = True) -> "Temperament":
        """Return a ready temperament: "careful", "curious", "resilient", "sensitive" or "warm".

        "professional" is for service: abuse gives concern, never a grudge or a cold manner.
        """
        traits = _PRESETS.get(folded := checks.fold(checks.instance("name", name, str)))
        if traits is None:
            raise InvalidInput(
                f"a preset must be one of {', '.join(_PRESETS)}, got {checks.shown(name)}"
            )
        preset = cls.from_big_five(**dict(zip(TRAITS, traits, strict=True)), lifelike=lifelike)
        if folded != "professional":
            return preset
        return attrs.evolve(
            preset,
            bond_loss=0.0,
            acts={act: {"feelings": {"concern": x}} for act, x in _ABUSE.items()},
            prototypes=tuple(attrs.evolve(PROTOTYPES[name], manner=_COURTEOUS) for name in _COLD),
        )

    def __repr__(self) -> str:
        pairs = ((field, getattr(self, field.name)) for field in attrs.fields(Temperament))
        unusual = (f"{field.name}={value!r}" for field, value in pairs if value != field.default)
        return f"Temperament({', '.join(unusual)})"

    @cached_property
    def _known(self) -> dict[str, Prototype]:
        if not self.prototypes:
            return PROTOTYPES
        return PROTOTYPES | {prototype.name: prototype for prototype in self.prototypes}

    @cached_property
    def _meanings(self) -> dict[str, str]:
        return dict(self.aliases)

    @cached_property
    def _half_lives(self) -> dict[str, float]:
        """In wall-clock hours, for each known label."""
        return {k: p.half_life * self.persistence / self.pace for k, p in self._known.items()}

    @cached_property
    def _targets(self) -> dict[str, Vector]:
        return {label: _target_of(self, label) for label in self._known}

    @cached_property
    def _tones(self) -> dict[str, int]:
        valences = {label: each.dimensions.valence for label, each in self._known.items()}
        return {label: (x > _USUAL_VALENCE) - (x < 0) for label, x in valences.items()}

    @cached_property
    def _axes(self) -> tuple[tuple[float, float, float], ...]:
        """For each dimension: its baseline, and the hourly rates of affect and mood."""
        unit = math.log(2) * self.pace
        hours = _hours(self.affect_half_lives), _hours(self.mood_half_lives)
        columns = zip(vector(self.baseline), *hours, strict=True)
        return tuple((b, unit / affect, unit / mood) for b, affect, mood in columns)


def check_temperament(value: object) -> Temperament:
    if isinstance(value, str):
        raise InvalidInput(
            f"temperament must be a Temperament, got {checks.shown(value)}; "
            "use Temperament.preset(name), or read_character(path)"
        )
    return checks.instance("temperament", value, Temperament)


def _hours(half_lives: HalfLives) -> list[float]:
    return [getattr(half_lives, name) for name in DIMENSIONS]


def prototype_of(temperament: Temperament, label: str) -> Prototype | None:
    """Return the label's prototype, or None for a custom label."""
    return temperament._known.get(label)


def label_for(temperament: Temperament, word: object) -> str:
    """Return the label under which a caller's word is kept."""
    if type(word) is str and word in temperament._known:
        return word
    label = checks.label("a feeling's name", word)
    label = temperament._meanings.get(label, label)
    return label if label in temperament._known else canonical(label) or label


def target_of(temperament: Temperament, label: str) -> Vector:
    """Return the point to which a known label pulls the dimensions."""
    return temperament._targets[label]


def _target_of(temperament: Temperament, label: str) -> Vector:
    place, usual = temperament._known[label].dimensions, PROTOTYPES.get(label)
    if temperament.baseline.valence == _USUAL_VALENCE or not usual or place != usual.dimensions:
        return vector(place)
    return keep_on_its_side(temperament.baseline.valence, vector(place))


def keep_on_its_side(rest: float, place: Vector) -> Vector:
    """Move a built-in feeling's place so that it stays on its own side of the baseline's valence.

    Otherwise concern would cheer a gloomy character, and calm would sadden a warm one.
    """
    valence = place[0]
    if valence < 0:
        valence = max(min(valence, rest - _CLEARANCE), -1.0)
    elif valence > _USUAL_VALENCE:
        above = min(rest + _CLEARANCE, valence + (rest - _USUAL_VALENCE))
        valence = min(max(valence, above), 1.0)
    return (valence, *place[1:])


def tone(temperament: Temperament, label: str) -> int:
    """Return 1 for a pleasant label, -1 for an unpleasant one, and 0 for any other."""
    return temperament._tones.get(label, 0)


def half_life(temperament: Temperament, label: str) -> float:
    """Return the label's half-life in wall-clock hours."""
    return temperament._half_lives.get(label) or USUAL * temperament.persistence / temperament.pace
