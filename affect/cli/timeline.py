"""The short timeline that `affect replay` prints."""

from collections import deque
from collections.abc import Callable

from affect import State, inspect, prompt_block, status_line
from affect.core.outcomes import FAILURE_FEELINGS
from affect.core.state import age
from affect.views.report import subject
from affect.views.text import span, trusted

_FIRST, _LAST = 30, 10  # lines; any number in between are only counted


class Timeline:
    """Tells of each action, and of each outcome that changes what the model would be told."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._first: State | None = None
        self.latest = State()
        self._block = prompt_block(self.latest)
        self.events = self._changes = 0
        self._held: deque[State] = deque(maxlen=_LAST)
        self._day = ""

    def add(self, state: State) -> None:
        before, self.latest = self.latest, state
        self._first = self._first or state
        self.events += 1
        if not state.episodes or state.episodes is before.episodes:
            return
        block, self._block = self._block, prompt_block(state)
        if state.episodes[-1].source in FAILURE_FEELINGS and block == self._block:
            return
        self._changes += 1
        if self._changes <= _FIRST:
            self._tell(state)
        else:
            self._held.append(state)

    def finish(self) -> None:
        if (skipped := self._changes - _FIRST - _LAST) > 0:
            self._write(f"  ... {skipped:,} more ...")
            self._day = ""
        for state in self._held:
            self._tell(state)
        if self._changes:
            self._write("")

    def summary(self) -> str:
        if self._first is None or self._first.at is None:
            return "The log has no events."
        length = span(age(self.latest, self._first.at))
        return f"After {self.events:,} event{'' if self.events == 1 else 's'} in {length}:"

    def _tell(self, state: State) -> None:
        if (day := f"{state.at:%Y-%m-%d} (UTC)") != self._day:
            self._day = day
            self._write(day)
        episode = state.episodes[-1]
        reading = inspect(state)
        leading = [f"{trusted(state, name)} {x:.2f}" for name, x in reading.feelings.items()][:2]
        now = ", ".join(leading) or status_line(state)
        if streak := reading.streaks.get(episode.id):
            now += f"; {streak}"
        self._write(f"  {state.at:%H:%M:%S}  {f'{episode.id} {subject(episode)}':50} -> {now}")
