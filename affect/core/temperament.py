"""The stable layer: where an agent rests, how far events move it, and how fast it comes back."""

import math
from functools import cached_property

import attrs

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.records import DIMENSIONS, Dimensions, bounded, settle, settle_numbers, vector
from affect.core.vocabulary import LABELS, PROTOTYPES, USUAL, Prototype

EPISODE_LIMIT = 100
PROTOTYPE_LIMIT = 100

_TRAITS = ("openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism")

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

_PRESETS = {
    #               O     C     E     A     N
    "careful":   (-0.2,  0.8, -0.3,  0.0,  0.2),
    "curious":   ( 0.9,  0.0,  0.2,  0.0,  0.0),
    "resilient": ( 0.0,  0.4,  0.1,  0.0, -0.7),
    "sensitive": ( 0.2,  0.0, -0.2,  0.1,  0.7),
    "warm":      ( 0.0,  0.0,  0.2,  0.5, -0.2),
}
# fmt: on

_HALF_LIFE_RANGES = tuple((name, 0.001, 1e6) for name in DIMENSIONS)


@attrs.frozen
class HalfLives:
    """For each dimension, the hours in which half of a displacement fades."""

    valence: float
    arousal: float
    agency: float
    warmth: float
    curiosity: float

    def __attrs_post_init__(self) -> None:
        settle_numbers(self, _HALF_LIFE_RANGES)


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
        episode_limit: How many episodes of each kind are kept, at most 100.
        prototypes: Feelings of your own. They win over built-in words of the same spelling.
    """

    baseline: Dimensions = Dimensions(0.16, 0.32, 0.35, 0.62, 0.72)  # noqa: RUF009
    mood_half_lives: HalfLives = HalfLives(36, 20, 48, 72, 48)
    affect_half_lives: HalfLives = HalfLives(3, 1.5, 4, 8, 5)
    persistence: float = 1.0
    reactivity: float = 1.0
    pace: float = 1.0
    episode_limit: int = 20
    prototypes: tuple[Prototype, ...] = ()

    def __attrs_post_init__(self) -> None:
        checks.instance("baseline", self.baseline, Dimensions)
        checks.instance("mood_half_lives", self.mood_half_lives, HalfLives)
        checks.instance("affect_half_lives", self.affect_half_lives, HalfLives)
        settle_numbers(
            self, (("persistence", 0.01, 100), ("reactivity", 0, 2), ("pace", 1e-3, 1e6))
        )
        limit = checks.count("episode_limit", self.episode_limit, 1, EPISODE_LIMIT)
        settle(self, "episode_limit", limit)
        prototypes = checks.several("prototypes", self.prototypes, Prototype, PROTOTYPE_LIMIT)
        checks.distinct("the names of prototypes", [prototype.name for prototype in prototypes])
        settle(self, "prototypes", prototypes)

    @classmethod
    def from_big_five(
        cls,
        *,
        openness: float = 0.0,
        conscientiousness: float = 0.0,
        extraversion: float = 0.0,
        agreeableness: float = 0.0,
        neuroticism: float = 0.0,
    ) -> "Temperament":
        """A temperament from five traits in -1..1. All zero gives the default."""
        given = (openness, conscientiousness, extraversion, agreeableness, neuroticism)
        traits = [checks.number(name, x, -1, 1) for name, x in zip(_TRAITS, given, strict=True)]

        def effect(weights: tuple[float, ...]) -> float:
            return math.fsum(w * trait for w, trait in zip(weights, traits, strict=True))

        usual, slower = cls(), 2 ** effect(_LINGERING)
        return cls(
            baseline=bounded(
                x + effect(row) for x, row in zip(vector(usual.baseline), _SHIFTS, strict=True)
            ),
            mood_half_lives=HalfLives(*(h * slower for h in _hours(usual.mood_half_lives))),
            affect_half_lives=HalfLives(*(h * slower for h in _hours(usual.affect_half_lives))),
            persistence=slower,
            reactivity=1 + effect(_REACTIVITY),
        )

    @classmethod
    def preset(cls, name: str) -> "Temperament":
        """A ready temperament: "careful", "curious", "resilient", "sensitive" or "warm"."""
        traits = _PRESETS.get(checks.fold(checks.instance("name", name, str)))
        if traits is None:
            raise InvalidInput(
                f"a preset must be one of {', '.join(_PRESETS)}, got {checks.shown(name)}"
            )
        return cls.from_big_five(**dict(zip(_TRAITS, traits, strict=True)))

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
    def _axes(self) -> tuple[tuple[int, float, float, float], ...]:
        """For each dimension: its index, its baseline, and the hourly rates of affect and mood."""
        unit = math.log(2) * self.pace
        hours = _hours(self.affect_half_lives), _hours(self.mood_half_lives)
        columns = enumerate(zip(vector(self.baseline), *hours, strict=True))
        return tuple((axis, b, unit / affect, unit / mood) for axis, (b, affect, mood) in columns)


def _hours(half_lives: HalfLives) -> list[float]:
    return [getattr(half_lives, name) for name in DIMENSIONS]


def prototype_of(temperament: Temperament, label: str) -> Prototype | None:
    """None for a custom label."""
    return temperament._known.get(label)


def label_for(temperament: Temperament, word: object) -> str:
    """The label under which a caller's word is kept."""
    if type(word) is str and word in temperament._known:
        return word
    label = checks.label("a feeling's name", word)
    return label if label in temperament._known else LABELS.get(label, label)


def half_life(temperament: Temperament, label: str) -> float:
    """In hours of the clock."""
    prototype = temperament._known.get(label)
    hours = USUAL if prototype is None else prototype.half_life
    return hours * temperament.persistence / temperament.pace
