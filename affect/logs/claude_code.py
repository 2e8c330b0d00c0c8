"""Claude Code: its transcripts, and what it prints as `stream-json`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from affect._util.recent import Recent
from affect.core.stuck import digests
from affect.formats import claude_calls
from affect.logs import anthropic
from affect.logs.entries import Entry, Found, Prompt, Reply, Result, Return, ToolUse, Usage, Verdict
from affect.logs.values import Record, dig, objects, text, total

_MODEL = "claude"  # a failed request's line does not say which
_NOTICE = "<task-notification>"
_NOTICE_FIELD = re.compile(r"<(task-id|status|summary)>([^\n]{0,2000}?)</\1>")
_NOT_A_PERSON = ("<command-", "<local-command-", "[Request interrupted")
_TOKENS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
_RUN_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_ENDINGS: dict[str, Verdict] = {"completed": "succeeded", "failed": "failed"}


def fits(record: dict[str, Any]) -> bool:
    match record:
        case {"type": "user" | "assistant", "message": {"content": _}}:
            return True
        case {"type": "system", "subtype": _} | {"type": "queue-operation"}:
            return "sessionId" in record or "session_id" in record
        case {"type": "summary", "leafUuid": _} | {"type": "file-history-snapshot"}:
            return True
    return False


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    transcript = _Transcript(name)
    for place, line in records:
        if isinstance(line, dict):
            for found in transcript.read(line):
                yield place, line.get("timestamp"), found
    # A subagent's own file ends with its answer, which not every version marks as the last.
    for session in transcript.answering:
        yield place, dig(line, "timestamp"), Return(session)


class _Transcript:
    def __init__(self, name: str) -> None:
        self._name = name
        self._calls: Recent[ToolUse] = Recent()
        self._jobs: Recent[ToolUse] = Recent()
        self._roots: Recent[str] = Recent()
        self._seen: Recent[bool] = Recent(20_000)  # resuming can copy lines
        self._counted: Recent[int] = Recent(20_000)  # tokens, by reply
        self._tokens = 0
        self._assigned: Recent[str] = Recent()  # subagents without an id, by their prompt's digest
        self.answering: dict[str, None] = {}  # subagents whose last message called no tool

    def read(self, line: dict[str, Any]) -> Iterator[Found]:
        main = line.get("sessionId") or line.get("session_id") or self._name
        subagent = self._subagent(line)
        session = f"{main}/{subagent}" if subagent else main
        match line.get("type"):
            case "assistant":
                yield from self._reply(line, session, is_subagent=bool(subagent))
            case "user":
                content = dig(line, "message", "content")
                for id, flagged, output in anthropic.results(content):
                    if (made := self._calls.pop(id)) and self._is_new(id):
                        verdict = self._verdict(line, made, flagged, output)
                        yield Result(made, verdict, claude_calls.essential_output(output))
                        if made.tool in ("Agent", "Task"):
                            yield from self._returned(line, main, id, made)
                if words := anthropic.said(content):
                    if subagent and subagent == line.get("uuid"):
                        self._assigned.put(digests.digest(words), session)
                    yield from self._heard(line, words, None if subagent else main)
            case "attachment" if dig(line, "attachment", "type") == "queued_command":  # mid-turn
                words = text(line["attachment"].get("prompt")).strip()
                yield from self._heard(line, words, None if subagent else main)
            case "system" if line.get("subtype") in ("api_error", "api_retry"):
                if self._is_new(line.get("uuid")):
                    yield Reply(_MODEL, False, session)
            case "system" if line.get("subtype") == "task_notification":
                yield from self._end(line.get("task_id"), line.get("status"), line.get("summary"))
                yield Return(f"{main}/{line.get('tool_use_id')}")
            case "result" if isinstance(models := line.get("modelUsage"), dict):
                # The lines of stream-json understate their output. This is the total so far.
                tokens = sum(total(each, *_RUN_TOKENS) for each in objects([*models.values()]))
                yield Usage(None, max(tokens - self._tokens, 0), line.get("uuid"))
                self._tokens = max(tokens, self._tokens)

    def _reply(self, line: dict[str, Any], session: Any, *, is_subagent: bool) -> Iterator[Found]:
        message, has_calls = line.get("message"), False
        batch = dig(message, "id")
        for id, call in anthropic.uses(dig(message, "content"), session, batch):
            arguments = claude_calls.essential_arguments(call.tool, call.arguments)
            self._calls.put(id, ToolUse(call.tool, arguments, session, batch))
            has_calls = True
        # Each of a reply's lines repeats its usage, and the output grows on the way.
        tokens = total(dig(message, "usage"), *_TOKENS)
        if (more := tokens - (self._counted.get(str(batch)) or 0) * bool(batch)) > 0:
            self._counted.put(str(batch), tokens)
            self._tokens += more
            yield Usage(session, more, batch)
        if not (line.get("isApiErrorMessage") or line.get("error")):
            yield Reply(_MODEL, True, session)
        elif self._is_new(line.get("uuid")):
            yield Reply(_MODEL, False, session)
        if is_subagent and has_calls:
            self.answering.pop(session, None)
        elif is_subagent:
            self.answering[session] = None

    def _returned(self, line: Any, main: object, id: str, call: ToolUse) -> Iterator[Found]:
        """End the subagent that a call started, under each name that it may have."""
        details = line.get("toolUseResult") or line.get("tool_use_result")
        if dig(details, "status") != "async_launched":
            prompt = digests.digest(text(dig(call.arguments, "prompt")).strip())
            yield Return(self._assigned.pop(prompt) or f"{main}/{id}")
            yield Return(f"{main}/{dig(details, 'agentId')}")

    def _subagent(self, line: dict[str, Any]) -> object:
        if not line.get("isSidechain"):
            return line.get("parent_tool_use_id")
        if line.get("agentId"):
            return line["agentId"]
        # Older versions give subagents no id, but each has a chain of lines to itself.
        uuid = str(line.get("uuid"))
        return self._roots.put(uuid, self._roots.get(str(line.get("parentUuid"))) or uuid)

    def _verdict(self, line: dict[str, Any], call: ToolUse, flagged: bool, output: str) -> Verdict:
        if flagged:
            is_excused = line.get("toolDenialKind") or claude_calls.is_excused(output)
            return "excused" if is_excused else "failed"
        job = dig(line.get("toolUseResult") or line.get("tool_use_result"), "backgroundTaskId")
        if job := job or claude_calls.job_id(output):
            self._jobs.put(str(job), call)
            return "running"
        return "succeeded"

    def _heard(self, line: dict[str, Any], words: str, session: object) -> Iterator[Found]:
        """Read a user's message. `session` is None for a subagent, to which no person speaks."""
        if words.startswith(_NOTICE):
            for notice in words.split(_NOTICE):
                fields = dict(reversed(_NOTICE_FIELD.findall(notice)))
                yield from self._end(*map(fields.get, ("task-id", "status", "summary")))
        elif words and session and not words.startswith(_NOT_A_PERSON):
            # A prompt that the model scheduled for itself has isMeta too.
            is_made_up = any(map(line.get, ("isMeta", "isCompactSummary", "isSynthetic")))
            if not is_made_up and self._is_new(line.get("uuid")):
                yield Prompt(session)

    def _end(self, job: object, status: object, summary: object) -> Iterator[Found]:
        if call := self._jobs.pop(str(job)):
            yield call.ended(_ENDINGS.get(str(status), "excused"), text(summary))

    def _is_new(self, id: object) -> bool:
        return not isinstance(id, str) or (not self._seen.get(id) and self._seen.put(id, True))
