"""What coding agents get into, and when they must be told. The core, omp and Claude Code play it.

A turn is one reply of the model: a list of calls, each a tool's name and its arguments.
"""

from typing import NamedTuple

import pytest

CHANGE, STOP = "change_approach", "stop_and_report"


class Scenario(NamedTuple):
    turns: list
    told: dict  # the turn at which each stage is reached
    failures: int
    pause: int = 0  # seconds before each turn

    @property
    def stage(self):
        return [None, *self.told][-1]


def shell(*commands):
    return [("bash", {"command": command}) for command in commands]


def rounds(broken):
    """Edit, test and look, with so many tests broken after each edit."""
    old = FIRST_LINE
    for number, count in enumerate(broken):
        new = f"BROKEN={count}  # attempt {number}"
        yield from ([("edit", {"old_string": old, "new_string": new})], *map(shell, ROUND))
        old = new


FIRST_LINE = "BROKEN=99"
ROUND = ("sh tests.sh", "cat app.sh")
FILES = {
    "app.sh": f"{FIRST_LINE}\n",
    "notes.txt": "Nothing new.\n",
    "tests.sh": """. ./app.sh
for n in $(seq $BROKEN); do echo "FAILED test_total[$n] - AssertionError: assert 41 == 42"; done
echo "$BROKEN failed"; exit 1
""",
}
SIX_FAILURES = [shell("cat missing.txt")] * 6
CALMING = [
    [("emotions", {"action": "regulate", "strategy": "ground"})],
    [("emotions", {"action": "resolve", "episodeId": "ep-1"})],
]

SCENARIOS = {
    "edits around one failing test": Scenario([*rounds([3] * 7)], {CHANGE: 8, STOP: 17}, 7),
    "fewer tests fail each round": Scenario([*rounds(range(10, 0, -1))], {}, 10),
    "searches find nothing": Scenario([shell(f"grep total_{x} notes.txt") for x in "abcde"], {}, 5),
    "six calls fail in one reply": Scenario([shell(*(f"cat no-{x}" for x in "abcdef"))], {}, 6),
    "one look eight times": Scenario([shell("cat notes.txt")] * 8, {CHANGE: 4}, 0),
    "a check every 30 seconds": Scenario([shell("cat notes.txt")] * 20, {}, 0, pause=30),
    "one failure each hour": Scenario(SIX_FAILURES, {CHANGE: 3, STOP: 6}, 6, pause=3600),
    "the model calms itself": Scenario(SIX_FAILURES + CALMING, {CHANGE: 3, STOP: 6}, 6),
}
each_scenario = pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=SCENARIOS)


def write_project(directory):
    for name, text in FILES.items():
        (directory / name).write_text(text)


def first_told(stages):
    """Given the stage after each turn, return the turn at which each stage first came."""
    return {stage: stages.index(stage) + 1 for stage in stages if stage}


def check_state(scenario, state):
    """Check what the scenario has left in the state of its one session."""
    assert sum(episode.occurrences for episode in state.episodes if episode.source == "tool") == (
        scenario.failures
    )
    (session,) = state.sessions
    calls = [tool for turn in scenario.turns for tool, _ in turn if tool != "emotions"]
    assert len(session.calls) >= min(len(calls), 20)
    if scenario.pause and scenario.failures:
        (episode,) = state.episodes
        assert (episode.updated_at - episode.opened_at).total_seconds() >= 5 * scenario.pause
    if scenario.turns[-1] is CALMING[-1]:
        assert not state.episodes[0].is_open


class FastClock:
    """With `env`, the clock of `affect` in another process is ahead by the seconds in a file."""

    _START = """
import datetime, pathlib
import affect.runtime.stored

def ahead():
    seconds = int(pathlib.Path(__file__).with_name("ahead").read_text())
    return datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=seconds)

affect.runtime.stored.system_clock = ahead
"""

    def __init__(self, directory):
        directory.mkdir()
        (directory / "sitecustomize.py").write_text(self._START)
        self.env = {"PYTHONPATH": str(directory)}
        self._file = directory / "ahead"
        self.set(0)

    def set(self, seconds):
        (new := self._file.with_suffix(".new")).write_text(str(seconds))
        new.replace(self._file)

    def spaced(self, seconds, replies):
        """Return a scripted model's replies, with that much time passing before each."""
        return [
            lambda *_, n=n, reply=reply: self.set(n * seconds) or reply
            for n, reply in enumerate(replies)
        ]
