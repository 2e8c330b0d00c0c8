"""The local reader: it cuts a message into passages, encodes them, and picks an act."""

import os
import re
import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from affect._util import checks
from affect.core.words.acts import NO_ACT, Act
from affect.errors import AffectError
from affect.language import download

_SEARCHED = 100_000  # characters of a message
_OWN_WORDS = 10_000  # characters that are kept of it, without what was pasted
_PASSAGE, _STRIDE = 56, 40  # tokens
_BUDGET = 400  # tokens that the encoder reads of one message

# Probabilities, chosen on the tuning half of training/held-out. People smile as they ask for
# things, so a joke must be surer than other acts.
_THRESHOLD = 0.6
_THRESHOLDS = {"distress": 0.5, "joke": 0.8}
_DISTRESS_PLAUSIBLE = 0.1

_PASTED = re.compile(
    r"""
      ```.*?(?:```|\Z)                            # a code block
    | <([\w-]++)[^<>\n]*+>[^<]*+</\1>             # an element, as hosts wrap attachments
    | ^[ \t]*+(?:                                 # a line of
          (?:>[>\ \w]|\$\ |\#\ |//|[+-]{3}\ |@@)  # a quotation, a shell, a comment or a diff,
        | \[?\d{4}-\d\d-\d\d | \[?\d\d:\d\d:\d\d  # a log,
        | \[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL)\b | FAIL(?:ED)?:?\ \w++[/.]\w
        | (?:[\w.]*(?:Error|Exception)|error|fatal|panic|warning):
        | Traceback\ \( | File\ " | at\ \w++\.\S  # or a stack trace
      )[^\n]*
    | `[^`\n]*+`                                  # inline code
    | \bhttps?://[!-~]+
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc\u00b4", "'")
    | dict.fromkeys("“”„«»「」", '"')
    | dict.fromkeys([0x200B, 0x200D, 0xFE0F, 0xFEFF, *range(0xD800, 0xE000)], None)
)
_SENTENCE = re.compile(
    r"""
    [^"]{0,8}+                    # a very short sentence joins the next
    (?:"[^"]{0,400}+"|[^\n])*?    # a quotation stays with the words that say whose it is
    (?:[.!?؟।]++\*?(?=\s) | [!?](?=[^\ -~]) | 。 | $)
    """,
    re.MULTILINE | re.VERBOSE,
)


def local_reader(*, folder: str | os.PathLike[str] | None = None) -> Callable[[str], Act | None]:
    """Return a reader that runs on this machine, and reads many languages.

    It needs the extra `hear`. Its model, of 480 MB, is downloaded from the Hugging Face hub on
    first use, or read from a `folder` that `affect fetch` filled, and is loaded once in a process.

    Raises:
        ImportError: The extra is not installed.
        AffectError: The model cannot be fetched or loaded.
    """
    return _load(None if folder is None else Path(folder).expanduser().resolve())


class _LocalReader:
    def __init__(self, folder: Path | None) -> None:
        try:
            from affect.language.encoder import Encoder

            source = folder or download.fetch_on_first_use()
        except ImportError as error:
            raise ImportError(f"{error}. {download.ALTERNATIVE}", name=error.name) from error
        try:
            self._encoder = Encoder(source)
        except Exception as error:  # the error of safetensors has no narrower base
            raise AffectError(
                f"cannot load the model in {source}: {error}. {download.advice(folder)}"
            ) from error
        self._folder = folder

    def __call__(self, text: str) -> Act | None:
        return decide(self.read(checks.instance("text", text, str)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (self._folder,)  # a copy or a pickle shares the loaded model

    def read(self, text: str) -> list[dict[str, float]]:
        """Return each act's probability in each passage, or in the likeliest of very many."""
        found = passages(own_words(text), self._encoder.vocabulary.ids)
        if sum(len(each) + 2 for each in found) > _BUDGET:
            found.sort(key=self._encoder.promise, reverse=True)
            totals = accumulate(len(each) + 2 for each in found)
            found = found[: sum(total <= _BUDGET for total in totals)]
        return self._encoder(found) if found else []


@cache
def _load(folder: Path | None) -> _LocalReader:
    return _LocalReader(folder)


def shorten(text: str, limit: int) -> str:
    """Keep the start and the end of a long text: people put their own words around a paste."""
    return text if len(text) <= limit else f"{text[: limit // 2]}\n...\n{text[-limit // 2 :]}"


def own_words(text: str) -> str:
    """Return a message in lower case, without code and logs."""
    text = _PASTED.sub(" ", shorten(text, _SEARCHED).translate(_PLAIN))
    text = unicodedata.normalize("NFKC", shorten(text, _OWN_WORDS)).lower()
    return shorten(re.sub(r"(.)\1{3,}", r"\1\1\1", text), _OWN_WORDS)  # NFKC can lengthen a text


def passages(words: str, tokenize: Callable[[str], list[int]]) -> list[tuple[int, ...]]:
    """Return a short text whole, and a longer one as sentences, a long sentence in windows."""
    sentences = [tokenize(each) for each in _SENTENCE.findall(words)]
    if sum(map(len, sentences)) <= _PASSAGE:
        sentences = [tokenize(words)]
    windows = (
        tuple(ids[start : start + _PASSAGE])
        for ids in sentences
        for start in range(0, max(1, len(ids) - _PASSAGE + _STRIDE), _STRIDE)
    )
    return list(dict.fromkeys(filter(None, windows)))


def decide(readings: list[dict[str, float]]) -> Act | None:
    """Choose the act. Distress anywhere wins, and where it is plausible no other act is heard."""
    odds = [(p, name) for each in readings for name, p in each.items() if name != NO_ACT]
    distress = max((p for p, name in odds if name == "distress"), default=0)
    is_plausible = distress >= _DISTRESS_PLAUSIBLE
    p, name = (distress, "distress") if is_plausible else max(odds, default=(0, NO_ACT))
    if p < _THRESHOLDS.get(name, _THRESHOLD):
        return None
    return Act(name, round(0.4 + 0.5 * p, 2))  # a less certain reading is a weaker one
