"""Keeping a connection string's password out of messages, wherever it was typed."""

import re
from argparse import Namespace
from collections.abc import Sequence

from affect.errors import InvalidInput
from affect.stores.addresses import has_password

_STORES_AND_PROSE = ("store", "source", "target", "cause", "reason", "text")
_MISSING = ("the following arguments", "one of the arguments")  # these quote nothing


def redact(message: str, arguments: Sequence[str]) -> str:
    """Cut one of argparse's messages short if it may quote a password."""
    # Unquoted, a password with spaces is several arguments, and any of them may be quoted.
    if has_password(" ".join(arguments)) and not message.startswith(_MISSING):
        fault = re.match(
            r"unrecognized arguments|ambiguous option|argument \S+: [a-z ]*[a-z]", message
        )
        return f"{fault[0] if fault else 'wrong usage'} (not shown, because there is a password)"
    return message


def refuse_misplaced(args: Namespace) -> None:
    """Refuse a password in any argument but a store, since names are printed and stored."""
    for name, value in vars(args).items():
        texts = value if isinstance(value, list) else [value]
        if name not in _STORES_AND_PROSE and any(
            isinstance(text, str) and has_password(text) for text in texts
        ):
            raise InvalidInput(
                f"what was given as {name} looks like a connection string with a password; "
                "give that as the store, in quotes"
            )
