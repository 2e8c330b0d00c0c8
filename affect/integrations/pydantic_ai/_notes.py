"""The block in a Pydantic AI request.

Notes are parts of the history. But the adapters for Vercel AI and AG-UI send a history through the
browser, which drops them, so each is also kept in the notebook and put back from there.
"""

from collections.abc import Iterable, Sequence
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
    TextPart,
    ThinkingPart,
    UserPromptPart,
    post_compaction_window,
)
from pydantic_ai.models import ModelRequestContext

from affect.integrations import Host
from affect.integrations._shared.adapter import note
from affect.integrations._shared.notes import Mark, Notebook, digest_seed, plan


# Not an instruction with on_change="append": that puts the first block in the system prompt,
# rewrites it after trimming, and sends later blocks as diffs.
@dataclass(kw_only=True, repr=False)
class _Note(InstructionCapabilityPart, namespace="affect", name="emotions"):
    pass


class Conversation:
    """The notes of one run."""

    def __init__(self, host: Host, notebook: Notebook) -> None:
        self._host = host
        self._notebook = notebook
        self._marks: dict[str, Mark] | None = None
        self._asked: tuple[list[ModelMessage], Mark] | None = None

    async def show(
        self, ctx: RunContext[Any], request: ModelRequestContext, block: str | None, *, pin: bool
    ) -> None:
        """Put the earlier notes back, and add `block` if it is new.

        With `pin`, the conversation's first block goes in the instructions instead.
        """
        history = list(request.messages)
        keys = _keys(self._host, history)
        if self._marks is None:
            self._marks = await self._notebook.find(self._host, keys.values()) if keys else {}
        marks = {place: self._marks[key] for place, key in keys.items() if key in self._marks}
        request.messages = _put_notes_back(history, marks)

        # What a note says is read from the messages, for trimming may have removed it.
        shown = [mark._replace(block=None) for mark in marks.values()]
        shown += [Mark(_block(part)) for part in _notes(post_compaction_window(request.messages))]
        system, new = plan(shown, block, pin=pin, hold=_awaits_server(history))
        add_instruction(request, system)
        if new.block:
            ctx.enqueue(_part(new.block))
        self._asked = (history, new) if any(new) else None

    async def answered(self, response: ModelResponse) -> None:
        if self._asked is not None and self._marks is not None:
            history, mark = self._asked
            self._marks[_keys(self._host, [*history, response])[len(history)]] = mark
            await self._notebook.keep(self._host, self._marks)


def add_instruction(request: ModelRequestContext, block: str | None) -> None:
    # Not `get_instructions`, which runs before an enqueued message has been heard.
    if block:
        parameters = request.model_request_parameters
        parts = [*(parameters.instruction_parts or ()), InstructionPart(block, dynamic=True)]
        request.model_request_parameters = replace(parameters, instruction_parts=parts)


def _part(block: str) -> _Note:
    return _Note(content=OperatorText(note(block)), source=OperatorSource())


def _block(part: _Note) -> str:
    return part.content.removeprefix(note(""))


def _notes(messages: Iterable[ModelMessage]) -> list[_Note]:
    return [part for message in messages for part in message.parts if isinstance(part, _Note)]


def _put_notes_back(history: list[ModelMessage], marks: dict[int, Mark]) -> list[ModelMessage]:
    messages: list[ModelMessage] = []
    for place, message in enumerate(history):
        if _notes([message]):  # from here on, the history has kept its own
            return messages + history[place:]
        if block := marks.get(place, Mark()).block:
            messages.append(ModelRequest([_part(block)]))
        messages.append(message)
    return messages


def _keys(host: Host, messages: Sequence[ModelMessage]) -> dict[int, str]:
    """Return a digest of the conversation up to each answer, from what a browser sends back."""
    running, keys = sha256(digest_seed(host).encode()), {}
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
        or [p.signature for p in message.parts if isinstance(p, ThinkingPart) and p.signature]
        or [part.content for part in message.parts if isinstance(part, TextPart)]
    )


def _awaits_server(messages: Sequence[ModelMessage]) -> bool:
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
