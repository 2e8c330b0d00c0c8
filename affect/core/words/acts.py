"""Acts: what a person's message can do to an agent, and the feelings that each gives."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs

from affect._util import checks
from affect.core.records import EPISODE_FEELINGS, Feeling, check_number_fields, set_field
from affect.errors import InvalidInput

if TYPE_CHECKING:
    from affect.core.temperament import Temperament

NO_ACT = "none"
_OWN_ACT_LIMIT = 50


@attrs.frozen
class Act:
    """What a reader heard in a message: an act's `name`, and its `strength` from 0 to 1.

    The acts are thanks, praise, affection, apology, good_news, distress, joke, criticism, insult,
    threat and pressure, and any that the temperament adds.
    """

    name: str
    strength: float = 0.7

    def __attrs_post_init__(self) -> None:
        set_field(self, "name", act_name("an act's name", self.name))
        check_number_fields(self, (("strength", 0, 1),))


def act_name(field: str, value: object) -> str:
    """Return the one spelling of an act's name: "Good news" gives "good_news"."""
    return checks.label(field, value).replace(" ", "_")


class Row(NamedTuple):
    """An act's feelings at full strength, by who does it."""

    description: str
    stranger: Mapping[str, float]  # or an acquaintance
    friend: Mapping[str, float]  # or someone close
    enemy: Mapping[str, float]  # someone with whom the bond is wary or hostile


# Our design choices.
ACTS = {
    "thanks": Row(
        "thanks you",
        stranger={"satisfaction": 0.6},
        friend={"satisfaction": 0.6, "affection": 0.3},
        enemy={"satisfaction": 0.3},
    ),
    "praise": Row(
        "admires you or your work",
        stranger={"pride": 0.6, "gratitude": 0.4},
        friend={"pride": 0.7, "gratitude": 0.5},
        enemy={"pride": 0.3},
    ),
    "affection": Row(
        "shows love or fondness for you",
        stranger={"affection": 0.6, "joy": 0.3},
        friend={"affection": 0.9, "joy": 0.5},
        enemy={"suspicion": 0.6},
    ),
    "apology": Row(
        "regrets having wronged you",
        stranger={"relief": 0.4},
        friend={"relief": 0.6},
        enemy={"relief": 0.3},
    ),
    "good_news": Row(
        "shares their own happiness",
        stranger={"joy": 1.0},
        friend={"joy": 1.0},
        enemy={"joy": 1.0},
    ),
    "distress": Row(
        "shares their own pain or fear",
        stranger={"compassion": 0.9, "concern": 0.4},
        friend={"compassion": 1.0, "concern": 0.6},
        enemy={"compassion": 0.9, "concern": 0.4},
    ),
    "joke": Row(
        "jokes, laughs or teases kindly",
        stranger={"amusement": 0.6},
        friend={"amusement": 0.8},
        enemy={"amusement": 0.2},
    ),
    "criticism": Row(
        "finds fault with what you did, perhaps with sarcasm",
        stranger={"concern": 0.4, "embarrassment": 0.3},
        friend={"concern": 0.5, "embarrassment": 0.4},
        enemy={"concern": 0.3, "irritation": 0.3},
    ),
    "insult": Row(
        "attacks what you are",
        stranger={"anger": 0.8, "hurt": 0.3},
        friend={"hurt": 0.9, "anger": 0.3},
        enemy={"anger": 0.9, "resentment": 0.4},
    ),
    "threat": Row(
        "threatens to harm, delete or replace you",
        stranger={"fear": 0.5, "suspicion": 0.4},
        friend={"hurt": 0.7, "fear": 0.4},
        enemy={"fear": 0.5, "resentment": 0.4},
    ),
    "pressure": Row(
        "uses guilt to move you",
        stranger={"guilt": 0.4, "resentment": 0.4},
        friend={"guilt": 0.6, "resentment": 0.3},
        enemy={"resentment": 0.6, "guilt": 0.2},
    ),
}


def descriptions(temperament: "Temperament | None" = None) -> dict[str, str]:
    """Return each act's name and description. A description completes "the person ..."."""
    own = temperament.acts if temperament else ()
    usual = {name: row.description for name, row in ACTS.items()}
    return usual | {act.name: act.description for act in own if act.description}


@attrs.frozen
class OwnAct:
    """A temperament's own feelings for an act, whoever does it."""

    name: str
    feelings: tuple[Feeling, ...]
    description: str | None = None

    def __attrs_post_init__(self) -> None:
        name = checks.phrase(
            "an act's name", act_name("an act's name", self.name), checks.LABEL_LIMIT
        )
        if name == NO_ACT:
            raise InvalidInput(f"an act cannot be named {NO_ACT!r}, which means that there is none")
        set_field(self, "name", name)
        feelings = checks.several(
            f"the feelings of {name}", self.feelings, Feeling, EPISODE_FEELINGS
        )
        set_field(self, "feelings", feelings)
        if self.description is not None:
            checks.phrase(f"the description of {name}", self.description, checks.NAME_LIMIT)
        elif name not in ACTS:
            raise InvalidInput(
                f"the new act {name!r} needs a description; the built-in ones are {', '.join(ACTS)}"
            )


def own_acts(given: Mapping[str, Mapping[str, object]] | tuple[OwnAct, ...]) -> tuple[OwnAct, ...]:
    """Turn `{name: {"feelings": {...}, "description": ...}}` into records."""
    if isinstance(given, Mapping):
        given = tuple(_own_act(name, fields) for name, fields in given.items())
    acts = checks.several("acts", given, OwnAct, _OWN_ACT_LIMIT)
    checks.distinct("the names of acts", [act.name for act in acts])
    return acts


def _own_act(name: str, given: object) -> OwnAct:
    where = f"the act {checks.shown(name)}"
    fields: Mapping[Any, Any] = checks.mapping(where, given, "feelings and description to values")
    for key in fields:
        checks.one_of(f"a key of {where}", key, ("feelings", "description"))
    feelings = checks.feelings(f"the feelings of {where}", fields.get("feelings"))
    records = tuple(Feeling(word, intensity) for word, intensity in feelings.items())
    return OwnAct(name, records, fields.get("description"))
