"""The block in a request of the OpenAI Agents SDK.

No hook can add to a session, so notes are kept in the notebook and put back in each request.
"""

import json
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any

from affect.integrations import Host
from affect.integrations._shared.adapter import digest, note
from affect.integrations._shared.notes import Mark, Notebook, digest_seed, plan


class Conversation:
    """The notes of one run."""

    def __init__(self, notebook: Notebook) -> None:
        self._pinned: str | None = None
        self._notebook = notebook
        self._marks: dict[str, Mark] | None = None
        self._asked: tuple[str, Mark] | None = None
        self._shown: list[Mark] = []

    async def show(
        self, host: Host, items: list[Any], block: str | None, *, role: str, pin: bool
    ) -> str | None:
        """Put the earlier notes back among `items`, and add the block if it differs.

        With `pin`, return the conversation's first block, which belongs in the instructions.
        """
        keys = host.guard(lambda: _keys(digest_seed(host), items))
        if keys is None:
            return self._pinned
        if self._marks is None:
            self._marks = await self._notebook.find(host, keys) if len(items) > 1 else {}
        marks = [self._marks[key] for key in keys if key in self._marks]
        # When the server keeps the history, we are shown only what is new: tools' outputs.
        is_continued = bool(items) and str(items[0].get("type")).endswith("_output")
        earlier = [*self._shown, *marks] if is_continued else marks
        self._pinned, new = plan(earlier, block, pin=pin)
        self._shown = [*earlier, new]
        self._asked = (keys[-1], new._replace(place=len(items))) if any(new) else None
        for mark in reversed([*marks, new._replace(place=len(items))]):
            if mark.block:
                items.insert(mark.place, {"role": role, "content": note(mark.block)})
        return self._pinned

    async def answered(self, host: Host, answer: Callable[[], Iterable[Any]]) -> None:
        if self._asked is not None and self._marks is not None:
            start, mark = self._asked
            # With the answer's ids in the digest, two conversations that open alike stay apart.
            if keys := host.guard(lambda: _keys(start, answer())):
                self._marks[keys[-1]] = mark
                await self._notebook.keep(host, self._marks)


def _keys(start: str, items: Iterable[Any]) -> list[str]:
    """Return a digest of the conversation before the first item, and after each."""
    return list(accumulate(items, _chain, initial=start))


def _chain(start: str, item: Any) -> str:
    if item.get("type") == "reasoning":  # `reasoning_item_id_policy` may take its id away
        item = {key: value for key, value in item.items() if key != "id"}
    return digest(start + json.dumps(item, sort_keys=True, default=repr))
