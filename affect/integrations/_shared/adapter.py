"""What the three framework adapters share: their options, and what a run does at each step."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeVar, get_args
from uuid import uuid4

from affect import Emotions, InvalidInput, Loop, model_reader, tool_schema
from affect._util import checks
from affect.integrations import Host, Options, OptionsDict
from affect.integrations._shared.calls import end_with_the_tool
from affect.integrations._shared.reminders import Mark, Notebook, digest

Context = TypeVar("Context")
Model = TypeVar("Model")
Placement = Literal["history", "system"]

TOOL_NAME: str = tool_schema()["title"]


class AdapterOptions(OptionsDict, Generic[Context, Model], total=False):
    """The keyword arguments of an adapter."""

    user: Callable[[Context], str] | None
    audience: Callable[[Context], str] | None
    placement: Placement | None
    tool: bool
    escalate_to: Model | None


class Adapter(Generic[Context, Model]):
    """An adapter's arguments, checked when it is built rather than in the middle of a run.

    Args:
        model_class: The framework's base class of models.
        make_ask: Turns such a model into a function from a prompt to the reply's text.
    """

    def __init__(
        self,
        emotions: Emotions | Callable[[Context], Emotions],
        model_class: type[Any],
        make_ask: Callable[[Model], Callable[[str], Any]],
        /,
        *,
        user: Callable[[Context], str] | None = None,
        audience: Callable[[Context], str] | None = None,
        placement: Placement | None = None,
        tool: bool = True,
        escalate_to: Model | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(emotions, Emotions) and not callable(emotions):
            raise _wrong("emotions", "be an Emotions, or a function that returns one", emotions)
        for name, function in ("user", user), ("audience", audience):
            if function is not None and not callable(function):
                raise _wrong(name, "be a function of the run's context", function)
        if user is not None and audience is not None:
            raise InvalidInput("give user or audience, not both: a user is her own audience")
        if placement is not None:
            checks.one_of("placement", placement, get_args(Placement))
        if escalate_to is not None and not isinstance(escalate_to, model_class):
            raise _wrong("escalate_to", f"be a {model_class.__name__} object", escalate_to)
        if isinstance(options.get("judge"), model_class):
            options["judge"] = make_ask(options["judge"])
        if isinstance(options.get("hear"), model_class):
            options["hear"] = model_reader(make_ask(options["hear"]))

        self._emotions = emotions
        self._user = user
        self._audience = audience
        self.options = Options(**options)
        self.escalate_to = escalate_to
        self.has_tool = checks.flag("tool", tool)
        self.notebook = Notebook()
        # As a late message, the character block displaces a small model's persona.
        placement = placement or ("system" if self.options.mode == "character" else "history")
        self.in_system = self.options.mode != "off" and placement == "system"

    def tool(self, *, strict: bool = False) -> tuple[str, dict[str, Any]]:
        """Return the tool's description and the schema of its arguments."""
        tool = self.options.tool(strict=strict)
        return tool["description"], tool["parameters"]

    def emotions(self, context: Context) -> Emotions:
        """Return a run's `Emotions`. An error in the caller's own functions passes through."""
        emotions = self._emotions(context) if callable(self._emotions) else self._emotions
        if not isinstance(emotions, Emotions):
            raise _wrong("the function given as emotions", "return an Emotions", emotions)
        if self._user is not None:
            return emotions.user(_name("user", self._user(context)))
        if self._audience is not None:
            return emotions.within(audience=_name("audience", self._audience(context)))
        return emotions


class Decision(NamedTuple):
    """What to do with a model request."""

    stop: Loop | None = None  # Raise `Stuck` instead of sending it.
    escalate: bool = False  # Send it to the model `escalate_to`.
    system: str | None = None  # End its system prompt with this block.
    new: Mark = Mark()  # Add a reminder of `new.block`, and keep the mark with the answer.


class Run:
    """One run of one agent. Methods that take a host wait for the store, so use its `guard`.

    Args:
        conversation: The framework's id of the conversation. Without one, the run is a session.
        is_subagent: Whether the session ends with the run.
    """

    def __init__(
        self, adapter: Adapter[Any, Any], conversation: str | None, *, is_subagent: bool
    ) -> None:
        self.adapter = adapter
        self.id = uuid4().hex
        self.session = conversation or self.id
        self.is_subagent = is_subagent

    def host(self, context: object) -> Host:
        """Return the host for one step, in the run's session unless its `Emotions` has one."""
        emotions = self.adapter.emotions(context)
        if emotions.session is None:
            try:
                emotions = emotions.within(session=self.session)
            except InvalidInput:  # A framework's id may be any text.
                emotions = emotions.within(session=digest(self.session))
        return Host(emotions, self.adapter.options)

    def listen(self, host: Host, texts: Sequence[str]) -> None:
        """Record the messages that a person has just sent, if there are any."""
        if texts:
            host.intervene()
        # In a room, only the latest message is known to be the listener's.
        is_room = host.emotions.audience is not None and host.emotions.user_name is None
        for text in texts[-1:] if is_room else texts:
            host.hear(text)

    def before_request(
        self,
        host: Host,
        said: Sequence[str],
        replay: Callable[[], Iterable[Mark]],
        *,
        is_fixed: bool,
        hold: bool = False,
    ) -> Decision:
        """Hear what a person has said, and decide on the next model request.

        Args:
            replay: Puts the earlier reminders back in the request, and returns their marks.
            is_fixed: Whether the system prompt must stay as it was in the first request.
            hold: Delays a new reminder, where the provider would refuse one.
        """
        self.listen(host, said)
        if loop := host.must_stop():
            self.end(host)
            return Decision(stop=loop)
        if self._ends_session(host):
            end_with_the_tool(host)
        escalate = self.adapter.escalate_to is not None and host.loop() is not None
        block = host.block()
        if host.options.mode == "off" or (self.adapter.in_system and not is_fixed):
            return Decision(escalate=escalate, system=block)

        pinned = latest = None
        for mark in replay():
            pinned, latest = mark.system or pinned, mark.block or latest
        system = (pinned or block) if self.adapter.in_system else None
        has_changed = not hold and block != (latest or system)
        new = Mark(block if has_changed else None, None if system == pinned else system)
        return Decision(escalate=escalate, system=system, new=new)

    def end(self, host: Host) -> None:
        """End a subagent's own session."""
        if self._ends_session(host):
            host.end_session()

    def _ends_session(self, host: Host) -> bool:
        return self.is_subagent and host.emotions.session == self.session


def without_extras(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the model settings that another server may see. The rest can hold an API key."""
    return {name: value for name, value in settings.items() if not name.startswith("extra_")}


def _name(option: str, name: object) -> str:
    # None, as from a context that was left out, would select the owner, who sees everything.
    if not isinstance(name, str):
        raise _wrong(f"the function given as {option}", "return a name", name)
    return name


def _wrong(subject: str, expected: str, value: object) -> InvalidInput:
    return InvalidInput(f"{subject} must {expected}, got {type(value).__name__}")
