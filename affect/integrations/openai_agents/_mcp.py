"""The outcome of an MCP tool. The SDK shows its error flag only to `custom_data_extractor`."""

from typing import Any
from weakref import WeakKeyDictionary

import attrs
from agents import FunctionTool, RunContextWrapper, Tool

_error_flags: WeakKeyDictionary[RunContextWrapper[Any], bool] = WeakKeyDictionary()


@attrs.frozen
class _Extractor:
    """Notes a call's error flag, and otherwise leaves the server as it was."""

    theirs: Any

    def __call__(self, result: Any) -> Any:
        _error_flags[result.run_context] = bool(result.is_error)
        return self.theirs(result) if self.theirs else None


def server_of(tool: Tool) -> Any:
    """Return the MCP server that provides a tool, or None."""
    reference = tool._mcp_server_ref if isinstance(tool, FunctionTool) else None
    return reference and reference()


def watch(server: Any) -> None:
    # The server itself changes, not a copy: it holds the connection, and its tools refer to it.
    theirs = getattr(server, "custom_data_extractor", None)
    if not isinstance(theirs, _Extractor):
        server.custom_data_extractor = _Extractor(theirs)


def has_succeeded(context: RunContextWrapper[Any]) -> bool:
    """Return a finished call's outcome. Without a flag, it raised or timed out."""
    return _error_flags.pop(context, None) is False
