"""The short timeline that `affect replay` prints."""

from collections import deque
from collections.abc import Callable

from affect import State, Step, bond, inspect, prompt_block, status_line, switch_session
from affect.core.events import (
    Forget,
    ForgetPerson,
    Intervene,
    Introduce,
    Observe,
    Witness,
)
from affect.core.records import Episode
from affect.core.state import age
from affect.core.stuck.stages import loop_of
from affect.views.report import subject
from affect.views.text import quote, span, trusted

_FIRST, _LAST = 30, 10  # lines; any number in between are only counted


class Timeline:
    """Tells of each action, and of each outcome that changes a stage or the model's block."""

    def __init__(self, start: State, write: Callable[[str], None]) -> None:
        self._write = write
        self._first: State | None = None
        self.latest = start
        self._block = prompt_block(start)
        self.events = self._changes = 0
        self._held: deque[Step] = deque(maxlen=_LAST)
        self._day = ""

    def add(self, step: Step) -> None:
        self.latest = step.after
        self._first = self._first or step.after
        self.events += 1
        if not self._is_news(step):
            return
        self._changes += 1
        if self._changes <= _FIRST:
            self._tell(step)
        else:
            self._held.append(step)

    def finish(self) -> None:
        if (skipped := self._changes - _FIRST - _LAST) > 0:
            self._write(f"  ... {skipped:,} more ...")
            self._day = ""
        for step in self._held:
            self._tell(step)
        if self._changes:
            self._write("")

    def summary(self) -> str:
        if self._first is None or self._first.at is None:
            return "The log has no events."
        length = span(age(self.latest, self._first.at))
        return f"After {self.events:,} event{'' if self.events == 1 else 's'} in {length}:"

    def _is_news(self, step: Step) -> bool:
        if step.after is step.before:
            return False
        block = self._block
        if step.episode_id is not None:
            self._block = prompt_block(step.after)
        if not isinstance(step.event, Observe | Intervene):
            return True
        return block != self._block or _stage(step, step.before) != _stage(step, step.after)

    def _tell(self, step: Step) -> None:
        state = step.after
        if (day := f"{state.at:%Y-%m-%d} (UTC)") != self._day:
            self._day = day
            self._write(day)
        episode = next((each for each in state.episodes if each.id == step.episode_id), None)
        reading = inspect(state)
        leading = [f"{trusted(state, name)} {x:.2f}" for name, x in reading.feelings.items()][:2]
        parts = [", ".join(leading) or status_line(state)]
        if (stage := _stage(step, state)) or _stage(step, step.before):
            where = f" in {quote(step.event.session)}" if step.event.session else ""
            parts.append((stage or "no longer stuck") + where)
        elif episode and not episode.detailed and episode.id in reading.streaks:
            parts.append(reading.streaks[episode.id])
        person = getattr(step.event, "person", episode and episode.toward)
        if person and not isinstance(step.event, ForgetPerson):
            known = bond(state, person)
            parts.append(f"{quote(person)}: {known.stage}, liking {known.liking:z.2f}")
        self._write(f"  {state.at:%H:%M:%S}  {_what(step, episode):50} -> {'; '.join(parts)}")


def _stage(step: Step, state: State) -> str | None:
    """Of the session that the step's outcome or prompt belongs to."""
    event = step.event
    if not isinstance(event, Observe | Intervene):
        return None
    loop = loop_of(switch_session(state, event.session))
    return loop.stage if loop else None


def _what(step: Step, episode: Episode | None) -> str:
    if episode is not None:
        return f"{episode.id} {subject(episode)}"
    match event := step.event:
        case Observe(tool=str(tool)):
            return f"tool {quote(tool)} {'repeated' if _stage(step, step.after) else 'returned'}"
        case Intervene():
            return "a person spoke"
        case Introduce() | Witness():
            return f"{'met' if isinstance(event, Introduce) else 'heard of'} {quote(event.person)}"
        case ForgetPerson():
            return f"forgot {quote(event.person)}"
        case Forget():
            return f"{step.episode_id} forgotten"
    # A feeling can outlive its episode.
    return f"{step.episode_id}, no longer kept: {event.action}"
