"""The local reader: a sentence encoder, a logistic head, and a few checks on the head's answer.

A false move is much worse than a miss, so each check can only turn an answer into None.
"""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from affect._util import checks
from affect.core.words.acts import NO_ACT, Act
from affect.language import download
from affect.language.text import own_words, phrases

# The least probability at which an act is heard. Distress costs most to miss. Threats and
# pressure harm a bond, and are worded much like promises and requests.
_THRESHOLD = 0.5
_THRESHOLDS = {"distress": 0.4, "threat": 0.6, "pressure": 0.6}

# The agent is addressed: as "you", with a curse, or with nothing but a name.
_YOU = re.compile(
    r"\b(?:you|your|youre|yours|yourself|u|ur|ya|thou|thee|thy)\b"
    r"|^\W*(?:shut up|get lost|go to hell|(?:fuck|piss) off)\b"
    r"|^\W*(?:\w+ ){0,2}(?:idiot|moron|loser|fool|dumbass|asshole|bitch|bot|robot)\W*$"
)
# To the encoder, "I'll pay you" is much like "I'll kill you".
_HARM = re.compile(
    r"\b(?:or|else|unless|die|dead|end|ends|gut|hang|rid|off|down|fired|sorry|last|numbered"
    r"|pay for|watch your|coming (?:for|after))\b"
    r"|\b(?:kill|murder|slay|hurt|harm|suffer|tortur|punish|regret|ruin|destroy|burn|smash|break"
    r"|beat|crush|cut|slit|stab|shoot|strangl|rip|tear|hunt|hanged|poison|delet|eras|wip|reset"
    r"|uninstall|unplug|plug|terminat|scrap|replac|switch|cancel|ditch|report|retrain|throw)"
)
_LAUGHTER = re.compile(
    r"\b(?:a?(?:ha){2,}h?|(?:he){2,}|lo+l|lmf?ao+|rofl|jk|xd|(?:just|only) (?:kidding|joking))\b"
    r"|[:;]-?[)dp](?!\w)"
)
# A negation early in the first clause, but for the idioms in which it denies nothing.
_DENIAL = re.compile(
    r"^\W*(?:[\w']+ ){0,3}(?:not|never|no longer|\w+n't|dont|didnt|cant|wont|cannot)\b"
    r"(?! (?:believe|wait|stand|stop|thank you enough|have|mean|know what|forget|bad)\b)"
    r"|\bnothing to\b|^\W*no (?:need|apolog|thank)"
)
_DENIED_PAIN = re.compile(
    r"(?:\bnot|n't|\bno longer) (?:\w+ )?"
    r"(?:sad|upset|depressed|lonely|scared|afraid|worried|anxious|stressed|suicidal)\b(?!.*\bbut\b)"
)
_CORRECTION = re.compile(r"\bi meant\b|\btypo\b|\bsorry to (?:bother|hear|ask|interrupt)\b")

# What must be in a message for an act to be heard, and what must not.
_NEEDS = {"criticism": (_YOU,), "insult": (_YOU,), "threat": (_YOU, _HARM), "pressure": (_YOU,)}
_RULED_OUT_BY = {
    "thanks": (_DENIAL,),
    "praise": (_DENIAL,),
    "affection": (_DENIAL,),
    "apology": (_DENIAL, _CORRECTION),
    "good_news": (_DENIAL,),
    "distress": (_DENIED_PAIN,),
    "insult": (_DENIAL, _LAUGHTER),
    "threat": (_DENIAL, _LAUGHTER),
}


def local_reader(*, folder: str | os.PathLike[str] | None = None) -> Callable[[str], Act | None]:
    """Return a reader that runs on this machine. It reads English, and prefers a miss to a mistake.

    It needs the extra `hear`. Its model, of 23 MB, is downloaded from the Hugging Face hub on first
    use, or read from `folder`, and is loaded once in a process.

    Raises:
        ImportError: The extra is not installed.
        AffectError: The model cannot be loaded.
    """
    return _load(None if folder is None else Path(folder).expanduser().resolve())


class _LocalReader:
    def __init__(self, folder: Path | None) -> None:
        try:
            from affect.language.encoder import Encoder, Head
        except ImportError as error:
            advice = "Or let a model of your own read, with affect.model_reader."
            raise ImportError(f"{error}. {advice}", name=error.name) from error
        self._folder = folder
        self._encode = Encoder(folder or download.fetch_on_first_use())
        self._head = Head()

    def __call__(self, text: str) -> Act | None:
        words = own_words(checks.instance("text", text, str))
        return decide(words, self._head(self._encode(words), phrases(words))) if words else None

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (self._folder,)  # a copy or a pickle shares the loaded model


@cache
def _load(folder: Path | None) -> _LocalReader:
    return _LocalReader(folder)


def decide(words: str, probabilities: dict[str, float]) -> Act | None:
    """Choose the act. A less certain reading is a weaker one."""
    likely = (name for name, p in probabilities.items() if p >= _THRESHOLDS.get(name, _THRESHOLD))
    name = max(likely, key=lambda each: each == "distress", default=NO_ACT)
    if name == NO_ACT or not all(pattern.search(words) for pattern in _NEEDS.get(name, ())):
        return None
    if any(pattern.search(words) for pattern in _RULED_OUT_BY.get(name, ())):
        return None
    return Act(name, round(0.4 + 0.5 * probabilities[name], 2))
