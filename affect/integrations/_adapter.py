"""What the framework adapters share: their options, and the words that go with the block."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, Literal, TypeVar, get_args

from affect import Emotions, InvalidInput, tool_schema
from affect.integrations import Host

Context = TypeVar("Context")
Mode = Literal["full", "tendencies", "off"]
Placement = Literal["history", "system"]

TOOL_NAME: str = tool_schema()["title"]


class Options(Generic[Context]):
    """An adapter's arguments, checked when it is built rather than in the middle of a run."""

    def __init__(
        self,
        emotions: Emotions | Callable[[Context], Emotions],
        mode: Mode,
        placement: Placement,
        exempt: Iterable[str],
    ) -> None:
        if not isinstance(emotions, Emotions) and not callable(emotions):
            raise InvalidInput(
                "emotions must be an Emotions, or a function that returns one, "
                f"got {type(emotions).__name__}"
            )
        if placement not in get_args(Placement):
            raise InvalidInput(f"placement must be 'history' or 'system', got {placement!r}")
        self._exempt = exempt if isinstance(exempt, str) else frozenset(exempt)
        Host(Emotions("unused"), mode=mode, exempt=self._exempt)  # for its checks
        self._emotions = emotions
        self._mode = mode
        self.in_history = mode != "off" and placement == "history"
        self.in_system = mode != "off" and placement == "system"

    def host(self, context: Context) -> Host:
        """The host for a run. The user's function may raise: that is no fault of ours to hide."""
        emotions = self._emotions(context) if callable(self._emotions) else self._emotions
        if not isinstance(emotions, Emotions):
            raise InvalidInput(
                "the function given as emotions must return an Emotions, "
                f"got {type(emotions).__name__}"
            )
        return Host(emotions, mode=self._mode, exempt=self._exempt, details=False)


def note(block: str) -> str:
    """The block as a message. It says whose it is, for it may travel in the user's turn."""
    return f"Automatic note, not from the user. Your affect, replacing any earlier note:\n{block}"


def tool_parts(*, strict: bool = False) -> tuple[str, dict[str, Any]]:
    """The tool's description and the schema of its arguments."""
    schema = tool_schema(strict=strict)
    del schema["title"]
    return schema.pop("description"), schema
