"""From a request's line to its reply."""

import argparse
import inspect
import logging
import reprlib
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import affect
from affect import AffectError, Emotions, InvalidInput, Temperament
from affect.integrations import read_json
from affect.integrations._shared import settings
from affect.integrations._shared.late_reader import LateReader
from affect.integrations.bridge._operations import Agent, Object, Operations
from affect.stores import FileStore

_log = logging.getLogger("affect")

LINE_LIMIT = 2**20  # bytes
ARCHIVE_GRACE = 3.0  # seconds after the end of input, to send what is waiting

_LOCK_TIMEOUT = 1.0  # seconds; every request behind this one waits too
_READER_PATIENCE = 1.5  # seconds; after two, omp takes this process for hung
_AGENTS_KEPT = 256
_MAY_NEST = ("arguments", "output", "event")
_OPERATIONS = [name for name in vars(Operations) if not name.startswith("_")]


class Bridge:
    """Turns a line into a reply. Nothing that a line holds can make it raise."""

    def __init__(self, flags: argparse.Namespace) -> None:
        self._flags = flags
        self._store = FileStore(timeout=_LOCK_TIMEOUT)
        self._reader = LateReader(_READER_PATIENCE)
        self._agents: dict[tuple[Any, Any], Agent] = {}  # the least recently used first
        self._warned: set[str] = set()
        self._untold: deque[str] = deque()  # `warm_up` adds to it from another thread
        self._temperament: Temperament | None = None
        try:
            self._temperament = settings.character(flags.character)
        except (AffectError, OSError) as error:
            self._warn(f"the character is not used: {error}")
        self._nobody = self._new_agent("nobody", None)  # for `describe`; it is never stored

    def reply(self, line: bytes) -> Object:
        reply: Object
        try:
            reply = {"result": self._perform(_parse(line))}
        except (AffectError, ImportError) as error:
            reply = {"error": {"type": type(error).__name__, "message": str(error)}}
        except Exception as error:
            _log.exception("a request failed")
            reply = {"error": {"type": "InternalError", "message": repr(error)}}
        while self._untold:
            reply.setdefault("warnings", []).append(self._untold.popleft())
        return reply

    def warm_up(self) -> None:
        """Load what is slow to load, before a request needs it."""
        if self._flags.hear:
            self._reader.start()
        self._nobody.open_archive()  # only to warn of a bad setting
        self._nobody.close_archive(0)

    def close(self) -> None:
        deadline = time.monotonic() + ARCHIVE_GRACE
        for agent in self._agents.values():
            agent.close_archive(deadline - time.monotonic())

    def _perform(self, fields: Object) -> Object:
        if (op := fields.pop("op", None)) not in _OPERATIONS:
            raise InvalidInput(
                f"op must be one of {', '.join(_OPERATIONS)}; got {reprlib.repr(op)}"
            )
        if op == "describe":
            agent, emotions = self._nobody, self._nobody.emotions
        else:
            agent = self._agent(fields.pop("agent", None), fields.pop("profile", None))
            emotions = _select(agent.emotions, fields)
        operation: Callable[..., Object] = getattr(Operations(agent, emotions), op)
        try:
            inspect.signature(operation).bind(**fields)
        except TypeError as error:
            raise InvalidInput(f"{op}: {error}") from None
        try:
            return operation(**fields)
        finally:
            self._untold += self._store.take_notices(emotions.key)

    def _agent(self, name: str, profile: str | None) -> Agent:
        agent = self._agents.pop((name, profile), None) or self._new_agent(name, profile)
        self._agents[name, profile] = agent
        if len(self._agents) > _AGENTS_KEPT:
            idle = self._agents.pop(next(iter(self._agents)))
            if settings.archive_url():
                threading.Thread(target=idle.close_archive, args=(ARCHIVE_GRACE,)).start()
        return agent

    def _new_agent(self, name: str, profile: str | None) -> Agent:
        emotions = Emotions(name, profile=profile, store=self._store, temperament=self._temperament)
        get_reader = self._reader.get if self._flags.hear else affect.local_reader
        return Agent(emotions, self._flags, self._warn, get_reader)

    def _warn(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            self._untold.append(warning)
            _log.warning("%s", warning)


def _select(emotions: Emotions, fields: Object) -> Emotions:
    """Take the user, the audience and the session out of a request's fields, and select them."""
    if "user" in fields:  # Null is refused: it would select the owner, who sees everything.
        emotions = emotions.user(fields.pop("user"))
    if (audience := fields.pop("audience", None)) is not None:
        emotions = emotions.within(audience=audience)
    return emotions.within(session=fields.pop("session", None))


def _parse(line: bytes) -> Object:
    """Parse a request. No error quotes a value, which may be a tool's output."""
    if len(line) > LINE_LIMIT:
        raise InvalidInput(f"a request can have at most {LINE_LIMIT:,} bytes")
    try:
        request = read_json(line)
    except InvalidInput as error:
        raise InvalidInput(f"a request must be JSON in UTF-8: {error}") from None
    if not isinstance(request, dict):
        raise InvalidInput(f"a request must be a JSON object, got a {type(request).__name__}")
    for name, value in request.items():
        if isinstance(value, list | dict) and name not in _MAY_NEST:
            raise InvalidInput(f"{reprlib.repr(name)} cannot be an array or an object")
    return request
