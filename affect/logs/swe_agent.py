"""SWE-agent's trajectories. They keep no exit codes and no times."""

from collections.abc import Iterable, Iterator
from typing import Any

from affect.logs.entries import Entry, Result, ToolUse
from affect.logs.values import Record, dig, objects, text


def fits(record: dict[str, Any]) -> bool:
    return any(
        isinstance(steps := run.get("trajectory"), list)
        and ("info" in run or any({"action", "observation"} <= s.keys() for s in objects(steps)))
        for run in _attempts(record)
    )


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    count = 0
    for index, (place, record) in enumerate(records):
        attempts = _attempts(record)
        for attempt, run in enumerate(attempts, 1):
            count += 1
            session = f"{name}/{count}" if count > 1 else name
            within = f"{place}, " * bool(index) + f"attempt {attempt}, " * (len(attempts) > 1)
            for number, step in enumerate(objects(run.get("trajectory")), 1):
                if command := text(step.get("action")).strip():
                    call = ToolUse("bash", {"command": command}, session, number)
                    result = Result(call, "unknown", text(step.get("observation")))
                    yield f"{within}step {number}", None, result


def _attempts(record: object) -> list[dict[str, Any]]:
    """Return the attempts of a run that was retried, whose top level repeats one of them."""
    return objects(dig(record, "attempts")) or objects([record])
