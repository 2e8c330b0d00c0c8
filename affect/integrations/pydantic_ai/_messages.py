"""A Pydantic AI run's messages: which are a person's, and which carry the block."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.messages import (
    InstructionCapabilityPart,
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    NativeToolCallPart,
    NativeToolReturnPart,
    OperatorSource,
    OperatorText,
    TextContent,
    TextPart,
    ThinkingPart,
    UserContent,
    UserPromptPart,
    post_compaction_window,
)
from pydantic_ai.models import ModelRequestContext

from affect.integrations._shared.adapter import Decision
from affect.integrations._shared.calls import is_in_a_tool
from affect.integrations._shared.reminders import Mark, Marks, reminder


class Inbox:
    """The messages that a person has sent to one run, until they are taken.

    A history cannot tell: tools and summaries write `UserPromptPart`s too. So this reads the two
    ways in, the run's start and its queue.
    """

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._enqueued: list[UserPromptPart] = []

    @contextmanager
    def receiving(self, ctx: RunContext[Any]) -> Iterator[None]:
        """Collect the run's prompt now, and whatever is enqueued until the block ends."""
        self._texts = _opening(ctx)
        queue: Any = ctx.pending_messages

        def enqueued() -> None:
            if not is_in_a_tool():
                self._enqueued += _prompts(m for pending in queue[-1:] for m in pending.messages)

        with queue.watch_append(enqueued):
            yield

    def take(self, history: Sequence[ModelMessage]) -> list[str]:
        """Return the new messages. One that is enqueued waits until it has joined `history`."""
        texts, self._texts = self._texts, []
        delivered = {part.timestamp for part in _prompts(history)} if self._enqueued else ()
        for part in [part for part in self._enqueued if part.timestamp in delivered]:
            self._enqueued.remove(part)
            texts.append(_text(part.content))
        return texts


def _opening(ctx: RunContext[Any]) -> list[str]:
    if ctx.prompt is not None:
        return [_text(ctx.prompt)]
    # The adapters for user interfaces give the prompt as the end of the history. A request with a
    # `run_id` has been through a run already, and is only being resumed.
    unsent = [m for m in ctx.messages[-1:] if isinstance(m, ModelRequest) and m.run_id is None]
    return [_text(part.content) for part in _prompts(unsent)]


def _prompts(messages: Iterable[ModelMessage]) -> list[UserPromptPart]:
    return [part for each in messages for part in each.parts if isinstance(part, UserPromptPart)]


def _text(content: str | Sequence[UserContent]) -> str:
    items = [content] if isinstance(content, str) else content
    texts = (item.content if isinstance(item, TextContent) else item for item in items)
    return "\n".join(text for text in texts if isinstance(text, str))


# Not an instruction with on_change="append": that puts the first block in the system prompt,
# rewrites it after trimming, and sends later blocks as diffs.
@dataclass(kw_only=True, repr=False)
class _Reminder(InstructionCapabilityPart, namespace="affect", name="emotions"):
    pass


class Reminders:
    """The reminders of one run.

    They are parts of the history. But the adapters for Vercel AI and AG-UI send a history through
    the browser, which drops them, so they are also put back from their marks.
    """

    def __init__(self, marks: Marks) -> None:
        self._marks = marks
        self._history: list[ModelMessage] = []
        self._new = Mark()

    def replay(self, request: ModelRequestContext) -> list[Mark]:
        """Put the earlier reminders back, and return the marks of what the request shows."""
        history = self._history = list(request.messages)
        keys = _keys(self._marks.seed, history)
        found = self._marks.find(keys.values())
        marks = {place: found[key] for place, key in keys.items() if key in found}
        request.messages = _put_back(history, marks)
        # What a reminder says is read from the messages, for trimming may have removed it.
        parts = _reminders(post_compaction_window(request.messages))
        shown = [Mark(part.content.removeprefix(reminder(""))) for part in parts]
        return [Mark(system=mark.system) for mark in marks.values()] + shown

    def show(self, ctx: RunContext[Any], request: ModelRequestContext, decision: Decision) -> None:
        self._new = decision.new
        if decision.new.block:
            ctx.enqueue(_part(decision.new.block))
        if decision.system:  # Not `get_instructions`, which runs before a queued message is heard.
            parameters = request.model_request_parameters
            part = InstructionPart(decision.system, dynamic=True)
            parts = [*(parameters.instruction_parts or ()), part]
            request.model_request_parameters = replace(parameters, instruction_parts=parts)

    def answered(self, response: ModelResponse) -> None:
        if any(self._new):
            key = _keys(self._marks.seed, [*self._history, response])[len(self._history)]
            self._marks.keep(key, self._new, is_unique=bool(_signatures(response)))


def _part(block: str) -> _Reminder:
    return _Reminder(content=OperatorText(reminder(block)), source=OperatorSource())


def _reminders(messages: Iterable[ModelMessage]) -> list[_Reminder]:
    return [part for message in messages for part in message.parts if isinstance(part, _Reminder)]


def _put_back(history: list[ModelMessage], marks: dict[int, Mark]) -> list[ModelMessage]:
    messages: list[ModelMessage] = []
    for place, message in enumerate(history):
        if _reminders([message]):  # from here on, the history has kept its own
            return messages + history[place:]
        if block := marks.get(place, Mark()).block:
            messages.append(ModelRequest([_part(block)]))
        messages.append(message)
    return messages


def _keys(seed: str, messages: Sequence[ModelMessage]) -> dict[int, str]:
    """Return a digest of the conversation up to each answer, from what a browser sends back."""
    running, keys = sha256(seed.encode()), {}
    for place, message in enumerate(messages):
        for text in _identity(message):
            running.update(text.encode(errors="surrogatepass"))
        if isinstance(message, ModelResponse):
            running.update(b"\n")
            keys[place] = running.hexdigest()[:32]
    return keys


def _identity(message: ModelMessage) -> list[str]:
    if isinstance(message, ModelRequest):
        prompts = (part.content for part in message.parts if isinstance(part, UserPromptPart))
        items = (item for each in prompts for item in ([each] if isinstance(each, str) else each))
        return [item for item in items if isinstance(item, str)]
    return (
        [call.tool_call_id for call in message.tool_calls]
        or _signatures(message)
        or [part.content for part in message.parts if isinstance(part, TextPart)]
    )


def _signatures(response: ModelResponse) -> list[str]:
    return [p.signature for p in response.parts if isinstance(p, ThinkingPart) and p.signature]


def awaits_server(messages: Sequence[ModelMessage]) -> bool:
    """Return whether a provider's own tool lacks its result. Only results may follow its call."""
    waiting: set[str] = set()
    for message in messages:
        for part in message.parts:
            if isinstance(part, NativeToolCallPart):
                waiting.add(part.tool_call_id)
            elif isinstance(part, NativeToolReturnPart):
                waiting.discard(part.tool_call_id)
            elif isinstance(part, UserPromptPart):
                waiting.clear()
    return bool(waiting)
