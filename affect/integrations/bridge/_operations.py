"""The operations of the line protocol."""

import argparse
from collections import deque
from collections.abc import Callable
from typing import Any, NoReturn

import attrs

from affect import Act, Change, Emotions, InvalidInput
from affect.events import React
from affect.integrations import Host, Options, advice, goal_event, stop_notice
from affect.integrations._shared import settings
from affect.integrations._shared.late_archive import LateArchive

Object = dict[str, Any]

_PROTOCOL = 1
_ADVICE_KEPT = 256


class Agent:
    """What lasts between one agent's requests."""

    def __init__(
        self,
        emotions: Emotions,
        flags: argparse.Namespace,
        warn: Callable[[str], None],
        get_reader: Callable[[], Callable[[str], Act | None]],
    ) -> None:
        self.emotions = emotions
        self.archive = LateArchive(emotions, warn)
        self.get_reader = get_reader
        self.has_judge: bool = flags.judge
        self.options = Options(
            mode=flags.mode,
            exempt=flags.exempt,
            share_causes=flags.share_causes,
            stop=flags.stop,
            archive=self.archive if settings.archive_url() else None,
            on_fault=_reraise,  # The other process carries on, so the reply must report the fault.
        )
        self._episode_id: str | None = None  # of the latest change
        self._advised: deque[tuple[object, str | None, str]] = deque(maxlen=_ADVICE_KEPT)
        emotions.subscribe(self._remember_episode, every=True)

    def advise_once(self, emotions: Emotions, stage: str) -> bool:
        """Return whether this stage is news. A level may sink under a line and cross it again."""
        if (given := (_session(emotions), self._episode_id, stage)) in self._advised:
            return False
        self._advised.append(given)
        return True

    def forget_advice(self, emotions: Emotions) -> None:
        for given in [given for given in self._advised if given[0] == _session(emotions)]:
            self._advised.remove(given)

    def _remember_episode(self, change: Change) -> None:
        self._episode_id = change.episode_id


class Operations:
    """Each public method is an operation, and its parameters are the request's fields."""

    def __init__(self, agent: Agent, emotions: Emotions) -> None:
        self._agent = agent
        self._emotions = emotions
        self._host = Host(emotions, agent.options)

    def describe(self, people: bool | None = None) -> Object:
        options = attrs.evolve(self._agent.options, people=False if people is None else people)
        return {"protocol": _PROTOCOL, "tool": options.tool()}

    def block(self) -> Object:
        self._agent.forget_advice(self._emotions)
        return {"text": self._host.block()}

    def status(self) -> Object:
        return {"text": self._emotions.status_line()}

    def report(self) -> Object:
        return {"text": self._emotions.report()}

    def reset(self, reason: str | None = None) -> Object:
        self._emotions.reset(reason=reason)
        return {"text": "Feelings and mood are back at the baseline. Episodes are kept."}

    def call(self, arguments: Object | str) -> Object:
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
    ) -> Object:
        outcome: Object = {"ok": ok, "arguments": arguments, "output": output, "batch": batch}
        stage = self._host.observe(tool=tool, model=model, **outcome)
        result: Object = {"note": None}
        if tool is None:
            return result
        if stage and self._gives_advice and self._agent.advise_once(self._emotions, stage):
            result["note"] = advice(stage, details=arguments is not None or output is not None)
        if loop := self._host.must_stop():
            result["stop"] = stop_notice(loop)
        if self._agent.has_judge and (prompt := self._host.judge_prompt(tool=tool, **outcome)):
            result["ask"] = prompt
        return result

    def verdict(self, reply: str) -> Object:
        stage = self._host.judge_reply(reply)
        return {"note": advice(stage) if stage and self._gives_advice else None}

    def intervene(self) -> Object:
        self._host.intervene()
        return {}

    def hear(self, text: str) -> Object:
        self._agent.archive.open()
        step = self._emotions.hear(text, reader=self._agent.get_reader())
        if step is None or not isinstance(step.event, React) or step.event.act == "none":
            return {"act": None, "strength": None}
        return {"act": step.event.act, "strength": step.event.strength}

    def end_session(self) -> Object:
        self._agent.forget_advice(self._emotions)
        self._host.end_session()
        return {}

    def goal(self, goal: str, status: str) -> Object:
        event = goal_event(goal, status)
        self._agent.archive.open()
        self._emotions.apply(event)
        return {}

    def apply(self, event: Object) -> Object:
        if not isinstance(event, dict):
            raise InvalidInput("event must be a JSON object")
        self._agent.archive.open()
        return {"episode_id": self._emotions.apply(event).episode_id}

    def stuck(self) -> Object:
        reading = self._emotions.inspect()
        loop = reading.loop and attrs.asdict(reading.loop)
        if loop:
            loop["since"] = loop["since"].isoformat()
        return {"stage": reading.stuck, "loop": loop}

    def expression(self) -> Object:
        return {"weights": self._emotions.expression()}

    def bonds(self) -> Object:
        return {"bonds": [attrs.asdict(bond) for bond in self._emotions.bonds()]}

    @property
    def _gives_advice(self) -> bool:
        return self._agent.options.mode != "off"


def _session(emotions: Emotions) -> tuple[str, str | None]:
    return emotions.key, emotions.session  # Two users may give their sessions the same name.


def _reraise(fault: Exception) -> NoReturn:
    raise fault
