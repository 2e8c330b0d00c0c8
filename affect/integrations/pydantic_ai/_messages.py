"""Which words in a Pydantic AI run are a person's."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    TextContent,
    UserContent,
    UserPromptPart,
)

from affect.integrations._shared.calls import is_in_a_tool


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
