"""The operations of the line protocol."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import attrs

from affect import Act, AffectError, Emotions, InvalidInput, from_dict
from affect._util.threads import NoAnswer, call_within
from affect.events import Event, React, Restore, SwitchTemperament
from affect.integrations import Host, Options, advice, goal_event, stop_notice
from affect.integrations._shared import settings

if TYPE_CHECKING:
    from affect.integrations.hindsight import HindsightArchive

Object = dict[str, Any]

_PROTOCOL = 1
_RECALL_SECONDS = 1.5  # after 2 s, omp treats its child process as hung


class Agent:
    """What lasts between one agent's requests. It is also the `Archive` of its own options."""

    def __init__(
        self,
        emotions: Emotions,
        flags: argparse.Namespace,
        warn: Callable[[str], None],
        get_reader: Callable[[], Callable[[str], Act | None]],
    ) -> None:
        self.emotions = emotions
        self.get_reader = get_reader
        self.has_judge: bool = flags.judge
        self.options = Options(
            mode=flags.mode,
            exempt=flags.exempt,
            share_causes=flags.share_causes,
            stop=flags.stop,
            archive=self if settings.archive_url() else None,
            on_fault=_reraise,  # The other process carries on, so the reply must report the fault.
        )
        self._warn = warn
        self._archive: HindsightArchive | None = None

    def open_archive(self) -> None:
        """Attach the archive, or warn of a bad setting. Call this before a change to archive."""
        try:
            self._archive = self._archive or settings.archive(self.emotions)
        except AffectError as error:
            self._warn(f"nothing is archived: {error}")

    def close_archive(self, seconds: float) -> None:
        if self._archive:
            self._archive.close(timeout=max(seconds, 0.001))

    def recall(self, query: str, **scope: Any) -> str:
        if self._archive:
            with suppress(NoAnswer):
                return call_within(_RECALL_SECONDS, partial(self._archive.recall, query, **scope))
        return "The archive of past episodes is unavailable. Carry on without it."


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
        return {"text": self._host.block()}

    def status(self) -> Object:
        return {"text": self._emotions.status_line()}

    def report(self) -> Object:
        return {"text": self._emotions.report()}

    def reset(self, reason: str | None = None) -> Object:
        self._emotions.reset(reason=reason)
        return {"text": "Feelings and mood are back at the baseline. Episodes are kept."}

    def call(self, arguments: Object | str) -> Object:
        self._agent.open_archive()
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
        if stage and self._gives_advice:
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
        self._agent.open_archive()
        options = attrs.evolve(self._agent.options, hear=self._agent.get_reader())
        step = Host(self._emotions, options).hear(text)
        if step is None or not isinstance(step.event, React):
            return {"act": None, "strength": None}
        return {"act": step.event.act, "strength": step.event.strength}

    def end_session(self) -> Object:
        self._host.end_session()
        return {}

    def goal(self, goal: str, status: str) -> Object:
        event = goal_event(goal, status)
        self._agent.open_archive()
        self._emotions.apply(event)
        return {}

    def apply(self, event: Object) -> Object:
        if not isinstance(event, dict):
            raise InvalidInput("event must be a JSON object")
        if isinstance(parsed := from_dict(event, kind=Event), Restore | SwitchTemperament):
            raise InvalidInput("the line protocol cannot restore a state or switch its temperament")
        self._agent.open_archive()
        return {"episode_id": self._emotions.apply(parsed).episode_id}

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


def _reraise(fault: Exception) -> NoReturn:
    raise fault
