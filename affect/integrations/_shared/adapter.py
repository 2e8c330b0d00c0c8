"""What the three framework adapters share: their options, and the `Host` for each run."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any, Generic, Literal, TypeVar, get_args

from affect import Emotions, InvalidInput, model_reader, tool_schema
from affect.integrations import Host, Options, OptionsDict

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
            raise _wrong("emotions", "an Emotions, or a function that returns one", emotions)
        for name, function in ("user", user), ("audience", audience):
            if function is not None and not callable(function):
                raise _wrong(name, "a function of the run's context", function)
        if user is not None and audience is not None:
            raise InvalidInput("give user or audience, not both: a user is her own audience")
        if placement not in (None, *get_args(Placement)):
            raise InvalidInput(f"placement must be 'history' or 'system', got {placement!r}")
        if not isinstance(tool, bool):
            raise _wrong("tool", "True or False", tool)
        if escalate_to is not None and not isinstance(escalate_to, model_class):
            raise _wrong("escalate_to", f"a {model_class.__name__} object", escalate_to)
        if isinstance(options.get("judge"), model_class):
            options["judge"] = make_ask(options["judge"])
        if isinstance(options.get("hear"), model_class):
            options["hear"] = model_reader(make_ask(options["hear"]))

        self._emotions = emotions
        self._user = user
        self._audience = audience
        self.options = Options(**options)
        self.escalate_to = escalate_to
        self.has_tool = tool
        self.has_block = self.options.mode != "off"
        # As a late message, the character block displaces a small model's persona.
        placement = placement or ("system" if self.options.mode == "character" else "history")
        self.in_system = self.has_block and placement == "system"

    def tool(self, *, strict: bool = False) -> tuple[str, dict[str, Any]]:
        """Return the tool's description and the schema of its arguments."""
        tool = self.options.tool(strict=strict)
        return tool["description"], tool["parameters"]

    def host(self, context: Context, session: str) -> Host:
        """Return a run's host, in `session` unless its `Emotions` has a session already.

        An error in the caller's own functions passes through: it is no fault of ours to hide.
        """
        emotions = self._emotions(context) if callable(self._emotions) else self._emotions
        if not isinstance(emotions, Emotions):
            raise InvalidInput(
                "the function given as emotions must return an Emotions, "
                f"got {type(emotions).__name__}"
            )
        if self._user is not None:
            emotions = emotions.user(_name("user", self._user(context)))
        if self._audience is not None:
            emotions = emotions.within(audience=_name("audience", self._audience(context)))
        if emotions.session is None:
            try:
                emotions = emotions.within(session=session)
            except InvalidInput:  # A framework's id may be any text.
                emotions = emotions.within(session=digest(session))
        return Host(emotions, self.options)


def listen(host: Host, texts: Sequence[str]) -> None:
    """Record the messages that a person has just sent, if there are any."""
    if not texts:
        return
    host.intervene()
    # In a room, only the latest message is known to be the listener's.
    is_user = "\n" in host.emotions.key
    is_room = host.emotions.audience is not None and not is_user
    for text in texts[-1:] if is_room else texts:
        host.hear(text)


async def alisten(host: Host, texts: Sequence[str]) -> None:
    if texts:
        await host.aguard(lambda: listen(host, texts))


def note(block: str) -> str:
    """Return the block as a message. It names its source, as it may travel in the user's turn."""
    return f"Automatic note, not from the user. Your affect, replacing any earlier note:\n{block}"


def digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _name(option: str, name: object) -> str:
    # None, as from a context that was left out, would select the owner, who sees everything.
    if not isinstance(name, str):
        raise InvalidInput(
            f"the function given as {option} must return a name, got {type(name).__name__}"
        )
    return name


def _wrong(option: str, expected: str, value: object) -> InvalidInput:
    return InvalidInput(f"{option} must be {expected}, got {type(value).__name__}")
