"""The sessions of pi, and of omp and OpenClaw, which are built on it."""

import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any

from affect._util.recent import Recent
from affect.logs.entries import Entry, Found, Prompt, Reply, Result, ToolUse, Usage, Verdict
from affect.logs.values import Record, dig, instant, integer, is_true, objects, text, total

_EXCUSED = ("Operation aborted", "Skipped due to", "Tool execution was", "Tool call denied by user")
_ENDINGS: dict[str, Verdict] = {
    "completed": "succeeded",
    "failed": "failed",
    "cancelled": "excused",
}
# omp's notice of jobs that have ended gives no status, and says "completed" of a failure too.
_JOB_FAILED = re.compile(r"^\[?Command (?:exited with code|timed out)", re.MULTILINE)
_JOB_HEADING = re.compile(r"^── Job (\S++).* ──$", re.MULTILINE)
# Not the tool's own output: our note, and omp's count of repeats, stopwatch and artifact number.
_ADDED = re.compile(r"\n\[(?:emotions\] |You have received this identical output ).*")
_WALL_TIME = re.compile(r"Wall time: [\d.]+ seconds$", re.MULTILINE)
_ARTIFACT = re.compile(r"artifact://\d+")
_TOKENS = ("input", "output", "cacheRead", "cacheWrite")
# omp's /loop leaves no mark. It sends the last prompt again, sooner than a person would.
_LOOPED_WITHIN = timedelta(seconds=3)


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
                for found in session.read(message, line):
                    yield place, line.get("timestamp"), found
            case {"type": "custom_message"}:
                for found in session.read(line | {"role": "custom"}, line):
                    yield place, line.get("timestamp"), found
            case {"type": "model_usage"}:
                tokens = total(line.get("usage"), *_TOKENS)
                yield place, line.get("timestamp"), Usage(session.id, tokens, line.get("id"))


def _output(content: object) -> str:
    return _ARTIFACT.sub("artifact://", _WALL_TIME.sub("", _ADDED.sub("", text(content))))


def _arguments(call: dict[str, Any]) -> object:
    """Drop `i`, the intent, which omp's model words differently for each call."""
    if isinstance(arguments := call.get("arguments"), dict) and "intent" in call:
        return {name: value for name, value in arguments.items() if name != "i"}
    return arguments


class _Session:
    def __init__(self, id: str) -> None:
        self.id, self._batch = id, 0
        self._calls: Recent[ToolUse] = Recent()
        self._jobs: Recent[ToolUse] = Recent()
        self._prompt: object = None
        self._replied_at: object = None

    def read(self, message: dict[str, Any], line: dict[str, Any]) -> Iterator[Found]:
        match message.get("role"):
            case "user" if message.get("attribution", "user") == "user":
                if not self._is_looped(message, line.get("timestamp")):
                    yield Prompt(self.id)
                self._prompt = message.get("content")
            case "assistant":
                self._batch, self._replied_at = self._batch + 1, line.get("timestamp")
                if tokens := total(message.get("usage"), *_TOKENS):
                    yield Usage(self.id, tokens, line.get("id"))
                for part in objects(message.get("content")):
                    if part.get("type") == "toolCall":
                        call = ToolUse(part.get("name"), _arguments(part), self.id, self._batch)
                        self._calls.put(str(part.get("id")), call)
                if (reason := message.get("stopReason")) != "aborted":
                    model = f"{message.get('provider')}/{message.get('model')}"
                    yield Reply(model, reason != "error", self.id)
            case "toolResult":
                yield from self._result(message)
            case "custom" if message.get("customType") == "async-result":
                yield from self._notice(message)

    def _is_looped(self, prompt: dict[str, Any], time: object) -> bool:
        if "attribution" not in prompt or prompt.get("content") != self._prompt:  # pi has no /loop
            return False
        at, replied_at = instant(time), instant(self._replied_at)
        return bool(at and replied_at and at - replied_at <= _LOOPED_WITHIN)

    def _result(self, message: dict[str, Any]) -> Iterator[Found]:
        unasked = ToolUse(message.get("toolName"), None, self.id)
        call = self._calls.pop(str(message.get("toolCallId"))) or unasked
        output = _output(message.get("content"))
        if "prunedAt" in message:  # omp has put a stock phrase in its place, which is no repeat
            output = f"lost in batch {call.batch}"
        verdict: Verdict = "succeeded"
        details = message.get("details")
        status, process = dig(details, "status"), str(dig(details, "sessionId"))
        if is_true(message.get("isError")):
            is_excused = output.startswith(_EXCUSED) or output.rstrip().endswith("Command aborted")
            verdict = "excused" if is_excused else "failed"
        elif dig(details, "async", "state") == "running":
            self._jobs.put(str(dig(details, "async", "jobId")), call)
            verdict = "running"
        elif status == "running" and dig(details, "sessionId"):  # OpenClaw never sets isError
            self._jobs.setdefault(process, call)
            verdict = "running"
        else:
            if status in ("error", "failed") or integer(dig(details, "exitCode")):
                verdict = "failed"
            # The poll that sees a process end stands for the command that began it.
            if dig(details, "exitCode") is not None and (began := self._jobs.pop(process)):
                call = began._replace(batch=call.batch)
        yield Result(call, verdict, output)
        for job in objects(dig(details, "jobs")):  # collected by a tool, with no notice
            ending = _ENDINGS.get(str(job.get("status")))
            if ending and (started := self._jobs.pop(str(job.get("id")))):
                yield started.ended(ending, _output(job.get("errorText") or job.get("resultText")))

    def _notice(self, message: dict[str, Any]) -> Iterator[Found]:
        body = _output(message.get("content")).strip().removesuffix("</system-notice>")
        body = body.removeprefix("<system-notice>").strip().partition("\n")[2]
        _, *pieces = _JOB_HEADING.split(body)
        outputs = dict(zip(pieces[::2], pieces[1::2], strict=True))
        for job in objects(dig(message, "details", "jobs")):
            if call := self._jobs.pop(id := str(job.get("jobId"))):
                output = outputs.get(id, body).strip()
                yield call.ended("failed" if _JOB_FAILED.search(output) else "succeeded", output)
