"""Affect for a Pydantic AI agent."""

import copy
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Unpack, cast

from affect import Emotions, Stuck
from affect._util import needs
from affect.integrations import Host
from affect.integrations._shared.adapter import (
    TOOL_NAME,
    Adapter,
    AdapterOptions,
    Decision,
    Run,
    without_extras,
)
from affect.integrations._shared.calls import error_output, is_in_a_tool, parse_arguments
from affect.integrations._shared.reminders import Marks, checks_prefix

with needs("pydantic-ai"):
    from pydantic import ValidationError
    from pydantic_ai import AgentRunResult, ModelRetry, RunContext, Tool, ToolDefinition
    from pydantic_ai._run_context import get_current_run_context
    from pydantic_ai.capabilities import (
        AbstractCapability,
        CapabilityOrdering,
        ModelFallback,
        RawToolArgs,
        RetryOnModelErrors,
        ValidatedToolArgs,
        WrapRunHandler,
        WrapToolValidateHandler,
    )
    from pydantic_ai.direct import model_request
    from pydantic_ai.exceptions import RetryModelRequest, ToolFailed
    from pydantic_ai.messages import ModelRequest, ModelResponse, ToolCallPart
    from pydantic_ai.models import Model, ModelRequestContext, StreamedResponse
    from pydantic_ai.tools import AgentDepsT
    from pydantic_ai.toolsets import AbstractToolset, CombinedToolset, FunctionToolset

    from affect.integrations.pydantic_ai._messages import Inbox, Reminders, awaits_server
    from affect.integrations.pydantic_ai._tools import NOT_FAILURES, ObservedToolset, Outcomes

__all__ = ["EmotionsCapability"]


@dataclass(init=False)
class EmotionsCapability(AbstractCapability[AgentDepsT]):
    """Gives an agent the `emotions` tool, the block, and appraisal of tool and model outcomes.

    Args:
        emotions: An `Emotions`, or a function from the run's `RunContext` to one.
        user: A function from the `RunContext` to a name. Each user has a state of their own.
        audience: A function from the `RunContext` to the listener's name, in one shared state.
        placement: "history" adds a message when the block changes, so the prompt stays cached.
            "system" ends the instructions with the block: the default for `mode="character"`.
        tool: False leaves the `emotions` tool out.
        escalate_to: A `Model` that answers while the session is stuck.
        options: Those of `affect.integrations.Options`. `judge` and `hear` also take a `Model`.
    """

    _adapter: Adapter[RunContext[AgentDepsT], Model] = field(repr=False)
    # These belong to the copy that serves one run.
    _run: Run = field(repr=False, compare=False)
    _host: Host = field(repr=False, compare=False)
    _reminders: Reminders = field(repr=False, compare=False)
    _inbox: Inbox = field(repr=False, compare=False)
    _outcomes: Outcomes = field(repr=False, compare=False)
    _escalation: Model | None = field(default=None, repr=False, compare=False)  # in this step
    _model_asked: str | None = field(default=None, repr=False, compare=False)

    def __init__(
        self,
        emotions: Emotions | Callable[[RunContext[AgentDepsT]], Emotions],
        **options: Unpack[AdapterOptions[RunContext[AgentDepsT], Model]],
    ) -> None:
        self.id = TOOL_NAME
        self._adapter = Adapter(emotions, Model, _make_ask, **options)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        # Next to the model, we see the history after any trimming, and each attempt's own outcome.
        return CapabilityOrdering(
            position="innermost", wrapped_by=(ModelFallback, RetryOnModelErrors)
        )

    # The run

    async def for_run(self, ctx: RunContext[AgentDepsT]) -> AbstractCapability[AgentDepsT]:
        caller = get_current_run_context()  # The only sign of a calling agent without affect.
        is_subagent = is_in_a_tool() or (caller is not None and caller.tool_call_id is not None)
        # A subagent's conversation may be its caller's.
        conversation = ctx.run_id if is_subagent else ctx.conversation_id
        own = copy.copy(self)
        own._run = Run(self._adapter, conversation, is_subagent=is_subagent)
        own._host = host = own._run.host(ctx)
        own._reminders = Reminders(Marks(self._adapter.notebook, host, host.emotions.session))
        own._inbox, own._outcomes = Inbox(), Outcomes(host)
        return own

    async def wrap_run(
        self, ctx: RunContext[AgentDepsT], *, handler: WrapRunHandler
    ) -> AgentRunResult[Any]:
        self._outcomes.resume(ctx.messages)
        if not self._run.is_subagent:
            with self._inbox.receiving(ctx):
                return await handler()
        try:
            return await handler()
        finally:
            await self._host.aguard(partial(self._run.end, self._host))

    async def after_run(
        self, ctx: RunContext[AgentDepsT], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        await self._outcomes.catch_up(result.all_messages())
        if said := self._inbox.take(result.all_messages()):
            await self._host.aguard(partial(self._run.listen, self._host, said))
        return result

    async def on_run_error(
        self, ctx: RunContext[AgentDepsT], *, error: BaseException
    ) -> AgentRunResult[Any]:
        # A stream that breaks after it began skips the model's error hook. So does an error in the
        # code that reads it, and only the traceback tells the two apart.
        if isinstance(error, Exception) and not isinstance(error, NOT_FAILURES):
            frames = traceback.walk_tb(error.__traceback__)
            if any(isinstance(frame.f_locals.get("self"), StreamedResponse) for frame, _ in frames):
                await self._host.aguard(partial(self._observe_model, ok=False))
        raise error

    # Tools

    def get_wrapper_toolset(
        self, toolset: AbstractToolset[AgentDepsT]
    ) -> AbstractToolset[AgentDepsT]:
        # Not `get_toolset`, which an innermost capability may not use.
        async def call(**arguments: Any) -> str:
            result = await self._host.acall(arguments)
            if result.is_error:
                raise ToolFailed(result.text)  # ModelRetry would end the run at the second one.
            return result.text

        observed = ObservedToolset(toolset, self._outcomes)
        if not self._adapter.has_tool:
            return observed
        tool = Tool[AgentDepsT].from_schema(call, TOOL_NAME, *self._adapter.tool())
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
        is_ours = self._adapter.has_tool and tool_def.name == TOOL_NAME
        if is_ours:
            self._outcomes.ignore(call.tool_call_id)
        try:
            validated = await handler(args)
        except (ValidationError, ModelRetry, ToolFailed) as error:
            if not is_ours:
                await self._outcomes.observe(
                    call.tool_call_id,
                    tool=tool_def.name,
                    ok=False,
                    arguments=parse_arguments(args),
                    output=error_output(error),
                )
                raise
        else:
            if not is_ours or isinstance(validated, dict):
                return validated
        raise ToolFailed('The arguments must be one JSON object, such as {"action": "inspect"}.')

    # The model

    async def before_model_request(
        self, ctx: RunContext[AgentDepsT], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        await self._outcomes.catch_up(ctx.messages)
        models = filter(None, [request_context.model, self._adapter.escalate_to])
        decide = partial(
            self._run.before_request,
            self._host,
            self._inbox.take(ctx.messages),
            partial(self._reminders.replay, request_context),
            is_fixed=checks_prefix(*(model.model_name for model in models)),
            hold=awaits_server(request_context.messages),
        )
        decision = await self._host.aguard(decide) or Decision()
        if decision.stop:
            raise Stuck(decision.stop, list(ctx.messages))
        self._reminders.show(ctx, request_context, decision)
        self._escalation = self._adapter.escalate_to if decision.escalate else None
        return request_context

    async def prepare_model_request(
        self, ctx: RunContext[AgentDepsT], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        model = request_context.model
        escalation, self._escalation = self._escalation, None
        if escalation is not None and escalation is not model:
            # A model that is swapped in would get the settings that were built for the first one.
            raise RetryModelRequest(escalation)
        if model is self._adapter.escalate_to and not _share_a_server(model, ctx.model):
            settings = without_extras(dict(request_context.model_settings or {}))
            request_context = replace(request_context, model_settings=cast(Any, settings))
        self._model_asked = f"{model.system}/{model.model_name}"
        return request_context

    async def on_model_request_error(
        self, ctx: RunContext[AgentDepsT], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        ok = None if isinstance(error, NOT_FAILURES) else False
        await self._host.aguard(partial(self._observe_model, ok=ok))
        raise error

    async def after_model_request(
        self,
        ctx: RunContext[AgentDepsT],
        *,
        request_context: ModelRequestContext,
        response: ModelResponse,
    ) -> ModelResponse:
        def record() -> None:
            self._observe_model(ok=True if response.state == "complete" else None)
            self._reminders.answered(response)

        self._outcomes.expect(response, request_context.model_request_parameters)
        await self._host.aguard(record)
        return response

    def _observe_model(self, *, ok: bool | None) -> None:
        """Record one outcome for each attempt: another capability's stand-in is no recovery."""
        model, self._model_asked = self._model_asked, None
        if model is not None and ok is not None:
            self._host.observe(model=model, ok=ok)


def _share_a_server(one: Model, other: Any) -> bool:
    return one is other or (one.base_url is not None and one.base_url == other.base_url)


def _make_ask(model: Model) -> Callable[[str], Awaitable[str]]:
    async def ask(prompt: str) -> str:
        # A direct request is outside the run: its events, its usage and its limits.
        return (await model_request(model, [ModelRequest.user_text_prompt(prompt)])).text or ""

    return ask
