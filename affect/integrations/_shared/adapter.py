"""What the framework adapters share: their options, sessions, and the words around the block."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from hashlib import sha256
from typing import Any, Generic, Literal, TypeVar, get_args

from affect import Emotions, InvalidInput, tool_schema
from affect.integrations import Host, read_json
from affect.stores import MemoryStore

Context = TypeVar("Context")
Value = TypeVar("Value")
Mode = Literal["full", "tendencies", "off"]
Placement = Literal["history", "system"]

TOOL_NAME: str = tool_schema()["title"]

_REMEMBERED = 10_000

_delegated = ContextVar("affect_delegated", default=False)


class Options(Generic[Context]):
    """An adapter's arguments, checked when it is built rather than in the middle of a run."""

    def __init__(
        self,
        emotions: Emotions | Callable[[Context], Emotions],
        mode: Mode,
        placement: Placement,
        exempt: Iterable[str],
        details: bool,
        audience: Callable[[Context], str] | None,
        people: bool,
        tool: bool,
    ) -> None:
        if not isinstance(emotions, Emotions) and not callable(emotions):
            raise InvalidInput(
                "emotions must be an Emotions, or a function that returns one, "
                f"got {type(emotions).__name__}"
            )
        if placement not in get_args(Placement):
            raise InvalidInput(f"placement must be 'history' or 'system', got {placement!r}")
        if not isinstance(tool, bool):
            raise InvalidInput(f"tool must be True or False, got {type(tool).__name__}")
        if audience is not None and not callable(audience):
            raise InvalidInput(
                f"audience must be a function of the run's context, got {type(audience).__name__}"
            )
        self._emotions = emotions
        self._audience = audience
        self._settings: dict[str, Any] = {
            "mode": mode,
            "exempt": exempt if isinstance(exempt, str) else frozenset(exempt),
            "details": details,
            "people": people,
        }
        unused = Emotions("unused", store=MemoryStore())
        self._sample = Host(unused, **self._settings)  # which checks them
        self.has_tool = tool
        self.has_block = mode != "off"
        self.in_system = self.has_block and placement == "system"

    def tool(self, *, strict: bool = False) -> tuple[str, dict[str, Any]]:
        """The tool's description and the schema of its arguments."""
        tool = self._sample.tool(strict=strict)
        return tool["description"], tool["parameters"]

    def host(self, context: Context, session: str | None) -> Host:
        """The host for a run. The user's function may raise: that is no fault of ours to hide."""
        emotions = self._emotions(context) if callable(self._emotions) else self._emotions
        if not isinstance(emotions, Emotions):
            raise InvalidInput(
                "the function given as emotions must return an Emotions, "
                f"got {type(emotions).__name__}"
            )
        if self._audience is not None:
            # None, as from a context that was left out, would be the owner, who sees everything.
            if not isinstance(name := self._audience(context), str):
                raise InvalidInput(
                    f"the function given as audience must return a name, got {type(name).__name__}"
                )
            emotions = emotions.within(audience=name)
        if session is not None and emotions.session is None and self._settings["details"]:
            try:
                emotions = emotions.within(session=session)
            except InvalidInput:  # a framework's id may be any text
                emotions = emotions.within(session=digest(session))
        return Host(emotions, **self._settings)


class Recent(Generic[Value]):
    """A mapping that threads may share, which keeps only the entries most recently used."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, Value] = OrderedDict()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()  # a lock cannot be copied, and adapters can

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
            return self._entries.get(key)

    def put(self, key: Hashable, value: Value) -> Value:
        with self._lock:
            self._entries[key] = value
            self._entries.move_to_end(key)
            if len(self._entries) > _REMEMBERED:
                self._entries.popitem(last=False)
        return value


@contextmanager
def running_a_tool() -> Iterator[None]:
    """An agent that starts inside is a subagent: its prompt is a model's words, not a person's."""
    token = _delegated.set(True)
    try:
        yield
    finally:
        _delegated.reset(token)


def is_subagent() -> bool:
    return _delegated.get()


def parsed(arguments: object) -> object:
    """A call's arguments as data, so that neither spacing nor the order of keys tells two apart."""
    try:
        return read_json(arguments or "{}") if isinstance(arguments, str) else arguments
    except InvalidInput:
        return arguments


def returned(result: object) -> object:
    """A tool's result as an output. None would mean that we do not know it."""
    return "" if result is None else result


def raised(error: BaseException | None) -> object:
    """An exception as an output. With its type's name, no search that found nothing is silent."""
    try:
        return str(error)
    except Exception:
        return error


def digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def note(block: str) -> str:
    """The block as a message. It says whose it is, for it may travel in the user's turn."""
    return f"Automatic note, not from the user. Your affect, replacing any earlier note:\n{block}"
