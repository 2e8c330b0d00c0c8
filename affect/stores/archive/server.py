"""JSON requests to a Hindsight server.

The standard library sends them. `hindsight-client` takes seconds to import, and every start of a
host would pay for that.
"""

import base64
import json
import os
import time
from contextlib import suppress
from typing import Any, NoReturn, Self
from urllib.parse import unquote, urlsplit

import attrs

from affect import __version__
from affect._util import read_json
from affect._util.threads import NoAnswer, import_before_fork
from affect.errors import InvalidInput

_OUTAGES = (408, 429, 502, 503, 504)
_ANSWER_LIMIT = 64 * 2**20
# Cloudflare, in front of a server, refuses urllib's own User-Agent.
_HEADERS = {"Content-Type": "application/json", "User-Agent": f"agent-affect/{__version__}"}
_NOT_HINDSIGHT = "the answer is not Hindsight's; check the URL"
_HINTS = {
    **dict.fromkeys((301, 302, 303, 307, 308), "redirects are not followed, so give the final URL"),
    **dict.fromkeys((401, 403), "check HINDSIGHT_API_URL and HINDSIGHT_API_TOKEN, or token="),
    404: "check the URL, which should not end in /v1",
}

import_before_fork("urllib.request")
import_before_fork("encodings.idna")  # which the first look-up of a host imports


class HindsightError(Exception):
    """A request failed. The message never quotes the answer, which may echo an episode."""


class Refused(HindsightError):
    """The server answered with an error status."""

    def __init__(self, status: int, body: bytes) -> None:
        hint = f": {_HINTS[status]}" if status in _HINTS else ""
        super().__init__(f"HTTP {status}{hint}")
        self.status = status
        self.body = body


class Unreachable(HindsightError):
    """No whole answer came in time."""


class _Answer(dict[str, Any]):
    def __missing__(self, key: str) -> NoReturn:
        raise HindsightError(_NOT_HINDSIGHT)


@attrs.frozen
class Server:
    """Where requests go, and the credentials that go with them."""

    url: str = attrs.field(repr=False)
    token: str = attrs.field(repr=False)

    @classmethod
    def configured(
        cls, url: str | None, token: str | None, variable: str = "HINDSIGHT_API_URL"
    ) -> Self:
        """Check a URL and a token. None means the environment's."""
        url = _setting("url", url, variable)
        if not _is_http(url):
            raise InvalidInput(
                f"url, or {variable}, must be a server such as http://127.0.0.1:8888"
            )
        return cls(url, _setting("token", token, "HINDSIGHT_API_TOKEN"))

    @classmethod
    def at(cls, address: str) -> Self:
        """Return a server that a state lists. It gets credentials only if the user has named it."""
        for variable in ("AFFECT_HINDSIGHT", "HINDSIGHT_API_URL"):
            with suppress(InvalidInput):
                if (named := cls.configured(None, None, variable)).address == address:
                    return named
        return cls.configured(address, "")

    @property
    def address(self) -> str:
        """The URL without credentials, safe to store and to show."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{parts.path.rstrip('/')}"

    def request(self, method: str, path: str, data: object, *, timeout: float) -> dict[str, Any]:
        """Send one request, and return the JSON object that answers it."""
        # Imported here, since a hook that archives nothing should not wait for `ssl` to load.
        import urllib.request
        from http.client import HTTPException

        # `urlopen` would follow redirects. That gives the token to another host, and turns a POST
        # into a GET that seems to succeed.
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.ProxyHandler())
        opener.add_handler(urllib.request.HTTPHandler())
        opener.add_handler(urllib.request.HTTPSHandler())
        opener.add_handler(urllib.request.UnknownHandler())
        request = urllib.request.Request(
            self.address + path,
            data=None if data is None else json.dumps(data).encode(),
            headers=_HEADERS | self._authorization(),
            method=method,
        )
        deadline, body = time.monotonic() + timeout, bytearray()
        try:
            with opener.open(request, timeout=timeout) as answer:
                # The socket's timeout applies to each read, so a trickle would never reach it.
                while chunk := answer.read1(2**16):
                    body += chunk
                    if time.monotonic() > deadline:
                        raise TimeoutError("timed out")
                    if len(body) > _ANSWER_LIMIT:
                        raise HindsightError("the answer is larger than 64 MiB")
                if answer.length:
                    raise ConnectionError("the answer was cut short")
        except OSError as error:
            raise Unreachable(str(getattr(error, "reason", error))) from None
        except HTTPException as error:  # its message may quote the answer
            raise Unreachable(type(error).__name__) from None
        if answer.status >= 300:
            raise Refused(answer.status, bytes(body))
        try:
            return _Answer(read_json(bytes(body)))
        except (TypeError, ValueError):
            raise HindsightError(_NOT_HINDSIGHT) from None

    def _authorization(self) -> dict[str, str]:
        if self.token:
            return {"Authorization": f"Bearer {self.token}"}
        if login := unquote(urlsplit(self.url).netloc.rpartition("@")[0]):
            return {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
        return {}


def _setting(name: str, given: str | None, variable: str) -> str:
    value = os.environ.get(variable, "") if given is None else given
    if not isinstance(value, str) or not value.strip().isprintable():
        raise InvalidInput(f"{name}, or {variable}, must be one line of text")  # it may be secret
    return value.strip()


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def describe(error: BaseException) -> str:
    """Say what went wrong. Errors other than ours may quote an episode, so only name them."""
    if isinstance(error, HindsightError):
        return str(error)
    return "timed out" if isinstance(error, TimeoutError | NoAnswer) else type(error).__name__


def is_outage(error: Exception) -> bool:
    """Say whether the same request should succeed once the server is back."""
    if isinstance(error, Refused):
        return error.status in _OUTAGES
    return isinstance(error, Unreachable)
