"""The options that `Host` and every adapter take."""

from collections.abc import Awaitable, Callable, Iterable
from types import EllipsisType
from typing import Any, Literal, Protocol, TypedDict, get_args

import attrs

from affect._util import checks
from affect.core.stuck.rule import is_own_tool
from affect.errors import InvalidInput
from affect.formats import tool as emotions_tool
from affect.runtime.hearing import Reader

Mode = Literal["full", "tendencies", "character", "off"]
Ask = Callable[[str], str | Awaitable[str]]


class Archive(Protocol):
    def recall(
        self,
        query: str,
        *,
        audience: str | None,
        session: str | EllipsisType | None,
        user: str | None = None,
    ) -> str: ...


class OptionsDict(TypedDict, total=False):
    """The arguments of `Options`, to annotate an adapter's `**options` with."""

    mode: Mode
    exempt: Iterable[str]
    details: bool
    people: bool
    share_causes: bool
    archive: Archive | None
    hear: bool | Reader
    judge: Any  # an adapter also takes its framework's model
    ask_timeout: float
    stop: bool
    on_fault: Callable[[Exception], object] | None


def _tool_names(names: Iterable[str]) -> frozenset[str]:
    if isinstance(names, str):
        raise InvalidInput(f"exempt must be a collection of tool names, such as [{names!r}]")
    if not isinstance(names, Iterable):
        raise InvalidInput(f"exempt must be a collection of tool names, got {checks.shown(names)}")
    return frozenset(checks.instance("each of exempt", name, str).casefold() for name in names)


@attrs.frozen(kw_only=True)
class Options:
    """How a `Host` or an adapter behaves. A wrong option raises here, before any run.

    Attributes:
        mode: The prompt block: "full", "tendencies", "character", or "off" for none.
        exempt: Tools whose outcomes do not count, in any letter case.
        details: False records only each call's name and success, with no digest of its text.
        people: Offer the model the flag `towardUser`, which moves the listener's bond.
        share_causes: With no audience named, let what is said in one session reach the others.
        archive: A `HindsightArchive`. The tool then has the action `recall`.
        hear: React to what people say: True for `local_reader()`, or a reader.
        judge: A function from a prompt to a model's reply, which looks for reworded loops.
        ask_timeout: The seconds to wait for the judge or a reader.
        stop: End a run that repeats itself once more after `stop_and_report`.
        on_fault: Called with each fault, after it has been logged.
    """

    mode: Mode = "full"
    exempt: frozenset[str] = attrs.field(default=frozenset(), converter=_tool_names)
    details: bool = True
    people: bool = False
    share_causes: bool = False
    archive: Archive | None = None
    hear: bool | Reader = False
    judge: Ask | None = None
    ask_timeout: float = 20.0
    stop: bool = False
    on_fault: Callable[[Exception], object] | None = None

    def __attrs_post_init__(self) -> None:
        if self.mode not in get_args(Mode):
            raise InvalidInput(
                "mode must be 'full', 'tendencies', 'character' or 'off', "
                f"got {checks.shown(self.mode)}"
            )
        for name in ("details", "people", "share_causes", "stop"):
            checks.flag(name, getattr(self, name))
        checks.number("ask_timeout", self.ask_timeout, 0.001, 3600)
        for name in ("judge", "on_fault"):
            if not ((function := getattr(self, name)) is None or callable(function)):
                raise InvalidInput(f"{name} must be a function, got {type(function).__name__}")
        if self.archive is not None and not hasattr(self.archive, "recall"):
            raise InvalidInput(
                f"archive must be a HindsightArchive, got {type(self.archive).__name__}"
            )
        if not (isinstance(self.hear, bool) or callable(self.hear)):
            raise InvalidInput(
                f"hear must be True, False or a reader, got {type(self.hear).__name__}"
            )
        if self.judge is not None and not self.details:
            raise InvalidInput("a judge reads each call's arguments and output: drop details=False")
        if self.hear is True:
            from affect.language.local import local_reader  # most hosts never need it

            local_reader()  # raises now if the extra or the model is missing

    def is_exempt(self, tool: str) -> bool:
        """Return whether this tool's outcomes are left out. The `emotions` tool's always are."""
        return is_own_tool(tool) or tool.casefold() in self.exempt

    def tool(self, *, strict: bool = False) -> dict[str, Any]:
        """Return the `name`, `description` and `parameters` (a JSON Schema) of the model's tool."""
        schema = emotions_tool.schema(strict, self.people, recall=self.archive is not None)
        name, description = schema.pop("title"), schema.pop("description")
        return {"name": name, "description": description, "parameters": schema}
