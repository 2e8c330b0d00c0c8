"""A framework's tool calls: their outcomes as `Host.observe` takes them, and their subagents."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from affect import InvalidInput
from affect._util import read_json
from affect.integrations import Host

Outcome = dict[str, Any]

_subagents: ContextVar[dict[str | None, Host] | None] = ContextVar("affect_subagents", default=None)


@contextmanager
def running_a_tool(host: Host) -> Iterator[Callable[[Outcome], None]]:
    """Mark the agents that start inside as subagents.

    Yields a function that ends their sessions and records the tool's outcome, for use afterwards.
    """

    def record(outcome: Outcome) -> None:
        for subagent in subagents.values():
            subagent.end_session()
        host.observe(**outcome)

    subagents: dict[str | None, Host] = {}
    token = _subagents.set(subagents)
    try:
        yield record
    finally:
        _subagents.reset(token)


def is_in_a_tool() -> bool:
    """Return whether a tool is running this code. A prompt here is not a person's."""
    return _subagents.get() is not None


def end_with_the_tool(host: Host) -> None:
    """Have the running tool end this session too: no hook reports that a subagent has raised."""
    if (subagents := _subagents.get()) is not None:
        subagents[host.emotions.session] = host


def parse_arguments(arguments: object) -> object:
    """Parse JSON text, so that spacing and the order of keys do not make two calls differ."""
    try:
        return read_json(arguments or "{}") if isinstance(arguments, str) else arguments
    except InvalidInput:
        return arguments


def result_output(result: object) -> object:
    """Return a tool's result as an output. To `observe`, None would mean "not known"."""
    return "" if result is None else result


def error_output(error: BaseException | None) -> object:
    """Return an exception's message alone, so that a search with no match stays a quiet failure."""
    try:
        return str(error)
    except Exception:
        return error


def unknown_tool(name: str, arguments: object) -> Outcome:
    """Return the outcome of a call to a tool that does not exist.

    A made-up name is the model's text, and a tool's name is stored, so all share one name.
    """
    return {
        "tool": "unknown tool",
        "ok": False,
        "arguments": [name, parse_arguments(arguments)],
        "output": "Error: there is no such tool",
    }
