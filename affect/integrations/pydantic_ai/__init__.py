"""Affect for a Pydantic AI agent."""

import copy
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from affect import Emotions
from affect.core.extras import needs
from affect.integrations import Host
from affect.integrations._shared.adapter import (
    TOOL_NAME,
    Mode,
    Options,
    Placement,
    digest,
    is_subagent,
    parsed,
    raised,
    returned,
    running_a_tool,
)
from affect.integrations._shared.notes import Notebook, binds_reasoning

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
    from pydantic_ai.messages import ModelResponse, ToolCallPart, UserPromptPart
    from pydantic_ai.models import ModelRequestContext, StreamedResponse
    from pydantic_ai.tools import AgentDepsT
    from pydantic_ai.toolsets import (
        AbstractToolset,
        CombinedToolset,
        FunctionToolset,
        ToolsetTool,
        WrapperToolset,
    )

    from affect.integrations.pydantic_ai._notes import Conversation

__all__ = ["EmotionsCapability"]

_NOT_FAILURES = (
    ApprovalRequired,
    CallDeferred,
    RunCancelled,
    SkipToolExecution,
    UsageLimitExceeded,
)


@dataclass(init=False)
class EmotionsCapability(AbstractCapability[AgentDepsT]):
    """Gives an agent the `emotions` tool, the block, and appraisal of tool and model outcomes.

    Args:
        emotions: An `Emotions`, or a function from the run's `RunContext` to one.
        mode: The block in "full", its "tendencies" alone, or "off".
        placement: "history" adds a note when the block changes, and keeps a cached prompt prefix.
            "system" puts the current block in the instructions.
        exempt: Names of tools whose outcomes are not appraised.
        details: False judges a tool's outcome by its name alone, and in no session.
        audience: A function from the run's `RunContext` to the listener's name.
        people: Lets the model say that a feeling is toward the listener.
        tool: False leaves the `emotions` tool out. The block and appraisal remain.
    """

    _options: Options[RunContext[AgentDepsT]] = field(repr=False)
    _notebook: Notebook = field(repr=False, compare=False)
    # These belong to the copy that serves one run.
    _host: Host = field(repr=False, compare=False)
    _conversation: Conversation = field(repr=False, compare=False)
    _block: str | None = field(default=None, repr=False, compare=False)
    _asked: str | None = field(default=None, repr=False, compare=False)

    def __init__(
        self,
        emotions: Emotions | Callable[[RunContext[AgentDepsT]], Emotions],
        *,
        mode: Mode = "full",
        placement: Placement = "history",
        exempt: Iterable[str] = (),
        details: bool = True,
        audience: Callable[[RunContext[AgentDepsT]], str] | None = None,
        people: bool = False,
        tool: bool = True,
    ) -> None:
        self.id = TOOL_NAME
        self._options = Options(emotions, mode, placement, exempt, details, audience, people, tool)
        self._notebook = Notebook()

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
        run._host = self._options.host(ctx, ctx.conversation_id or ctx.run_id)
        run._conversation = Conversation(run._host, self._notebook)
        return run

    async def before_run(self, ctx: RunContext[AgentDepsT]) -> None:
        # The adapters for user interfaces give the prompt as the end of the history.
        last = ctx.messages[-1].parts if ctx.messages else ()
        is_prompted = ctx.prompt is not None or any(isinstance(p, UserPromptPart) for p in last)
        if is_prompted and not is_subagent():
            await self._host.aintervene()

    # The block

    def get_instructions(self) -> Callable[[], Any] | None:
        async def block() -> str | None:
            self._block = await self._host.ablock()
            return self._block

        return block if self._options.in_system else None

    async def before_model_request(
        self, ctx: RunContext[AgentDepsT], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if self._options.in_system:
            if binds_reasoning(request_context.model.model_name):
                await self._conversation.show(ctx, request_context, self._block, pin=True)
        elif self._options.has_block:
            block = await self._host.ablock()
            await self._conversation.show(ctx, request_context, block, pin=False)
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

        observed = _Observed(toolset, self._host)
        if not self._options.has_tool:
            return observed
        tool = Tool[AgentDepsT].from_schema(call, TOOL_NAME, *self._options.tool())
        return CombinedToolset([observed, FunctionToolset([tool])])

    async def wrap_tool_validate(
        self,
        ctx: RunContext[AgentDepsT],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: RawToolArgs,
        handler: WrapToolValidateHandler,
    ) -> ValidatedToolArgs:
        is_ours = self._options.has_tool and tool_def.name == TOOL_NAME
        try:
            validated = await handler(args)
        except (ValidationError, ModelRetry, ToolFailed) as error:
            if not is_ours:
                await _observe(
                    self._host, ctx, tool_def.name, parsed(args), raised(error), ok=False
                )
                raise
        else:
            if not is_ours or isinstance(validated, dict):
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
        await self._conversation.answered(response)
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
            with running_a_tool():
                result = await super().call_tool(name, tool_args, ctx, tool)
        except _NOT_FAILURES:
            raise
        except Exception as error:
            await _observe(self.host, ctx, name, tool_args, raised(error), ok=False)
            raise
        await _observe(self.host, ctx, name, tool_args, returned(result), ok=True)
        return result


async def _observe(
    host: Host, ctx: RunContext[Any], tool: str, arguments: object, output: object, *, ok: bool
) -> None:
    turn = digest(f"{ctx.run_id} {ctx.run_step}")
    await host.aobserve(tool=tool, ok=ok, arguments=arguments, output=output, batch=turn)
