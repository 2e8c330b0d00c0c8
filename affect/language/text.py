"""Cutting a message down to what its writer says in their own voice."""

import re
import unicodedata
from itertools import pairwise

_SEARCHED = 4000  # characters of a message
_KEPT = 180  # characters of its own words, which the encoder reads in 10 ms
_PHRASE_SCALE = 0.7  # beside the encoder's vector, whose length is 1

_PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc\u00b4", "'")
    | dict.fromkeys("“”„«»", '"')
    | dict.fromkeys("\u2013\u2014", " - ")
    | dict.fromkeys("😂🤣😆😹😜😝😉", " haha ")
)

_PASTED = re.compile(
    r"""
      ```.*?(?:```|\Z)                            # a code block
    | <([\w-]++)[^<>\n]*>[^<]*</\1>               # an element, as hosts wrap attachments
    | ^[ \t]*(?:                                  # a line of
          (?:>|\$\ |\#\ |//|[+-]{3}\ |@@)         # a quotation, a shell, a comment or a diff,
        | \[?\d{4}-\d\d-\d\d | \[?\d\d:\d\d:\d\d  # a log,
        | \[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL|FAIL|FAILED)\b
        | (?:[\w.]*(?:Error|Exception)|error|fatal|panic|warning):
        | Traceback\ \( | File\ " | at\ \S+\ ?\(  # or a stack trace
      )[^\n]*
    | `[^`\n]*`                                   # inline code
    | "[^"]*"                                     # a quoted span
    | (?<!\w)'(?=\w)(?:[^'\n]|'(?=\w)){1,200}'    # the same in single quotes
    | \bhttps?://\S+
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)


def shorten(text: str, limit: int) -> str:
    """Keep the start and the end of a long text: people put their own words around a paste."""
    return text if len(text) <= limit else f"{text[: limit // 2]}\n...\n{text[-limit // 2 :]}"


def own_words(text: str) -> str:
    """Return a message in lower-case ASCII, without code, quotations and log lines.

    The result is empty if no words are left, or if most are not in the Latin script.
    """
    text = unicodedata.normalize("NFKD", shorten(text, _SEARCHED).translate(_PLAIN))
    text = _PASTED.sub(" ", shorten(text, _SEARCHED))  # normalizing can make a text longer
    latin = text.encode("ascii", "ignore").decode()
    if 2 * sum(map(str.isalpha, latin)) <= sum(map(str.isalpha, text)):
        return ""
    return shorten(" ".join(latin.lower().split()), _KEPT)


def phrases(words: str) -> dict[str, float]:
    """Return the words and pairs of words, each with a weight that is less in a longer message.

    They tell the head what the encoder blurs, such as who does what to whom.
    """
    tokens = re.findall(r"[a-z']+|[?!*]", words)
    found = dict.fromkeys([*tokens, *map(" ".join, pairwise(["^", *tokens]))])
    return {phrase: _PHRASE_SCALE / len(found) ** 0.5 for phrase in found}
