"""The short timeline that `affect replay` prints."""

from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from affect import State, Step, bond, inspect, prompt_block, status_line, switch_session
from affect.core.events import Observe
from affect.core.records import Episode
from affect.core.sessions import Stage
from affect.core.state import age, now
from affect.core.stuck.stages import loop_of
from affect.views.report import describe_episode
from affect.views.text import counted, label_for_prompt, quote, span

_FIRST, _LAST = 30, 10  # lines that are printed; those in between are only counted
_ROUTINE = ("observe", "intervene", "end_session", "verdict")  # printed if they change something
_WORDS = {
    "intervene": "a person spoke",
    "end_session": "the session ended",
    "mark_stuck": "marked as stuck",
    "mark_stopped": "the run was stopped",
    "verdict": "the judge answered",
    "introduce": "met",
    "witness": "heard of",
    "forgive": "forgave",
    "react": "heard",
    "forget_person": "forgot",
}


class Line(NamedTuple):
    """One event of a log, and what it did."""

    place: str
    has_time: bool  # False if the time is made up
    step: Step

    @property
    def at(self) -> datetime | timedelta:
        """The event's own time, as a scan gives it. If it came late, the state's is later."""
        return self.step.event.at or now(self.step.after)

    def stage(self, state: State) -> Stage | None:
        """Return the stage of the event's session in this state."""
        loop = loop_of(switch_session(state, self.step.event.session))
        return loop.stage if loop else None


class Timeline:
    """Prints each action, and each outcome that changes a stage or the model's block."""

    def __init__(self, start: State, write: Callable[[str], None]) -> None:
        self._write = write
        self._block = prompt_block(start)
        self._events = self._changes = 0
        self._length = timedelta()
        self._latest: State | None = None
        self._held: deque[Line] = deque(maxlen=_LAST)
        self._day = ""

    def add(self, line: Line) -> None:
        before, self._latest = self._latest, line.step.after
        if before and line.has_time and (before.at is None) == (self._latest.at is None):
            self._length += age(self._latest, now(before))
        self._events += 1
        if not self._is_news(line):
            return
        self._changes += 1
        if self._changes <= _FIRST:
            self._print(line)
        else:
            self._held.append(line)

    def finish(self) -> None:
        if (skipped := self._changes - _FIRST - _LAST) > 0:
            self._write(f"  ... {skipped:,} more ...")
            self._day = ""
        for line in self._held:
            self._print(line)
        if self._changes:
            self._write("")

    def summary(self) -> str:
        if not self._events:
            return "The log has no events."
        length = f" in {span(self._length)}" if self._length else ""
        return f"After {counted(self._events, 'event')}{length}:"

    def _is_news(self, line: Line) -> bool:
        step = line.step
        if step.after is step.before:
            return False
        block = self._block
        if step.episode_id is not None:
            self._block = prompt_block(step.after)
        if step.event.action not in _ROUTINE:
            return True
        return block != self._block or line.stage(step.before) != line.stage(step.after)

    def _print(self, line: Line) -> None:
        step, state, time = line.step, line.step.after, ""
        if isinstance(line.at, timedelta):
            time = f"{span(line.at):>8}  "
        elif line.has_time:
            time = f"{line.at:%H:%M:%S}  "
            if (day := f"{line.at:%Y-%m-%d} (UTC)") != self._day:
                self._day = day
                self._write(day)
        episode = next((each for each in state.episodes if each.id == step.episode_id), None)
        feelings = inspect(state).feelings
        leading = [f"{label_for_prompt(state, name)} {x:.2f}" for name, x in feelings.items()][:2]
        parts = [", ".join(leading) or status_line(state)]
        stage, before = line.stage(state), line.stage(step.before)
        if stage != before or (stage and isinstance(step.event, Observe)):
            where = f" in {quote(step.event.session)}" if step.event.session else ""
            parts.append((stage or "no longer stuck") + where)
        person = getattr(step.event, "person", episode and episode.toward)
        if person and step.event.action != "forget_person":
            known = bond(state, person)
            parts.append(f"{quote(person)}: {known.stage}, liking {known.liking:z.2f}")
        self._write(f"  {time}{line.place:9}  {_what(line, episode):50} -> {'; '.join(parts)}")


def _what(line: Line, episode: Episode | None) -> str:
    if episode is not None:
        return f"{episode.id} {describe_episode(episode)}"
    step = line.step
    match event := step.event:
        case Observe(tool=str(tool)):
            return f"tool {quote(tool)} {'repeated' if line.stage(step.after) else 'returned'}"
        case Observe(model=str(model)):
            return f"model {quote(model)} answered"
    if step.episode_id:  # a feeling can outlive its episode
        fate = " forgotten" if event.action == "forget" else f", no longer kept: {event.action}"
        return step.episode_id + fate
    words = _WORDS.get(event.action, event.action)
    name = getattr(event, "act", None) or getattr(event, "person", None)
    return f"{words} {quote(name)}" if name else words
