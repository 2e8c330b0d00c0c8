"""OpenHands' events, of the classic kind and of the SDK: a folder, a list, or an evaluation."""

from collections.abc import Iterable, Iterator
from typing import Any

from affect._util.recent import Recent
from affect.logs.entries import Entry, Found, Prompt, Reply, Result, Return, ToolUse, Verdict
from affect.logs.values import Record, dig, integer, is_true, objects, parsed, text

_MODEL = "openhands"  # an error does not say which


def fits(record: dict[str, Any]) -> bool:
    return any(
        "source" in event
        and (
            str(event.get("kind")).endswith("Event")
            or {"action", "args"} <= event.keys()
            or {"observation", "extras"} <= event.keys()
        )
        for event in objects(record.get("history") or [record])
    )


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    loose = _Conversation(name)
    for index, (place, record) in enumerate(records, 1):
        match record:
            case {"history": list(history)}:
                run = _Conversation(record.get("instance_id") or f"{name}/{index}")
                for number, event in enumerate(objects(history), 1):
                    for found in run.read(event):
                        yield f"{place}, event {number}", event.get("timestamp"), found
            case dict():
                yield from ((place, record.get("timestamp"), found) for found in loose.read(record))


class _Conversation:
    def __init__(self, id: object) -> None:
        self._sessions = [id]  # and those of the delegates now at work
        self._calls: Recent[ToolUse] = Recent()

    def read(self, event: dict[str, Any]) -> Iterator[Found]:
        return self._of_sdk(event) if "kind" in event else self._classic(event)

    def _of_sdk(self, event: dict[str, Any]) -> Iterator[Found]:
        session, id = self._sessions[0], str(event.get("tool_call_id"))
        unasked = ToolUse(event.get("tool_name"), None, session)
        match event["kind"]:
            case "MessageEvent" if event.get("source") == "user":
                yield Prompt(session)
            case "ConversationErrorEvent":
                yield Reply(_MODEL, False, session)
            case "ActionEvent":
                arguments = event.get("action") or dig(event, "tool_call", "arguments")
                batch = event.get("llm_response_id")
                self._calls.put(id, unasked._replace(arguments=arguments, batch=batch))
                yield Reply(_MODEL, True, session)
            case "UserRejectObservation":
                yield Result(self._calls.pop(id) or unasked, "excused", None)
            case "AgentErrorEvent":
                yield Result(self._calls.pop(id) or unasked, "failed", text(event.get("error")))
            case "ObservationEvent":
                seen = event.get("observation")
                verdict = _verdict(is_true(dig(seen, "is_error")), dig(seen, "exit_code"))
                output = text(dig(seen, "content") or dig(seen, "output"))
                yield Result(self._calls.pop(id) or unasked, verdict, output)

    def _classic(self, event: dict[str, Any]) -> Iterator[Found]:
        kind = event.get("observation")
        if event.get("action") == "message" and event.get("source") == "user":
            yield Prompt(self._sessions[-1])
        elif event.get("action") == "delegate":
            self._sessions.append(f"{self._sessions[0]}/{event.get('id')}")
        elif kind == "delegate" and len(self._sessions) > 1:
            yield Return(self._sessions.pop())
        if kind and (metadata := event.get("tool_call_metadata")):
            output, code = text(event.get("content")), dig(event, "extras", "metadata", "exit_code")
            is_flagged = kind == "error" or (code is None and output.startswith("ERROR:"))
            verdict = _verdict(is_flagged, code)
            was_stopped = str(dig(event, "extras", "error_id")).endswith("_STOPPED")
            if kind == "user_rejected" or was_stopped:
                verdict = "excused"
            yield Result(_call(metadata, self._sessions[-1]), verdict, output)


def _call(metadata: object, session: object) -> ToolUse:
    response, arguments = dig(metadata, "model_response"), None
    for choice in objects(dig(response, "choices")):
        for call in objects(dig(choice, "message", "tool_calls")):
            if call.get("id") == dig(metadata, "tool_call_id"):
                arguments = parsed(dig(call, "function", "arguments"))
    return ToolUse(dig(metadata, "function_name"), arguments, session, dig(response, "id"))


def _verdict(is_flagged: bool, code: object) -> Verdict:
    if is_flagged or integer(code) not in (None, 0, -1):  # -1: still running
        return "failed"
    return "succeeded" if code is None or integer(code) == 0 else "unknown"
