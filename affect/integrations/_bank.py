"""One bank on a Hindsight server, through its HTTP API.

Not through `hindsight-client`, which takes seconds to import: each start of a host would pay.
"""

import asyncio
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from affect.core.extras import needs
from affect.integrations import read_json

with needs("hindsight"):
    import aiohttp

_OUTAGES = (408, 429, 502, 503, 504)
_PAGE = 100


class Refused(Exception):
    """An answer that is an error. Its body is left out, for it may echo the request."""

    def __init__(self, status: int, reason: str | None) -> None:
        super().__init__(f"HTTP {status} {reason}")
        self.status = status


@attrs.frozen(kw_only=True)
class Bank:
    """Each method blocks, and needs a thread with no running loop."""

    server: str = attrs.field(repr=False)
    token: str = attrs.field(repr=False)
    name: str
    timeout: float = 120.0  # a server may run a language model over what it retains

    def retain(self, item: Mapping[str, object]) -> None:
        self._request("POST", "/memories", json={"items": [item], "async": False})

    def recall(self, query: str, *, tokens: int, tag: str | None) -> list[dict[str, str]]:
        """The metadata of each fact that matches, best first."""
        search = {
            "query": " ".join(query.replace("\0", " ").split()),
            "types": ["world", "experience"],  # an observation belongs to no one document
            "max_tokens": tokens,
            "include": {"entities": None},
        }
        if tag is not None:
            search |= {"tags": [tag], "tags_match": "any_strict"}
        found = self._if_there("POST", "/memories/recall", json=search)
        return [result.get("metadata") or {} for result in found["results"]] if found else []

    def documents(self, tags: Sequence[str]) -> Iterator[str]:
        """The ids of the documents with any of these tags, or with none given, of all."""
        only = {"tags": list(tags), "tags_match": "any_strict"} if tags else {}
        for offset in itertools.count(0, _PAGE):
            page = self._if_there(
                "GET", "/documents", params={"limit": _PAGE, "offset": offset, **only}
            )
            items = page["items"] if page else []
            yield from (item["id"] for item in items)
            if len(items) < _PAGE:
                return

    def remove(self, document: str) -> None:
        self._if_there("DELETE", f"/documents/{document}")

    def delete(self) -> None:
        self._if_there("DELETE", "")

    def _if_there(self, method: str, path: str, **options: Any) -> Any:
        """None if there is no such bank or document."""
        try:
            return self._request(method, path, **options)
        except Refused as error:
            if error.status != 404:
                raise
            return None

    def _request(self, method: str, path: str, **options: Any) -> Any:
        url = f"{self.server.rstrip('/')}/v1/default/banks/{self.name}{path}"
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        timeout = aiohttp.ClientTimeout(total=self.timeout)

        async def run() -> Any:
            async with (
                aiohttp.ClientSession(timeout=timeout, trust_env=True) as session,
                session.request(method, url, headers=headers, **options) as answer,
            ):
                if not answer.ok:
                    raise Refused(answer.status, answer.reason)
                return read_json(await answer.read())

        with asyncio.Runner(loop_factory=_Loop) as runner:
            return runner.run(run())


class _Loop(asyncio.SelectorEventLoop):
    # aiohttp looks hosts up in an executor, and those refuse work once Python begins to exit:
    # just when a short script's last episodes are being sent.
    async def run_in_executor(self, _: object, function: Any, *arguments: Any) -> Any:  # type: ignore[override]
        return function(*arguments)


def cause(error: BaseException) -> str:
    """For the log. Other errors' own words may quote a request or an answer."""
    if isinstance(error, Refused | OSError):
        return str(error) or "no answer in time"
    return type(error).__name__


def is_outage(error: Exception) -> bool:
    if isinstance(error, Refused):
        return error.status in _OUTAGES
    return isinstance(error, OSError | aiohttp.ClientError)
