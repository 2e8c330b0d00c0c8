"""Our own formats: a state, a log line, the tool's call, a character file, Letta's file."""

from typing import Any, TypeVar, overload

from affect._util import checks
from affect.core.events import Event, check_event
from affect.core.records import Episode
from affect.core.state import State
from affect.errors import InvalidInput
from affect.formats import codec, lines

_Kind = TypeVar("_Kind", bound=State | Episode | Event)


def to_dict(state: State | Event | Episode) -> dict[str, Any]:
    """Turn a state or an episode into data for `json.dumps`, or an event into its log line."""
    if not isinstance(state, Event | Episode):
        checks.instance("state", state, State)
    return as_data(state)


@overload
def from_dict(data: dict[str, Any]) -> State: ...
@overload
def from_dict(data: dict[str, Any], *, kind: type[_Kind]) -> _Kind: ...
def from_dict(data: dict[str, Any], *, kind: type[Any] = State) -> Any:
    """Return the state that `to_dict` gave, or that a state file holds, in any released format.

    With `kind=Episode`, return an episode, and with `kind=events.Event`, a log line's event.
    Anything else is InvalidInput.
    """
    if not (isinstance(kind, type) and issubclass(kind, State | Episode | Event)):
        raise InvalidInput(f"kind must be State, Episode or Event, got {checks.shown(kind)}")
    return from_data(data, kind)


def as_data(record: object) -> dict[str, Any]:
    return lines.line_of(check_event(record)) if isinstance(record, Event) else codec.write(record)


def from_data(data: object, kind: type[Any]) -> Any:
    if issubclass(kind, Event):
        return checks.instance("the event", lines.event_of(data), kind)
    return codec.read(data, kind)
