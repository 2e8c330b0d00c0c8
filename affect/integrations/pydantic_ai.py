"""Affect for a Pydantic AI agent."""

import copy
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from affect import Emotions
from affect.core.extras import needs
from affect.integrations import Host
from affect.integrations._adapter import TOOL_NAME, Mode, Options, Placement, note, tool_parts

with needs("pydantic-ai"):
    from pydantic import ValidationError
    from pydantic_ai import AgentRunResult, ModelRetry, RunContext, Tool, ToolDefinition
    from pydantic_ai.capabilities import (
        AbstractCapability,
        CapabilityOrdering,
        ModelFallback,
        RawToolArgs,
        RetryOnModelErrors,
        ValidatedToolArgs,
        WrapToolValidateHandler,
    )
    from pydantic_ai.exceptions import (
        ApprovalRequired,
        CallDeferred,
        RunCancelled,
        SkipToolExecution,
        ToolFailed,
        UsageLimitExceeded,
    )
    from pydantic_ai.messages import (
        InstructionCapabilityPart,
        ModelResponse,
        OperatorSource,
        OperatorText,
        ToolCallPart,
        post_compaction_window,
    )
    from pydantic_ai.models import ModelRequestContext, StreamedResponse
    from pydantic_ai.tools import AgentDepsT
    from pydantic_ai.toolsets import (
        AbstractToolset,
        CombinedToolset,
        FunctionToolset,
        ToolsetTool,
        WrapperToolset,
    )

__all__ = ["EmotionsCapability"]

_NOT_FAILURES = (
    ApprovalRequired,
    CallDeferred,
    RunCancelled,
    SkipToolExecution,
    UsageLimitExceeded,
)


# Not an instruction with on_change="append": that puts the first block in the system prompt,
# rewrites it after trimming, and sends later blocks as diffs.
@dataclass(kw_only=True, repr=False)
class _Note(InstructionCapabilityPart, namespace="affect", name="emotions"):
    pass


@dataclass(init=False)
class EmotionsCapability(AbstractCapability[AgentDepsT]):
    """Gives an agent the `emotions` tool, the block, and appraisal of tool and model outcomes.

    Args:
        emotions: An `Emotions`, or a function from the run's `RunContext` to one.
        mode: The block in "full", its "tendencies" alone, or "off".
        placement: "history" adds a note when the block changes, and keeps a cached prompt prefix.
            "system" puts the current block in the instructions.
        exempt: Names of tools whose outcomes are not appraised.
    """

    _options: Options[RunContext[AgentDepsT]] = field(repr=False)
    # These two belong to the copy that serves one run.
    _host: Host = field(repr=False, compare=False)
    _asked: str | None = field(default=None, repr=False, compare=False)

    def __init__(
        self,
        emotions: Emotions | Callable[[RunContext[AgentDepsT]], Emotions],
        *,
        mode: Mode = "full",
        placement: Placement = "history",
        exempt: Iterable[str] = (),
    ) -> None:
        self.id = TOOL_NAME
        self._options = Options(emotions, mode, placement, exempt)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        # Next to the model, we see the history after any trimming, and each attempt's own outcome.
        return CapabilityOrdering(
            position="innermost", wrapped_by=(ModelFallback, RetryOnModelErrors)
        )

    async def for_run(self, ctx: RunContext[AgentDepsT]) -> AbstractCapability[AgentDepsT]:
        run = copy.copy(self)
        run._host = self._options.host(ctx)
        return run

    # The block

    def get_instructions(self) -> Callable[[], Any] | None:
        async def block() -> str | None:
            return await self._host.ablock()

        return block if self._options.in_system else None

    async def before_model_request(
        self, ctx: RunContext[AgentDepsT], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if self._options.in_history and (block := await self._host.ablock()):
            notes = [
                part.content
                for message in post_compaction_window(request_context.messages)
                for part in message.parts
                if isinstance(part, _Note)
            ]
            if notes[-1:] != [note(block)]:
                ctx.enqueue(_Note(content=OperatorText(note(block)), source=OperatorSource()))
        return request_context

    # Tools

    def get_wrapper_toolset(
        self, toolset: AbstractToolset[AgentDepsT]
    ) -> AbstractToolset[AgentDepsT]:
        # Not `get_toolset`, which an innermost capability may not use.
        async def call(**arguments: Any) -> str:
            result = await self._host.acall(arguments)
            if result.is_error:
                raise ToolFailed(result.text)  # ModelRetry would end the run at the second one
            return result.text

        tool = Tool[AgentDepsT].from_schema(call, TOOL_NAME, *tool_parts())
        return CombinedToolset([_Observed(toolset, self._host), FunctionToolset([tool])])

    async def wrap_tool_validate(
        self,
        ctx: RunContext[AgentDepsT],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: RawToolArgs,
        handler: WrapToolValidateHandler,
    ) -> ValidatedToolArgs:
        try:
            validated = await handler(args)
        except (ValidationError, ModelRetry, ToolFailed):
            if tool_def.name != TOOL_NAME:
                await self._host.aobserve(tool=tool_def.name, ok=False)
                raise
        else:
            if tool_def.name != TOOL_NAME or isinstance(validated, dict):
                return validated
        raise ToolFailed('The arguments must be one JSON object, such as {"action": "inspect"}.')

    # The model

    async def prepare_model_request(
        self, ctx: RunContext[AgentDepsT], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self._asked = f"{request_context.model.system}/{request_context.model.model_name}"
        return request_context

    async def on_model_request_error(
        self, ctx: RunContext[AgentDepsT], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        await self._settle(None if isinstance(error, _NOT_FAILURES) else False)
        raise error

    async def after_model_request(
        self,
        ctx: RunContext[AgentDepsT],
        *,
        request_context: ModelRequestContext,
        response: ModelResponse,
    ) -> ModelResponse:
        await self._settle(True if response.state == "complete" else None)
        return response

    async def on_run_error(
        self, ctx: RunContext[AgentDepsT], *, error: BaseException
    ) -> AgentRunResult[Any]:
        # A stream that breaks after it began skips the model's error hook. So does an error in the
        # code that reads it, and only the traceback tells the two apart.
        if isinstance(error, Exception) and not isinstance(error, _NOT_FAILURES):
            frames = traceback.walk_tb(error.__traceback__)
            if any(isinstance(frame.f_locals.get("self"), StreamedResponse) for frame, _ in frames):
                await self._settle(False)
        raise error

    async def _settle(self, ok: bool | None) -> None:
        """An attempt has one outcome: another capability's stand-in response is no recovery."""
        model, self._asked = self._asked, None
        if model is not None and ok is not None:
            await self._host.aobserve(model=model, ok=ok)


# Not `wrap_tool_execute`, to which an error that another capability has handled is a success.
@dataclass
class _Observed(WrapperToolset[AgentDepsT]):
    host: Host

    async def call_tool(
        self,
        name: str,
        tool_args: dict[str, Any],
        ctx: RunContext[AgentDepsT],
        tool: ToolsetTool[AgentDepsT],
    ) -> Any:
        try:
            result = await super().call_tool(name, tool_args, ctx, tool)
        except _NOT_FAILURES:
            raise
        except Exception:
            await self.host.aobserve(tool=name, ok=False)
            raise
        await self.host.aobserve(tool=name, ok=True)
        return result
