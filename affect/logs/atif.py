"""Harbor's Agent Trajectory Interchange Format. It has no field that says whether a call worked."""

from collections.abc import Iterable, Iterator
from heapq import merge
from typing import Any

from affect.logs.entries import Entry, Prompt, Result, Return, ToolUse
from affect.logs.values import Record, dig, is_true, objects, text


def fits(record: dict[str, Any]) -> bool:
    return str(record.get("schema_version")).startswith("ATIF")


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    for number, (place, record) in enumerate(records):
        session = dig(record, "session_id") or (f"{name}/{number + 1}" if number else name)
        within = f"{place}, " if number else ""
        runs = [_steps(record, session, within, has_user=True)]
        nested = objects(dig(record, "subagent_trajectories"))
        for index, run in enumerate(nested, 1):  # the list grows as deeper subagents are found
            nested += objects(run.get("subagent_trajectories"))
            own = f"{session}/{run.get('trajectory_id') or index}"
            runs.append(_steps(run, own, f"{within}subagent {index}, ", has_user=False))
        yield from merge(*runs, key=lambda entry: str(entry[1]))


def _steps(run: object, session: object, within: str, *, has_user: bool) -> Iterator[Entry]:
    place, at = within, None
    for number, step in enumerate(objects(dig(run, "steps")), 1):
        if step.get("is_copied_context"):
            continue
        place, at = f"{within}step {number}", step.get("timestamp")
        if step.get("source") == "user" and has_user:
            yield place, at, Prompt(session)
        results = {
            str(result.get("source_call_id") or ""): result
            for result in objects(dig(step, "observation", "results"))
        }
        for made in objects(step.get("tool_calls")):
            # A result without an id answers all the calls of its step.
            result = results.get(str(made.get("tool_call_id")), results.get(""))
            if result is not None:
                call = ToolUse(made.get("function_name"), made.get("arguments"), session, number)
                output = text(result.get("content"))
                has_failed = output.rstrip().endswith("[error] tool reported failure") or any(
                    is_true(dig(part, "extra", "tool_result_is_error")) for part in (result, step)
                )
                yield place, at, Result(call, "failed" if has_failed else "unknown", output)
    if not has_user:
        yield place, at, Return(session)
