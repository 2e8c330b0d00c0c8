"""`python -m affect.integrations.bridge`: affect for a host in any language.

It reads one JSON request a line and writes one reply a line, in order, until its input ends.
docs/line-protocol.md describes the protocol. The module has no Python API.
"""

import argparse
import inspect
import json
import logging
import os
import reprlib
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NoReturn

import attrs

from affect import AffectError, Change, Emotions, InvalidInput, Temperament
from affect.integrations import Host, read_json
from affect.integrations._shared import settings
from affect.integrations._shared.late_archive import LateArchive
from affect.stores import FileStore

__all__: list[str] = []

_Object = dict[str, Any]

_log = logging.getLogger("affect")

_PROTOCOL = 1
_LINE_LIMIT = 2**20  # bytes
_LOCK_TIMEOUT = 1.0  # seconds; every request behind this one waits too
_AGENTS_KEPT = 256
_ARCHIVE_GRACE = 3.0  # seconds after the end of input, to send what is waiting
_MAY_NEST = ("arguments", "output", "event")

# Our choice: near even odds and of middling importance, so that no change is more than mild.
_GOAL_IMPORTANCE = 0.5
_LIKELIHOODS = {"active": 0.7, "paused": 0.5, "complete": 1.0, "dropped": 0.0}

_PLAIN_NOTES = {
    "change_approach": "[emotions] This tool has failed a few times in a row. "
    "It may help to check assumptions and try another way.",
    "stop_and_report": "[emotions] This tool has kept failing. "
    "It is fine to stop and say what was tried.",
}
_SESSION_NOTES = {
    "change_approach": "[emotions] The last few calls do not seem to have moved things forward. "
    "It may help to check assumptions and try another way.",
    "stop_and_report": "[emotions] The same results keep coming back. "
    "It is fine to stop and say what was tried.",
}


class _Agent:
    """What lasts between one agent's requests."""

    def __init__(
        self, emotions: Emotions, options: argparse.Namespace, warn: Callable[[str], None]
    ) -> None:
        self.options = options
        self.archive = LateArchive(emotions, warn)
        self._emotions = emotions
        self._episode_id: str | None = None
        self._noted: deque[tuple[str | None, str | None, str]] = deque(maxlen=256)
        emotions.subscribe(self._hear, every=True)

    def host(self, session: str | None, audience: str | None, *, people: bool = False) -> Host:
        return Host(
            self._emotions.within(session=session, audience=audience),
            mode=self.options.mode,
            people=people,
            archive=self.archive if settings.archive_url() else None,
            on_fault=_reraise,  # here it is the host that carries on, so it has to hear of it
        )

    def is_news(self, session: str | None, stage: str) -> bool:
        """Of the latest change. A level may sink under a threshold and cross it again."""
        if (mark := (session, self._episode_id, stage)) in self._noted:
            return False
        self._noted.append(mark)
        return True

    def forget_notes(self, session: str | None) -> None:
        for mark in [mark for mark in self._noted if mark[0] == session]:
            self._noted.remove(mark)

    def _hear(self, change: Change) -> None:
        self._episode_id = change.episode_id


class _Request:
    """Each public method is an operation, and its parameters are the request's fields."""

    def __init__(self, agent: _Agent, session: str | None, audience: str | None) -> None:
        self._agent = agent
        self._host = agent.host(session, audience)
        self._emotions = self._host.emotions

    def describe(self, people: bool | None = None) -> _Object:
        host = self._agent.host(None, None, people=False if people is None else people)
        return {"protocol": _PROTOCOL, "tool": host.tool()}

    def block(self) -> _Object:
        self._agent.forget_notes(self._emotions.session)
        return {"text": self._host.block()}

    def status(self) -> _Object:
        return {"text": self._emotions.status_line()}

    def report(self) -> _Object:
        return {"text": self._emotions.report()}

    def reset(self, reason: str | None = None) -> _Object:
        self._emotions.reset(reason=reason)
        return {"text": "Feelings and mood are back at the baseline. Episodes are kept."}

    def call(self, arguments: _Object | str) -> _Object:
        self._agent.archive.open()
        result = self._host.call(arguments)
        return {"text": result.text, "is_error": result.is_error}

    def observe(
        self,
        ok: bool | None,
        tool: str | None = None,
        model: str | None = None,
        arguments: object = None,
        output: object = None,
        batch: str | int | None = None,
    ) -> _Object:
        options, session = self._agent.options, self._emotions.session
        # Unlike the host's own list, this one comes from a setting, where Bash means bash.
        if isinstance(tool, str) and tool.casefold() in options.exempt:
            return {"note": None}
        stage = self._host.observe(
            tool=tool, model=model, ok=ok, arguments=arguments, output=output, batch=batch
        )
        if not (stage and tool and options.mode != "off" and self._agent.is_news(session, stage)):
            return {"note": None}
        is_plain = session is None and arguments is None and output is None
        return {"note": (_PLAIN_NOTES if is_plain else _SESSION_NOTES)[stage]}

    def goal(self, goal: str, status: str) -> _Object:
        likelihood = _LIKELIHOODS[_one_of("status", status, list(_LIKELIHOODS))]
        self._agent.archive.open()
        self._emotions.expect(goal, likelihood=likelihood, importance=_GOAL_IMPORTANCE)
        return {}

    def intervene(self) -> _Object:
        self._host.intervene()
        return {}

    def apply(self, event: _Object) -> _Object:
        if not isinstance(event, dict):
            raise InvalidInput("event must be a JSON object")
        self._agent.archive.open()
        return {"episode_id": self._emotions.apply({"version": 4, **event}).episode_id}

    def stuck(self) -> _Object:
        return {"stage": self._emotions.inspect().stuck}

    def expression(self) -> _Object:
        return {"weights": self._emotions.expression()}

    def bonds(self) -> _Object:
        return {"bonds": [attrs.asdict(bond) for bond in self._emotions.bonds()]}


_OPERATIONS = [name for name in vars(_Request) if not name.startswith("_")]


class _Bridge:
    """Turns a line into a reply. Nothing that a line holds can make it raise."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._store = FileStore(timeout=_LOCK_TIMEOUT)
        self._agents: dict[tuple[Any, Any], _Agent] = {}  # the least recently used first
        self._warnings: list[str] = []
        self._warnings_told = 0
        self._temperament: Temperament | None = None
        try:
            self._temperament = settings.character(options.character)
        except (AffectError, OSError) as error:
            self._warn(f"the character is not used: {error}")
        self._nobody = self._new_agent("nobody", None)  # for `describe`; it is never stored

    def reply(self, line: bytes) -> _Object:
        reply: _Object
        try:
            reply = {"result": self._perform(_parse(line))}
        except AffectError as error:
            reply = {"error": {"type": type(error).__name__, "message": str(error)}}
        except Exception as error:
            _log.exception("a request failed")
            reply = {"error": {"type": "InternalError", "message": repr(error)}}
        if untold := self._warnings[self._warnings_told :]:
            self._warnings_told += len(untold)
            reply["warnings"] = untold
        return reply

    def prepare(self) -> None:
        """Do what is slow, and only needed later."""
        self._nobody.archive.check()

    def close(self) -> None:
        deadline = time.monotonic() + _ARCHIVE_GRACE
        for agent in self._agents.values():
            agent.archive.close(deadline - time.monotonic())

    def _perform(self, fields: _Object) -> _Object:
        op = _one_of("op", fields.pop("op", None), _OPERATIONS)
        if op == "describe":
            request = _Request(self._nobody, None, None)
        else:
            agent = self._agent(fields.pop("agent", None), fields.pop("profile", None))
            request = _Request(agent, fields.pop("session", None), fields.pop("audience", None))
        operation: Callable[..., _Object] = getattr(request, op)
        try:
            inspect.signature(operation).bind(**fields)
        except TypeError as error:
            raise InvalidInput(f"{op}: {error}") from None
        return operation(**fields)

    def _agent(self, name: str, profile: str | None) -> _Agent:
        agent = self._agents.pop((name, profile), None) or self._new_agent(name, profile)
        self._agents[name, profile] = agent
        if len(self._agents) > _AGENTS_KEPT:
            idle = self._agents.pop(next(iter(self._agents)))
            if settings.archive_url():
                threading.Thread(target=idle.archive.close, args=(_ARCHIVE_GRACE,)).start()
        return agent

    def _new_agent(self, name: str, profile: str | None) -> _Agent:
        emotions = Emotions(name, profile=profile, store=self._store, temperament=self._temperament)
        return _Agent(emotions, self._options, self._warn)

    def _warn(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.append(warning)
            _log.warning("%s", warning)


def _parse(line: bytes) -> _Object:
    """No error quotes a value, which may be a tool's output."""
    if len(line) > _LINE_LIMIT:
        raise InvalidInput(f"a request can have at most {_LINE_LIMIT:,} bytes")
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


def _one_of(field: str, value: object, choices: list[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InvalidInput(
            f"{field} must be one of {', '.join(choices)}; got {reprlib.repr(value)}"
        )
    return value


def _reraise(fault: Exception) -> NoReturn:
    raise fault


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    """The lines that are not blank. One past the limit is cut just past it."""
    while line := stream.readline(_LINE_LIMIT + 1):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = stream.readline(_LINE_LIMIT)
        if len(line) > _LINE_LIMIT or not line.isspace():
            yield line


def _exit_with_parent(parent: int) -> None:
    # The end of input is not enough: a request that is stuck on a disk never gets to read it.
    while os.getppid() == parent:
        time.sleep(1)
    if settings.archive_url():
        time.sleep(_ARCHIVE_GRACE)
    os._exit(1)


def _serve(bridge: _Bridge) -> None:
    for number, line in enumerate(_lines(sys.stdin.buffer)):
        print(json.dumps(bridge.reply(line)), flush=True)
        if number == 0:  # and no sooner, for a host's start waits on the first reply
            threading.Thread(target=bridge.prepare, daemon=True).start()


def _main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m affect.integrations.bridge",
        description="Answer JSON lines on standard input, for a host in any language.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--mode",
        type=lambda text: text.strip().lower(),
        choices=("full", "tendencies", "off"),
        default="full",
        help="what the prompt block holds (default: full)",
    )
    parser.add_argument(
        "--exempt",
        type=lambda text: text.casefold().replace(",", " ").split(),
        action="extend",
        default=[],
        metavar="TOOLS",
        help="tools whose outcomes do not count, separated by commas or spaces",
    )
    parser.add_argument(
        "--character",
        metavar="FILE",
        help="a TOML file with the agents' temperament (default: $AFFECT_CHARACTER)",
    )
    options = parser.parse_args()
    if sys.stdin is None or sys.stdout is None:  # closed
        return
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    try:
        bridge = _Bridge(options)
    except InvalidInput as error:
        sys.exit(f"affect: {error}")
    try:
        _serve(bridge)
    except (ConnectionError, KeyboardInterrupt):
        # Python's exit would try to write the rest of the reply again, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    bridge.close()


if __name__ == "__main__":
    _main()
