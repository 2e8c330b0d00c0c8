"""Codex's rollouts, and what `codex exec --json` prints.

A rollout has no flag for failure, so each output is read. A script is one call, which has failed
if it threw or if any of its commands did.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any

from affect._util.recent import Recent
from affect.logs import openai
from affect.logs.entries import Entry, Found, Prompt, Reply, Result, Return, ToolUse, Usage, Verdict
from affect.logs.values import Record, dig, instant, integer, parsed, text, total

_MODEL = "codex"  # an error does not say which
_ROLLOUT = ("session_meta", "response_item", "event_msg", "turn_context")
_STREAM = ("thread.started", "turn.started", "item.started", "item.completed")
_TOKENS = ("input_tokens", "output_tokens")
_ENDINGS: dict[str, Verdict] = {"completed": "succeeded", "failed": "failed", "declined": "excused"}
# A fork starts with a copy of its parent's lines, written faster than a model could answer.
_AT_ONCE = timedelta(seconds=0.25)

_BODY = re.compile(r"^Output:\r?$", re.MULTILINE)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)\r?$", re.MULTILINE)
_RUNNING = re.compile(r"^(?:Process running with session|Script running with cell) ID (\S+)", re.M)
_EXCUSED = re.compile(r"^(?:(?:exec command|patch) rejected|aborted) by user", re.MULTILINE)
_ERROR = re.compile(r"[a-z]+_\w+ (?:verification )?failed|unsupported [\w ]*call|failed to parse")

# What a script printed of a command's result: as JSON, which may be cut, or in words of its own.
_PRINTED = re.compile(
    r'(?:"|^(?=Exit code: .*\nWall))(exit.code|session_id)"?: ?(-?\d+)', re.I | re.M
)
_WORDED = re.compile(r'\b(exit(?=[:=])|exit.?code|session.?id)"? ?[:= ] ?(-?\d+)', re.IGNORECASE)
_POLLED = re.compile(r'write_stdin\b.{0,200}?\bsession_id"?: ?(\d+)', re.DOTALL)
_REFUSAL = re.compile(r"(?:rejected|aborted) by user|action was rejected")
_WRAPPING = re.compile(
    r'"(?:chunk_id|wall_time_seconds|session_id|original_token_count|exit_code)": ?[^,}\s]*,?\s*'
    r"|Wall time:? [\d.]+ seconds|Warning: truncated output .*"
)
_CUT = re.compile(r"…\d+ \w+ truncated…")
_ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": "\t", '\\"': '"', "\\u001b": "\x1b"}


def fits(record: dict[str, Any]) -> bool:
    return record.get("type") in (_ROLLOUT if "payload" in record else _STREAM)


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    thread = _Thread(name)
    for place, line in records:
        if isinstance(line, dict):
            if thread.has_results and line.get("type") in ("session_meta", "thread.started"):
                thread = _Thread(name)  # logs that were joined
            for found in thread.read(line) if "payload" in line else thread.read_stream(line):
                yield place, line.get("timestamp"), found


class _Thread:
    def __init__(self, name: str) -> None:
        self.has_results = False
        self._session, self._meta = name, dict[str, Any]()
        self._calls = openai.Pairing()
        self._jobs: Recent[ToolUse] = Recent()  # processes and scripts that are still running
        self._ended: dict[str, Verdict] = {}  # what scripts have run, by process
        self._has_failed = False  # an error may be told again when its turn completes
        self._spent: object = None  # the last total of tokens
        self._copied_at: datetime | None = None  # while a fork's copy of its parent goes on

    def read(self, line: dict[str, Any]) -> Iterator[Found]:
        is_copied = self._is_copied(line)
        match line.get("type"), line["payload"]:
            case "event_msg", dict(event) if event.get("type") == "token_count":
                before = self._spent
                self._spent = dig(event, "info", "total_token_usage") or before
                if self._spent != before and not is_copied:
                    tokens = total(dig(event, "info", "last_token_usage"), *_TOKENS)
                    yield Usage(self._session, tokens, self._session)
            case "session_meta", {"id": str(id)} as meta if not self._meta:
                self._session, self._meta = id, meta
                if meta.get("forked_from_id") and not meta.get("history_base"):
                    self._copied_at = instant(line.get("timestamp"))
            case "session_meta", {"id": id} if id != self._session:
                self._copied_at = instant(line.get("timestamp"))  # the parent's own first line
            case _, item if is_copied:
                if dig(item, "call_id"):
                    yield "a fork's copy of its parent's calls is left out"
            case "event_msg", dict(event):
                yield from self._event(event.get("type"), event)
            case "response_item", dict(item):
                note = item.get("output") if item.get("name") == "exec" else None
                if isinstance(note, str) and not note.startswith("Script "):
                    return  # a script's `notify` has the call's id, but is not its result
                if answered := self._calls.read(item, self._session):
                    self.has_results = True
                    yield self._result(*answered)
                elif item.get("role") == "assistant" or "call_id" in item:
                    self._has_failed = False
                    yield Reply(_MODEL, True, self._session)

    def read_stream(self, line: dict[str, Any]) -> Iterator[Found]:
        match line:
            case {"type": "thread.started", "thread_id": str(id)}:
                self._session = id
            case {"type": "turn.started"}:
                yield Prompt(self._session)
            case {"type": "turn.completed", "usage": usage}:  # of the run, and so of no stretch
                yield Usage(None, total(usage, *_TOKENS))
            case {"type": "error" | "turn.failed" as kind}:
                yield from self._event(kind, line)
            case {"type": "item.completed", "item": {"type": kind} as item} if kind != "error":
                self._has_failed = False
                yield Reply(_MODEL, True, self._session)
                if "status" in item or kind == "web_search":  # the rest is the model's own text
                    yield _streamed(item, self._session)

    def _is_copied(self, line: dict[str, Any]) -> bool:
        first_own = self._meta.get("subagent_history_start_ordinal")
        if first_own is not None and (ordinal := integer(line.get("ordinal"))) is not None:
            return ordinal < (integer(first_own) or 0)
        if self._copied_at is not None:
            at = instant(line.get("timestamp"))
            self._copied_at = at if at and at - self._copied_at < _AT_ONCE else None
        return self._copied_at is not None

    def _event(self, kind: object, event: dict[str, Any]) -> Iterator[Found]:
        item = event.get("item") if kind == "item_completed" else None
        if kind == "user_message" or dig(item, "type") == "UserMessage":
            yield Prompt(self._session)
        elif dig(item, "status") and len(self._ended) < 1000:
            self._ended[str(dig(item, "process_id") or dig(item, "id"))] = _ending(item)
        elif kind == "error" or (event.get("error") and not self._has_failed):
            yield Reply(_MODEL, False, self._session)
        if kind == "task_complete" and dig(self._meta, "source", "subagent"):
            yield Return(self._session)
        self._has_failed = kind == "error" or (self._has_failed and kind != "task_complete")

    def _result(self, call: ToolUse, output: str) -> Result:
        match parsed(output) if output.startswith("{") else None:
            case {"metadata": {"exit_code": code}, "output": str(body)} if (
                integer(code) is not None
            ):
                return Result(call, "failed" if integer(code) else "succeeded", body)
        # The head varies from run to run, and the body may quote anything.
        head, *rest = _BODY.split(output, maxsplit=1)
        body = rest[0] if rest else output
        if _EXCUSED.search(head[:200]) or head.startswith("Script terminated"):
            return Result(call, "excused", body)
        # The poll that sees a job end stands for the call that began it.
        job = dig(call.arguments, "cell_id") or dig(call.arguments, "session_id")
        began = self._began(job, call)
        if running := _RUNNING.search(head):
            self._jobs.put(running[1], began)
            return Result(call, "running", body)
        if head.startswith(("Script completed", "Script failed")):
            return self._script(began, body, has_thrown=head.startswith("Script failed"))
        self._take_endings(str(call.arguments))
        if exited := _EXIT_CODE.search(head):
            return Result(began, "succeeded" if exited[1] == "0" else "failed", body)
        return Result(call, "failed" if _ERROR.match(output) else "unknown", body)

    def _script(self, call: ToolUse, body: str, *, has_thrown: bool) -> Result:
        source, endings = str(call.arguments), self._take_endings(str(call.arguments))
        polled = _POLLED.search(source)
        call = self._began(polled[1], call) if polled else call
        has_items = bool(endings)  # items report every command, whether printed or not
        for word, number in _printed(source, body):
            if word.lower().startswith("session"):
                self._jobs.put(number, call)
                endings.append("running")
            elif not has_items:
                endings.append("succeeded" if integer(number) == 0 else "failed")
        if has_thrown:
            is_refused = _REFUSAL.search(body.rpartition("Script error:")[2][:1000])
            endings = ["excused" if is_refused else "failed"]
        elif "write_stdin" in source and not endings:
            endings = ["running"]
        elif not endings:  # it printed no exit code, if it ran a command at all
            endings = ["unknown" if "exec_command" in source else "succeeded"]
        worst_first = ("failed", "excused", "running", "unknown", "succeeded")
        return Result(call, min(endings, key=worst_first.index), _unwrapped(body))

    def _began(self, job: object, poll: ToolUse) -> ToolUse:
        began = self._jobs.get(str(job))
        return began._replace(batch=poll.batch) if began else poll

    def _take_endings(self, source: str) -> list[Verdict]:
        """Return what ended during a call. An earlier call's process waits until it is polled."""
        own = [id for id in self._ended if id in source or not self._jobs.get(id)]
        return list(map(self._ended.pop, own))


def _printed(source: str, body: str) -> list[tuple[str, str]]:
    """Find the exit codes and processes that a script printed, not those in a file it read."""
    if '"wall_time_seconds"' in body or "\nWall time" in body:
        return _PRINTED.findall(body)
    return _WORDED.findall(body) if "exit_code" in source or ".session_id" in source else []


def _unwrapped(body: str) -> str:
    """Reduce what a script printed to its commands' own output, without ids and times."""
    has_json, body = '"output":' in body, _WRAPPING.sub("", body)
    if cut := _CUT.search(body):  # the length of a time shifts the cut
        body = f"{body[: min(cut.start(), 200)]}\n{body[cut.end() :]}"
    if has_json:
        body = re.sub(r'\{\s*"output": ?"|"\s*\}', "\n", body)
        for escape, character in _ESCAPES.items():
            body = body.replace(escape, character)
    return body


def _ending(item: Any) -> Verdict:
    verdict = _ENDINGS.get(str(item.get("status", "completed")).lower(), "unknown")
    return "failed" if verdict != "excused" and integer(item.get("exit_code")) else verdict


def _streamed(item: dict[str, Any], session: str) -> Result:
    verdict = _ending(item)
    tool = f"mcp__{item['server']}__{item.get('tool')}" if "server" in item else item["type"]
    arguments = item.get("command") or item.get("arguments") or item.get("query")
    if "changes" in item:  # only the paths, so each edit that works counts as a new one
        arguments = [item["changes"], verdict == "succeeded" and item.get("id")]
    told = dig(item, "error", "message") or dig(item, "result", "content")
    output = text(item.get("aggregated_output", told)) if told or "command" in item else None
    return Result(ToolUse(tool, arguments, session), verdict, output)
