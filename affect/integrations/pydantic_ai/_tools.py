"""The outcomes of a Pydantic AI run's tool calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from pydantic_ai import RunContext
from pydantic_ai.exceptions import (
    ApprovalRequired,
    CallDeferred,
    RunCancelled,
    SkipToolExecution,
    UsageLimitExceeded,
)
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart, ToolReturnPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import AgentDepsT
from pydantic_ai.toolsets import ToolsetTool, WrapperToolset

from affect.integrations import Host
from affect.integrations._shared.calls import (
    error_output,
    parse_arguments,
    result_output,
    running_a_tool,
    unknown_tool,
)

NOT_FAILURES = (ApprovalRequired, CallDeferred, RunCancelled, SkipToolExecution, UsageLimitExceeded)


class Outcomes:
    """Observes each call of one run once.

    Most are seen as they run. Calls to deferred, output and made-up tools never run here, so
    their outcomes are read from the history.
    """

    def __init__(self, host: Host) -> None:
        self.host = host
        self.batch = uuid4().hex
        self._unobserved: dict[str, ToolCallPart] = {}
        self._offered: set[str] = set()
        # Where a success in the history is a tool's own, rather than a capability's stand-in.
        self._counts_success: set[str] = set()

    def resume(self, history: Sequence[ModelMessage]) -> None:
        """Expect the results of the calls that an earlier run deferred."""
        calls, results = _last_turn(history)
        self._unobserved = {c.tool_call_id: c for c in calls if c.tool_call_id not in results}
        self._counts_success = {call.tool_name for call in self._unobserved.values()}
        self._offered = set(self._counts_success)

    def expect(self, response: ModelResponse, offer: ModelRequestParameters) -> None:
        """Expect the results of a response's calls, which are judged as one batch."""
        self.batch = uuid4().hex
        self._unobserved = {call.tool_call_id: call for call in response.tool_calls}
        self._offered = {tool.name for tool in (*offer.function_tools, *offer.output_tools)}
        self._counts_success |= {t.name for t in offer.function_tools if t.kind == "external"}

    def defer(self, tool: str) -> None:
        self._counts_success.add(tool)

    def ignore(self, call_id: str | None) -> None:
        self._unobserved.pop(call_id or "", None)

    async def observe(self, call_id: str | None, **outcome: Any) -> None:
        self.ignore(call_id)
        await self.host.aobserve(**outcome, batch=self.batch)

    async def catch_up(self, history: Sequence[ModelMessage]) -> None:
        """Observe the calls whose results are only in the history."""
        for call_id, result in _last_turn(history)[1].items():
            if (call := self._unobserved.pop(call_id, None)) is None:
                continue
            name, failed = call.tool_name, result.outcome in ("failed", "retried")
            if failed and name not in self._offered:
                await self.observe(call_id, **unknown_tool(name, call.args))
            elif failed or (result.outcome == "success" and name in self._counts_success):
                self._counts_success.add(name)  # so that a valid output resolves an invalid one
                arguments, output = parse_arguments(call.args), result_output(result.content)
                await self.observe(
                    call_id, tool=name, ok=not failed, arguments=arguments, output=output
                )


def _last_turn(
    history: Sequence[ModelMessage],
) -> tuple[list[ToolCallPart], dict[str, ToolReturnPart]]:
    """Return the latest response's calls, and the results after it by their call's id."""
    results: dict[str, ToolReturnPart] = {}
    for message in reversed(history):
        if isinstance(message, ModelResponse):
            return message.tool_calls, results
        results |= {p.tool_call_id: p for p in message.parts if isinstance(p, ToolReturnPart)}
    return [], results


# Not `wrap_tool_execute`: there, an error that another capability has handled is a success.
@dataclass
class ObservedToolset(WrapperToolset[AgentDepsT]):
    outcomes: Outcomes

    async def call_tool(
        self,
        name: str,
        tool_args: dict[str, Any],
        ctx: RunContext[AgentDepsT],
        tool: ToolsetTool[AgentDepsT],
    ) -> Any:
        async def observe(ok: bool, output: object) -> None:
            self.outcomes.ignore(ctx.tool_call_id)
            call = {"tool": name, "arguments": tool_args, "batch": self.outcomes.batch}
            await self.outcomes.host.aguard(lambda: record(call | {"ok": ok, "output": output}))

        try:
            with running_a_tool(self.outcomes.host) as record:
                result = await super().call_tool(name, tool_args, ctx, tool)
        except NOT_FAILURES as pause:
            if isinstance(pause, CallDeferred):
                self.outcomes.defer(name)
            raise
        except Exception as error:
            await observe(False, error_output(error))
            raise
        await observe(True, result_output(result))
        return result
