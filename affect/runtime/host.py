"""What every adapter is made of: an `Emotions` that never takes its agent down."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from types import EllipsisType
from typing import Any, Self, TypeVar, Unpack

from affect.core import checks
from affect.core.errors import AffectError, InvalidInput
from affect.core.events import Observe, Step
from affect.core.stuck.stages import newly_reached
from affect.formats import tool as the_tool
from affect.formats.tool import ToolResult
from affect.runtime.emotions import Emotions
from affect.runtime.options import Options, OptionsDict
from affect.runtime.threads import off_loop

T = TypeVar("T")

_log = logging.getLogger("affect")

# A fault's own message names paths and may quote a damaged file, so the model gets this instead.
_UNAVAILABLE = ToolResult(
    "The emotions store is unavailable, so nothing changed. Carry on without it.", is_error=True
)


class Host:
    """All that an adapter needs of an `Emotions`, with our faults logged instead of raised.

    The methods whose names start with `a` are twins for `await`.

    Args:
        emotions: The agent.
        options: An `Options` to share with other hosts. Or give its arguments as keywords.
    """

    def __init__(
        self, emotions: Emotions, options: Options | None = None, **keywords: Unpack[OptionsDict]
    ) -> None:
        if options is None:
            options = Options(**keywords)
        elif keywords:
            raise InvalidInput("give an Options or its arguments as keywords, but not both")
        self._emotions = checks.instance("emotions", emotions, Emotions)
        self._options = checks.instance("options", options, Options)

    @property
    def options(self) -> Options:
        """How this host behaves."""
        return self._options

    @property
    def emotions(self) -> Emotions:
        """The agent. Its own methods raise as usual: see `guard`."""
        return self._emotions

    def within(
        self,
        *,
        session: str | EllipsisType | None = ...,
        audience: str | EllipsisType | None = ...,
    ) -> Self:
        """This host for another session or audience. See `Emotions.within`."""
        return type(self)(self._emotions.within(session=session, audience=audience), self._options)

    def tool(self, *, strict: bool = False) -> dict[str, Any]:
        """The `name`, `description` and `parameters` (a JSON Schema) of the model's tool."""
        return self._options.tool(strict=strict)

    def guard(self, function: Callable[[], T]) -> T | None:
        """The function's result, or None after a fault."""
        try:
            return function()
        except Exception as fault:
            _log.warning(
                "carrying on after a fault: %s", fault, exc_info=not isinstance(fault, AffectError)
            )
            if self._options.on_fault is not None:
                self._options.on_fault(fault)
            return None

    def block(self) -> str | None:
        """The prompt block, or None if it is off or unavailable."""
        if (mode := self._options.mode) == "off":
            return None
        return self.guard(lambda: self._emotions.prompt_block(mode=mode))

    def observe(
        self,
        *,
        tool: str | None = None,
        model: str | None = None,
        ok: bool | None,
        arguments: object = None,
        output: object = None,
        batch: str | int | None = None,
    ) -> str | None:
        """Record an outcome; see `affect.observe`. Returns the stage that it has newly reached.

        That is "change_approach" or "stop_and_report", for a host that wants to say so at once.
        """

        def observe() -> str | None:
            if isinstance(tool, str) and self._options.is_exempt(tool):
                return None
            if ok is None and not self._options.details:
                return None
            if tool is None or not self._options.details:
                plain = Observe(tool=tool, model=model, ok=ok)
                return _newly_reached(self._emotions.within(session=None).apply(plain))
            event = Observe(
                tool=tool, model=model, ok=ok, arguments=arguments, output=output, batch=batch
            )
            return _newly_reached(self._emotions.apply(event))

        return self.guard(observe)

    def intervene(self) -> None:
        """Record that a person has spoken; see `affect.intervene`."""
        if self._options.details:
            self.guard(self._emotions.intervene)

    def call(self, arguments: Mapping[str, Any] | str) -> ToolResult:
        """Run one call of the model's tool. After a fault, the answer says to carry on."""
        return self.guard(lambda: self._call(arguments)) or _UNAVAILABLE

    def notes(self) -> dict[str, str]:
        """What `keep_notes` kept for this agent, in any process. Empty if the store keeps none."""
        read = getattr(self._emotions.store, "notes", None)
        return (read and self.guard(partial(read, self._emotions.key))) or {}

    def keep_notes(self, notes: Mapping[str, str]) -> None:
        """Keep short texts beside the state, such as the blocks that a conversation was sent.

        The oldest make room, and all go with `delete`. Keep no person's words in them.
        """
        if keep := getattr(self._emotions.store, "keep_notes", None):
            self.guard(partial(keep, self._emotions.key, notes))

    # A lock or a disk may keep us waiting, which must not stop an event loop.

    async def aguard(self, function: Callable[[], T]) -> T | None:
        """`guard`, on a thread of its own. Use it to await any other method too."""
        return await off_loop(partial(self.guard, function))

    async def ablock(self) -> str | None:
        """`block`, off the event loop."""
        return await off_loop(self.block)

    async def aobserve(self, **outcome: Any) -> str | None:
        """`observe`, off the event loop."""
        return await off_loop(partial(self.observe, **outcome))

    async def aintervene(self) -> None:
        """`intervene`, off the event loop."""
        await off_loop(self.intervene)

    async def acall(self, arguments: Mapping[str, Any] | str) -> ToolResult:
        """`call`, off the event loop."""
        return await off_loop(partial(self.call, arguments))

    def _call(self, arguments: Mapping[str, Any] | str) -> ToolResult:
        if self._options.archive is None:
            return self._emotions.call(arguments)
        try:
            query, call = the_tool.split_query(arguments)
        except InvalidInput as error:
            return the_tool.refusal(error)
        if query is None:
            return self._emotions.call(call)
        return ToolResult(self._options.archive.recall(query, audience=self._emotions.audience))


def _newly_reached(step: Step) -> str | None:
    loop = newly_reached(step.before, step.after)
    return loop.stage if loop else None
