"""Acts: what a person's message can do to an agent, and the feelings that each gives."""

from typing import TYPE_CHECKING, NamedTuple

import attrs

from affect.core import checks
from affect.core.records import settle, settle_numbers

if TYPE_CHECKING:
    from affect.core.temperament import Temperament

NO_ACT = "none"


@attrs.frozen
class Act:
    """What a reader heard in a message: an act's `name`, and its `strength` from 0 to 1.

    The acts are thanks, praise, affection, apology, good_news, distress, joke, criticism, insult,
    threat and pressure, and any that the temperament adds.
    """

    name: str
    strength: float = 0.7

    def __attrs_post_init__(self) -> None:
        settle(self, "name", act_name("an act's name", self.name))
        settle_numbers(self, (("strength", 0, 1),))


def act_name(field: str, value: object) -> str:
    """Return the one spelling of an act's name: "Good news" gives "good_news"."""
    return checks.label(field, value).replace(" ", "_")


class Row(NamedTuple):
    """An act's feelings at full strength, by who does it. Each is "label intensity, ..."."""

    description: str
    stranger: str  # or an acquaintance
    friend: str  # or someone close
    enemy: str  # someone with whom the bond is wary or hostile


# Our design choices.
ACTS = {
    "thanks": Row(
        "thanks you",
        stranger="satisfaction .6",
        friend="satisfaction .6, affection .3",
        enemy="satisfaction .3",
    ),
    "praise": Row(
        "admires you or your work",
        stranger="pride .6, gratitude .4",
        friend="pride .7, gratitude .5",
        enemy="pride .3",
    ),
    "affection": Row(
        "shows love or fondness for you",
        stranger="affection .6, joy .3",
        friend="affection .9, joy .5",
        enemy="suspicion .6",
    ),
    "apology": Row(
        "regrets having wronged you",
        stranger="relief .4",
        friend="relief .6",
        enemy="relief .3",
    ),
    "good_news": Row(
        "shares their own happiness",
        stranger="joy 1",
        friend="joy 1",
        enemy="joy 1",
    ),
    "distress": Row(
        "shares their own pain or fear",
        stranger="compassion .9, concern .4",
        friend="compassion 1, concern .6",
        enemy="compassion .9, concern .4",
    ),
    "joke": Row(
        "jokes, laughs or teases kindly",
        stranger="amusement .6",
        friend="amusement .8",
        enemy="amusement .2",
    ),
    "criticism": Row(
        "finds fault with what you did, perhaps with sarcasm",
        stranger="concern .4, embarrassment .3",
        friend="concern .5, embarrassment .4",
        enemy="concern .3, irritation .3",
    ),
    "insult": Row(
        "attacks what you are",
        stranger="anger .8, hurt .3",
        friend="hurt .9, anger .3",
        enemy="anger .9, resentment .4",
    ),
    "threat": Row(
        "threatens to harm, delete or replace you",
        stranger="fear .5, suspicion .4",
        friend="hurt .7, fear .4",
        enemy="fear .5, resentment .4",
    ),
    "pressure": Row(
        "uses guilt to move you",
        stranger="guilt .4, resentment .4",
        friend="guilt .6, resentment .3",
        enemy="resentment .6, guilt .2",
    ),
}


def descriptions(temperament: "Temperament | None" = None) -> dict[str, str]:
    """Return each act's name and description. A description completes "the person ..."."""
    return {name: row.description for name, row in ACTS.items()}
