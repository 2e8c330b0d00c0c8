"""Affect for an agent of the OpenAI Agents SDK."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, Unpack

from affect import Emotions, InvalidInput
from affect._util import needs
from affect.integrations._shared.adapter import TOOL_NAME, Adapter, AdapterOptions

with needs("openai-agents"):
    from agents import (
        Agent,
        FunctionTool,
        FunctionToolResult,
        Model,
        RunContextWrapper,
        ToolsToFinalOutputResult,
    )
    from agents.tool_context import ToolContext

    from affect.integrations.openai_agents._hooks import Hooks
    from affect.integrations.openai_agents._model import ObservedModel, make_ask

__all__ = ["with_emotions"]

_Context = TypeVar("_Context")


def with_emotions(
    agent: Agent[_Context],
    emotions: Emotions | Callable[[RunContextWrapper[_Context]], Emotions],
    **options: Unpack[AdapterOptions[RunContextWrapper[_Context], Model]],
) -> Agent[_Context]:
    """Return a copy of `agent` with the `emotions` tool, the block, and appraisal of outcomes.

    Its function and MCP tools are appraised, and so is its model if that is a `Model` rather than
    a name. Call this last: tools, hooks or a model that are set later are not covered.

    Args:
        agent: Is left unchanged.
        emotions: An `Emotions`, or a function from the run's `RunContextWrapper` to one.
        options: As for `EmotionsCapability`. Functions get the `RunContextWrapper`, and a model is
            the SDK's `Model`.
    """
    if not isinstance(agent, Agent):
        raise InvalidInput(f"agent must be an Agent, got {type(agent).__name__}")
    adapter = Adapter(emotions, Model, make_ask, **options)
    names = [each.qualified_name for each in agent.tools if isinstance(each, FunctionTool)]
    if adapter.has_tool and TOOL_NAME in names:
        raise InvalidInput(f"agent {agent.name!r} already has a tool called {TOOL_NAME}")
    if isinstance(agent.hooks, Hooks):
        raise InvalidInput(f"agent {agent.name!r} already has emotions")
    if adapter.escalate_to is not None and not isinstance(agent.model, Model):
        raise InvalidInput(
            "escalate_to needs agent.model to be a Model object, "
            "such as OpenAIProvider().get_model(name)"
        )
    hooks = Hooks(adapter, agent)

    async def call(context: ToolContext[_Context], arguments: str) -> str:
        return (await hooks.call(context).run.host(context).acall(arguments)).text

    changes: dict[str, Any] = {"hooks": hooks, "tools": list(map(hooks.observed, agent.tools))}
    if adapter.has_tool:
        changes["tools"].append(FunctionTool(TOOL_NAME, *adapter.tool(strict=True), call))
        changes["tool_use_behavior"] = _without_our_tool(agent.tool_use_behavior)
    # A name is resolved by the run's provider, which no hook is shown. If we resolved it to watch
    # the model, a run with a provider of its own would send its prompts to the wrong place.
    if isinstance(agent.model, Model):
        changes["model"] = ObservedModel(agent.model, adapter.escalate_to, hooks.requests)
    return agent.clone(**changes)


def _without_our_tool(behavior: Any) -> Any:
    """Return a `tool_use_behavior` under which our tool's answer is never the run's output."""
    if behavior != "stop_on_first_tool" and not callable(behavior):
        return behavior

    async def decide(context: RunContextWrapper[Any], results: list[FunctionToolResult]) -> Any:
        results = [result for result in results if result.tool.qualified_name != TOOL_NAME]
        if not results:
            return ToolsToFinalOutputResult(is_final_output=False)
        if callable(behavior):
            answer = behavior(context, results)
            return await answer if inspect.isawaitable(answer) else answer
        return ToolsToFinalOutputResult(is_final_output=True, final_output=results[0].output)

    return decide
