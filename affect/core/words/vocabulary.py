"""The feelings that the model knows: where each lies, how long it lasts, what it inclines to."""

from functools import cache, lru_cache

import attrs

from affect._util import checks
from affect.core.migrations import pickles_as_data
from affect.core.records import Dimensions, check_number_fields, set_field
from affect.core.words.aliases import ALIASES

SHORT, USUAL, LONG = 2.5, 7.0, 24.0  # half-lives in hours: design choices, not human data

_SHORTEST_SLIP = 4  # letters; nearly any shorter word is one slip from a known one

# name, valence, arousal, agency, warmth, curiosity, half-life, tendencies
# fmt: off

# Coordinates and half-lives from Letta's emotions mod, as are most of the tendencies.
_INHERITED = (
    ("neutrality",      0.00,  0.22,  0.10,  0.50,  0.35, USUAL, ""),
    ("calm",            0.28,  0.10,  0.38,  0.58,  0.35, USUAL, "consolidate"),
    ("contentment",     0.58,  0.24,  0.50,  0.68,  0.40, USUAL, "consolidate"),
    ("satisfaction",    0.65,  0.30,  0.72,  0.62,  0.38, USUAL, "consolidate"),
    ("curiosity",       0.25,  0.50,  0.32,  0.56,  0.92, USUAL, "explore"),
    ("interest",        0.35,  0.45,  0.40,  0.56,  0.86, USUAL, "explore"),
    ("amusement",       0.75,  0.65,  0.48,  0.72,  0.62, SHORT, "keep_it_light"),
    ("awe",             0.56,  0.74,  0.08,  0.60,  0.95, USUAL, "explore"),
    ("joy",             0.86,  0.70,  0.58,  0.82,  0.55, USUAL, "communicate_then_verify"),
    ("gratitude",       0.72,  0.34,  0.36,  0.96,  0.45, LONG,  "acknowledge"),
    ("affection",       0.65,  0.42,  0.36,  1.00,  0.48, LONG,  "cooperate_candidly"),
    ("tenderness",      0.62,  0.24,  0.25,  1.00,  0.38, LONG,  "cooperate_candidly"),
    ("trust",           0.52,  0.20,  0.58,  0.92,  0.40, LONG,  "cooperate_candidly"),
    ("excitement",      0.82,  0.92,  0.68,  0.76,  0.82, SHORT, "explore verify"),
    ("enthusiasm",      0.74,  0.80,  0.66,  0.72,  0.80, USUAL, "persist explore"),
    ("pride",           0.72,  0.56,  0.95,  0.62,  0.46, USUAL, "communicate_then_verify"),
    ("relief",          0.62,  0.16,  0.58,  0.60,  0.36, SHORT, "consolidate"),
    ("hope",            0.50,  0.46,  0.42,  0.65,  0.70, USUAL, "persist"),
    ("determination",   0.30,  0.66,  0.94,  0.50,  0.58, USUAL, "persist"),
    ("courage",         0.28,  0.72,  0.86,  0.56,  0.52, USUAL, "proceed_carefully"),
    ("concern",        -0.30,  0.58,  0.15,  0.68,  0.55, USUAL, "verify"),
    ("anxiety",        -0.48,  0.84, -0.62,  0.40,  0.58, USUAL, "verify seek_clarity"),
    ("fear",           -0.78,  0.96, -0.82,  0.28,  0.50, USUAL, "pause seek_safety"),
    ("irritation",     -0.38,  0.62,  0.32,  0.40,  0.30, SHORT, "pause"),
    ("frustration",    -0.58,  0.76,  0.02,  0.36,  0.34, USUAL, "pause regulate"),
    ("anger",          -0.78,  0.90,  0.68,  0.16,  0.20, USUAL, "pause regulate"),
    ("sadness",        -0.72,  0.20, -0.52,  0.46,  0.20, USUAL, "seek_connection"),
    ("grief",          -0.92,  0.42, -0.72,  0.42,  0.14, LONG,  "seek_connection rest"),
    ("hurt",           -0.70,  0.46, -0.48,  0.16,  0.24, USUAL, "seek_clarification seek_connection"),  # noqa: E501
    ("embarrassment",  -0.50,  0.62, -0.46,  0.40,  0.25, SHORT, "correct_transparently"),
    ("shame",          -0.78,  0.50, -0.82,  0.14,  0.16, USUAL, "seek_repair"),
    ("guilt",          -0.66,  0.52, -0.34,  0.70,  0.34, USUAL, "seek_repair"),
    ("disappointment", -0.62,  0.34, -0.32,  0.50,  0.30, USUAL, "reassess"),
    ("loneliness",     -0.72,  0.24, -0.50,  0.04,  0.24, USUAL, "seek_connection"),
    ("disgust",        -0.82,  0.62,  0.42,  0.04,  0.10, USUAL, "pause reassess"),
    ("resentment",     -0.66,  0.56,  0.42,  0.10,  0.20, LONG,  "pause seek_clarification"),
    ("envy",           -0.50,  0.56, -0.10,  0.26,  0.46, USUAL, "reassess"),
    ("jealousy",       -0.56,  0.72, -0.24,  0.20,  0.46, USUAL, "pause seek_clarification"),
    ("boredom",        -0.26,  0.08, -0.08,  0.36,  0.04, USUAL, "seek_novelty"),
    ("confusion",      -0.16,  0.56, -0.42,  0.50,  0.78, USUAL, "seek_clarity"),
    ("overwhelm",      -0.68,  0.96, -0.86,  0.40,  0.42, USUAL, "pause reduce_scope"),
    ("helplessness",   -0.78,  0.40, -1.00,  0.40,  0.20, USUAL, "reduce_scope ask_for_help"),
    ("numbness",       -0.36,  0.02, -0.42,  0.26,  0.04, USUAL, "rest inspect"),
)

# Model-labelled: placed among the rows above by a language model, not rated by people.
_ADDED = (
    ("surprise",        0.15,  0.85, -0.05,  0.55,  0.88, SHORT, "inspect verify"),
    ("admiration",      0.68,  0.48,  0.20,  0.85,  0.72, USUAL, "acknowledge"),
    ("compassion",      0.15,  0.38,  0.30,  0.98,  0.52, USUAL, "cooperate_candidly"),
    ("regret",         -0.55,  0.36, -0.25,  0.56,  0.36, USUAL, "seek_repair reassess"),
    ("contempt",       -0.58,  0.45,  0.62,  0.05,  0.12, USUAL, "pause reassess"),
    ("hate",           -0.88,  0.80,  0.50,  0.02,  0.10, LONG,  "pause regulate"),
    ("anticipation",    0.42,  0.66,  0.40,  0.62,  0.85, USUAL, "prepare"),
    ("confidence",      0.55,  0.42,  0.88,  0.62,  0.56, USUAL, "persist verify"),
    ("doubt",          -0.22,  0.44, -0.20,  0.50,  0.64, USUAL, "verify seek_clarity"),
    ("fatigue",        -0.32,  0.08, -0.30,  0.46,  0.20, USUAL, "rest reduce_scope"),
    ("caution",        -0.06,  0.48,  0.28,  0.54,  0.60, USUAL, "proceed_carefully verify"),
    ("suspicion",      -0.36,  0.56,  0.18,  0.22,  0.68, USUAL, "verify"),
    ("focus",           0.26,  0.52,  0.70,  0.52,  0.70, SHORT, "persist"),
    ("insight",         0.55,  0.60,  0.65,  0.60,  0.84, SHORT, "verify consolidate"),
    ("desire",          0.34,  0.66,  0.20,  0.66,  0.72, USUAL, "persist"),
    ("approval",        0.55,  0.34,  0.52,  0.78,  0.48, USUAL, "acknowledge"),
    ("disapproval",    -0.45,  0.46,  0.40,  0.30,  0.30, USUAL, "seek_clarification"),
    ("impatience",     -0.30,  0.70,  0.28,  0.40,  0.40, SHORT, "pause"),
    ("distress",       -0.70,  0.74, -0.50,  0.42,  0.32, USUAL, "pause ask_for_help"),
    ("discouragement", -0.52,  0.24, -0.48,  0.48,  0.26, USUAL, "reassess reduce_scope"),
    ("nostalgia",       0.14,  0.24,  0.02,  0.78,  0.42, USUAL, "consolidate"),
    ("humility",        0.20,  0.24,  0.02,  0.74,  0.64, USUAL, "verify acknowledge"),
    ("gloating",        0.42,  0.52,  0.66,  0.14,  0.30, SHORT, "pause reassess"),
    ("ambivalence",    -0.08,  0.44, -0.12,  0.54,  0.58, USUAL, "seek_clarity"),
)

# fmt: on

TENDENCIES = (
    *dict.fromkeys(name for row in _INHERITED + _ADDED for name in row[-1].split()),
    "set_boundary",
)


@pickles_as_data
@attrs.frozen
class Prototype:
    """A feeling of your own, for `Temperament(prototypes=...)`. Its texts may appear in prompts.

    Attributes:
        name: Its label. A built-in label's name replaces that one.
        dimensions: Where it lies.
        half_life: In hours.
        tendencies: Up to four of those that built-in feelings have.
        liking: From -1 to 1: what it does to the liking for the person whom it is toward.
        trust: The same for trust. Both default to the built-in label's weights, or else to 0.
        word: For the character block. It completes "you feel ...", as "hospitable" does.
        manner: For the character block. It completes "your words are ...".
    """

    name: str
    dimensions: Dimensions
    half_life: float = attrs.field(default=USUAL, kw_only=True)
    tendencies: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    liking: float | None = attrs.field(default=None, kw_only=True)
    trust: float | None = attrs.field(default=None, kw_only=True)
    word: str | None = attrs.field(default=None, kw_only=True)
    manner: str | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        name = checks.label("a prototype's name", self.name)
        set_field(self, "name", checks.phrase("a prototype's name", name, checks.LABEL_LIMIT))
        checks.instance("dimensions", self.dimensions, Dimensions)
        check_number_fields(self, (("half_life", 0.001, 1e6),))
        check_number_fields(self, (("liking", -1, 1), ("trust", -1, 1)), optional=True)
        set_field(self, "tendencies", checks.several("tendencies", self.tendencies, str, 4))
        checks.distinct("tendencies", list(self.tendencies))
        for tendency in self.tendencies:
            checks.one_of("a tendency", tendency, TENDENCIES)
        for field, limit in (("word", checks.LABEL_LIMIT), ("manner", checks.NAME_LIMIT)):
            if (value := getattr(self, field)) is not None:
                set_field(self, field, checks.phrase(field, value, limit))


PROTOTYPES = {
    row[0]: Prototype(
        row[0], Dimensions(*row[1:6]), half_life=row[6], tendencies=tuple(row[7].split())
    )
    for row in _INHERITED + _ADDED
}

# A displacement can show that an agent is low, but not that it envies someone.
_NEED_AN_OBJECT = {
    *("affection", "disgust", "embarrassment", "envy", "gratitude", "grief", "guilt"),
    *("hurt", "jealousy", "resentment", "shame", "tenderness", "trust"),
}
DERIVABLE = tuple(row[0] for row in _INHERITED if row[0] not in _NEED_AN_OBJECT)

# Derived only while an episode records them, so that failures alone never read as one of these.
ALARMING = frozenset({"anxiety", "fear", "helplessness", "overwhelm"})

LABELS = {
    word.replace("-", " "): name for name in PROTOTYPES for word in (name, *ALIASES[name].split())
}


def canonical(word: str) -> str | None:
    """Return the built-in label that `word` stands for, or None: "Worried" gives "concern".

    It knows English, and the common words of Chinese, Japanese and Spanish.
    """
    word = checks.fold_label(checks.instance("word", word, str))
    return LABELS.get(word) or _translated().get(word)


@lru_cache(maxsize=1024)
def misspelt(word: str) -> str | None:
    """Return a built-in word that is one slip of the finger from this one, if there is one."""
    if len(word) < _SHORTEST_SLIP:
        return None
    known = [each for each in checks.slips(word) if each in LABELS]
    return min(known, key=lambda each: each not in PROTOTYPES, default=None)


@cache
def _translated() -> dict[str, str]:
    from affect.core.words.translations import CHINESE, JAPANESE, SPANISH  # most programs never ask

    labels = {
        checks.fold_label(word): name
        for language in (CHINESE, JAPANESE, SPANISH)
        for name, words in language.items()
        for word in words.split()
    }
    unaccented = str.maketrans("áéíóúüñ", "aeiouun")
    return {word.translate(unaccented): name for word, name in labels.items()} | labels
