"""What every host shares: the block's mode, exempt tools, and surviving our own faults."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeVar, get_args

from affect import AffectError, Emotions, InvalidInput, ToolResult, tool_schema

T = TypeVar("T")
Mode = Literal["full", "tendencies", "off"]

TOOL_NAME: str = tool_schema()["title"]

_log = logging.getLogger("affect")

# A fault's own message names paths and may quote a damaged file, so the model gets this instead.
_UNAVAILABLE = ToolResult(
    "The emotions store is unavailable, so nothing changed. Carry on without it.", is_error=True
)


def check_options(mode: Mode, exempt: Iterable[str]) -> frozenset[str]:
    """Refuse bad options, and give the exempt tools as a set."""
    if mode not in get_args(Mode):
        raise InvalidInput(f"mode must be 'full', 'tendencies' or 'off', got {mode!r}")
    if isinstance(exempt, str):
        raise InvalidInput(f"exempt must be a collection of tool names, such as [{exempt!r}]")
    return frozenset(exempt)


class Host:
    """An `Emotions` whose faults are logged, and passed to `on_fault`, instead of raised."""

    def __init__(
        self,
        emotions: Emotions,
        *,
        mode: Mode = "full",
        exempt: Iterable[str] = (),
        on_fault: Callable[[Exception], object] | None = None,
    ) -> None:
        self.emotions = emotions
        self._exempt = check_options(mode, exempt) | {TOOL_NAME}
        self._mode = mode
        self._on_fault = on_fault

    def guard(self, function: Callable[[], T]) -> T | None:
        """The function's result, or None after a fault."""
        try:
            return function()
        except Exception as fault:
            _log.warning(
                "carrying on after a fault: %s", fault, exc_info=not isinstance(fault, AffectError)
            )
            if self._on_fault is not None:
                self._on_fault(fault)
            return None

    def block(self) -> str | None:
        """The prompt block, or None if it is off or unavailable."""
        if (mode := self._mode) == "off":
            return None
        return self.guard(lambda: self.emotions.prompt_block(mode=mode))

    def observe(self, *, tool: str | None = None, model: str | None = None, ok: bool) -> None:
        if tool not in self._exempt:
            self.guard(lambda: self.emotions.observe(tool=tool, model=model, ok=ok))

    def call(self, arguments: Mapping[str, Any] | str) -> ToolResult:
        return self.guard(lambda: self.emotions.call(arguments)) or _UNAVAILABLE

    # A lock or a disk may keep us waiting, which must not stop an event loop.

    async def ablock(self) -> str | None:
        return await asyncio.to_thread(self.block)

    async def aobserve(
        self, *, tool: str | None = None, model: str | None = None, ok: bool
    ) -> None:
        await asyncio.to_thread(self.observe, tool=tool, model=model, ok=ok)

    async def acall(self, arguments: Mapping[str, Any] | str) -> ToolResult:
        return await asyncio.to_thread(self.call, arguments)
