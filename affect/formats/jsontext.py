"""The one place where JSON text is parsed."""

import json
from typing import Any

from affect.core.errors import InvalidInput


def read_json(text: str | bytes) -> Any:
    """The value in JSON text. Whatever is wrong with the text is an `InvalidInput`."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno} " if error.lineno > 1 else ""
        raise InvalidInput(f"not valid JSON ({error.msg}: {line}column {error.colno})") from None
    except UnicodeDecodeError as error:
        raise InvalidInput(
            f"not valid JSON (not UTF-8: {error.reason} at byte {error.start + 1})"
        ) from None
    except (ValueError, RecursionError):
        raise InvalidInput("not valid JSON (nested too deeply, or too long a number)") from None
