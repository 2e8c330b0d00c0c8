"""The sessions of pi, and of omp."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from affect.formats.logs.entries import (
    Call,
    Entry,
    Found,
    Prompt,
    Recent,
    Reply,
    Result,
    Verdict,
    dig,
    ended,
    objects,
    text,
)
from affect.formats.logs.source import Record

_EXCUSED = ("Operation aborted", "Skipped due to", "Tool execution was", "Tool call denied by user")
_ENDINGS: dict[str, Verdict] = {
    "completed": "succeeded",
    "failed": "failed",
    "cancelled": "excused",
}
# omp's notice of jobs that have ended gives no status, and says "completed" of a failure too.
_JOB_FAILED = re.compile(r"^\[?Command (?:exited with code|timed out)", re.MULTILINE)
_JOB_HEADING = re.compile(r"^── Job (\S++).* ──$", re.MULTILINE)
# Not the tool's own output: our note, omp's count of repeats, and its number for a long output.
_ADDED = re.compile(r"\n\[(?:emotions\] |You have received this identical output ).*")
_ARTIFACT = re.compile(r"artifact://\d+")


def fits(record: dict[str, Any]) -> bool:
    match record:
        case {"type": "session", "id": _, "cwd": _} | {"type": "message", "message": {"role": _}}:
            return True
    return False


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    session = _Session(name)
    for place, line in records:
        match line:
            case {"type": "session", "id": str(id)}:
                session = _Session(id)
            case {"type": "message", "message": dict(message)}:
                for found in session.read(message):
                    yield place, line.get("timestamp"), found
            case {"type": "custom_message"}:
                for found in session.read(line | {"role": "custom"}):
                    yield place, line.get("timestamp"), found


def _output(content: object) -> str:
    return _ARTIFACT.sub("artifact://", _ADDED.sub("", text(content)))


def _arguments(call: dict[str, Any]) -> object:
    """Without `i`, the intent that omp has the model word anew for each call."""
    if isinstance(arguments := call.get("arguments"), dict) and "intent" in call:
        return {name: value for name, value in arguments.items() if name != "i"}
    return arguments


class _Session:
    def __init__(self, id: str) -> None:
        self._id, self._batch = id, 0
        self._calls: Recent[Call] = Recent()
        self._jobs: Recent[Call] = Recent()

    def read(self, message: dict[str, Any]) -> Iterator[Found]:
        match message.get("role"):
            case "user" if message.get("attribution", "user") == "user":
                yield Prompt(self._id)
            case "assistant":
                self._batch += 1
                for part in objects(message.get("content")):
                    if part.get("type") == "toolCall":
                        call = Call(part.get("name"), _arguments(part), self._id, self._batch)
                        self._calls[str(part.get("id"))] = call
                if (reason := message.get("stopReason")) != "aborted":
                    model = f"{message.get('provider')}/{message.get('model')}"
                    yield Reply(model, ok=reason != "error")
            case "toolResult":
                yield from self._result(message)
            case "custom" if message.get("customType") == "async-result":
                yield from self._notice(message)

    def _result(self, message: dict[str, Any]) -> Iterator[Found]:
        unasked = Call(message.get("toolName"), None, self._id)
        call = self._calls.pop(str(message.get("toolCallId")), unasked)
        output = _output(message.get("content"))
        if "prunedAt" in message:  # omp has put a stock phrase in its place, which is no repeat
            output = f"lost in batch {call.batch}"
        verdict: Verdict = "succeeded"
        if message.get("isError") is True:
            is_excused = output.startswith(_EXCUSED) or output.rstrip().endswith("Command aborted")
            verdict = "excused" if is_excused else "failed"
        elif dig(message, "details", "async", "state") == "running":
            self._jobs[str(dig(message, "details", "async", "jobId"))] = call
            verdict = "running"
        yield Result(call, verdict, output)
        for job in objects(dig(message, "details", "jobs")):  # collected by a tool, with no notice
            ending = _ENDINGS.get(str(job.get("status")))
            if ending and (started := self._jobs.pop(str(job.get("id")), None)):
                yield ended(started, ending, _output(job.get("errorText") or job.get("resultText")))

    def _notice(self, message: dict[str, Any]) -> Iterator[Found]:
        body = _output(message.get("content")).strip().removesuffix("</system-notice>")
        body = body.removeprefix("<system-notice>").strip().partition("\n")[2]
        _, *pieces = _JOB_HEADING.split(body)
        outputs = dict(zip(pieces[::2], pieces[1::2], strict=True))
        for job in objects(dig(message, "details", "jobs")):
            if call := self._jobs.pop(id := str(job.get("jobId")), None):
                output = outputs.get(id, body).strip()
                yield ended(call, "failed" if _JOB_FAILED.search(output) else "succeeded", output)
