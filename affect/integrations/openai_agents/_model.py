"""A wrapper for an agent's model, since no hook reports its errors or changes its request."""

import asyncio
import dataclasses
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from typing import Any

from agents import (
    ItemHelpers,
    Model,
    ModelResponse,
    ModelSettings,
    ModelTracing,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
)
from agents.items import TResponseStreamEvent

from affect._util import warn_once
from affect.integrations._shared.adapter import without_extras
from affect.integrations.openai_agents._runs import OnFailure, Request, now, reporting_failure

_OPENAI = (OpenAIResponsesModel, OpenAIChatCompletionsModel)
_FAILED_EVENTS = ("error", "response.error", "response.failed", "response.incomplete")


# Registered, not derived: the base's defaults would hide what the wrapped model overrides.
@Model.register
class ObservedModel:
    def __init__(
        self, model: Model, escalate_to: Model | None, requests: Mapping[int, Request]
    ) -> None:
        self._wrapped = model
        self._escalate_to = escalate_to
        self._requests = requests

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_wrapped"), name)

    async def get_response(
        self,
        system_instructions: str | None,
        input: Any,
        model_settings: ModelSettings,
        *args: Any,
        **kwargs: Any,
    ) -> ModelResponse:
        model, settings = self._adjust(input, model_settings)
        async with reporting_failure(*self._attempt(model, input), settings.timeout):
            return await model.get_response(system_instructions, input, settings, *args, **kwargs)

    async def stream_response(
        self,
        system_instructions: str | None,
        input: Any,
        model_settings: ModelSettings,
        *args: Any,
        **kwargs: Any,
    ) -> AsyncIterator[TResponseStreamEvent]:
        model, settings = self._adjust(input, model_settings)
        report_failure, started = self._attempt(model, input)
        async with reporting_failure(report_failure, started, settings.timeout):
            events = model.stream_response(system_instructions, input, settings, *args, **kwargs)
            completed = False
            try:
                async for event in events:
                    completed |= event.type == "response.completed"
                    if event.type in _FAILED_EVENTS:
                        await report_failure(None)  # now, since the runner reads no further
                    yield event
            finally:
                if isinstance(events, AsyncGenerator):
                    await events.aclose()
        if not completed:
            await report_failure(None)

    def _adjust(self, input: object, settings: ModelSettings) -> tuple[Model, ModelSettings]:
        """Return the model and the settings that this request should really have."""
        if (request := self._requests.get(id(input))) is None:
            return self._wrapped, settings
        # The SDK drops `tool_choice` once any tool has run, but ours is not what the user required.
        if settings.tool_choice is not None:
            request.run.tool_choice = settings.tool_choice
        elif request.run.tool_choice is not None:
            settings = dataclasses.replace(settings, tool_choice=request.run.tool_choice)
        if (other := self._escalate_to) is None or not request.escalate:
            return self._wrapped, settings
        first, second = _client_of(self._wrapped), _client_of(other)
        is_same_server = first and second and first.base_url == second.base_url
        is_same_account = is_same_server and first.api_key == second.api_key
        sees_history = is_same_account and isinstance(other, OpenAIResponsesModel)
        if request.turn.kept_by not in (None, "session") and not sees_history:
            warn_once(
                "not escalating: the server keeps this conversation, so escalate_to must be an "
                "OpenAIResponsesModel with the same address and API key"
            )
            return self._wrapped, settings
        if not is_same_server:
            fields = {f.name: getattr(settings, f.name) for f in dataclasses.fields(settings)}
            settings = type(settings)(**without_extras(fields))
        return other, settings

    def _attempt(self, model: Model, input: object) -> tuple[OnFailure, float]:
        """Return a function that reports this attempt's failure, and when the attempt started."""
        request = self._requests.get(id(input))
        if request is None:  # Another agent has borrowed the model, or it is called by hand.
            return lambda _: asyncio.sleep(0), now()
        request.model = model_name(model)

        async def report_failure(_: BaseException | None) -> None:
            request.started = now()  # A retry has the whole time limit again.
            await request.host.aobserve(model=request.model, ok=False)

        return report_failure, request.started


def _client_of(model: Model) -> Any:
    return model._client if isinstance(model, _OPENAI) else None


def model_name(model: Model) -> str:
    name = getattr(model, "model", None)  # a convention of the SDK's, not part of `Model`
    if not isinstance(name, str):
        name = "unknown"
    if "/" in name:
        return name
    if isinstance(model, _OPENAI):
        return f"openai/{name}"
    return f"{type(model).__name__}/{name}"


def make_ask(model: Model) -> Callable[[str], Awaitable[str]]:
    async def ask(prompt: str) -> str:
        # Not `Runner.run`, which would add to the run's trace, and upload it.
        response = await model.get_response(
            system_instructions=None,
            input=[{"role": "user", "content": prompt}],
            model_settings=ModelSettings(),
            tools=[],
            output_schema=None,
            handoffs=[],
            tracing=ModelTracing.DISABLED,
            previous_response_id=None,
            conversation_id=None,
            prompt=None,
        )
        return "".join(ItemHelpers.extract_text(item) or "" for item in response.output)

    return ask
