"""One story, written as each program writes its logs.

A story is a list of turns. A turn is `PROMPT`, or the calls of one reply, each as `call` makes it.
"""

import json
from datetime import timedelta
from itertools import count

from tests.support import NOON

PROMPT = "Please fix the build."
SECRET = "hunter2"


def call(tool="bash", command="make", output=f"error: no rule to make {SECRET}", ok=False):
    return {"tool": tool, "arguments": {"command": command}, "output": output, "ok": ok}


LOOP = [PROMPT, *[[call()]] * 6]


def stamp(seconds):
    return (NOON + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def turns(story):
    """Each turn's number, time and calls, which now have ids. A prompt has no calls."""
    ids = count()
    for n, turn in enumerate(story):
        yield n, stamp(n), [] if turn is PROMPT else [c | {"id": f"c{next(ids)}"} for c in turn]


def ours(story):
    for n, at, calls in turns(story):
        line = {"version": 4, "at": at, "session": "s"}
        if not calls:
            yield line | {"action": "intervene"}
        for c in calls:
            details = {key: c[key] for key in ("ok", "arguments", "output")}
            yield line | {"type": "tool", "name": c["tool"], "batch": n} | details


def _anthropic(calls):
    if not calls:
        return [{"role": "user", "content": PROMPT}]
    uses = [
        {"type": "tool_use", "id": c["id"], "name": c["tool"], "input": c["arguments"]}
        for c in calls
    ]
    results = [
        {"type": "tool_result", "tool_use_id": c["id"], "content": c["output"]}
        | ({} if c["ok"] else {"is_error": True})
        for c in calls
    ]
    return [{"role": "assistant", "content": uses}, {"role": "user", "content": results}]


def anthropic(story):
    yield {"messages": [message for _, _, calls in turns(story) for message in _anthropic(calls)]}


def claude_code(story, **fields):
    for n, at, calls in turns(story):
        for message in _anthropic(calls):
            line = {"type": message["role"], "sessionId": "s", "timestamp": at} | fields
            for part in [[block] for block in message["content"]] if calls else [PROMPT]:
                yield line | {"message": message | {"id": f"m{n}", "content": part}}


def pi(story):
    yield {"type": "session", "id": "s", "cwd": "/project"}
    for _, at, calls in turns(story):
        parts = [
            {"type": "toolCall", "id": c["id"], "name": c["tool"], "arguments": c["arguments"]}
            for c in calls
        ]
        reply = {"role": "assistant", "content": parts, "provider": "p", "model": "m"}
        messages = [reply if calls else {"role": "user", "content": PROMPT}] + [
            {"role": "toolResult", "toolCallId": c["id"], "toolName": c["tool"]}
            | {"content": [{"type": "text", "text": c["output"]}], "isError": not c["ok"]}
            for c in calls
        ]
        yield from ({"type": "message", "timestamp": at, "message": each} for each in messages)


def _function(c):
    return {"name": c["tool"], "arguments": json.dumps(c["arguments"])}


def _tool_calls(calls):
    return [{"id": c["id"], "function": _function(c)} for c in calls]


def _items(calls, output):
    for c in calls:
        yield {"type": "function_call", "call_id": c["id"], **_function(c)}
    for c in calls:
        yield {"type": "function_call_output", "call_id": c["id"], "output": output(c)}


def openai_chat(story):
    for _, _, calls in turns(story):
        reply = {"role": "assistant", "content": None, "tool_calls": _tool_calls(calls)}
        yield reply if calls else {"role": "user", "content": PROMPT}
        yield from (
            {"role": "tool", "tool_call_id": c["id"], "content": c["output"]} for c in calls
        )


def openai_responses(story):
    items = []
    for _, _, calls in turns(story):
        items += list(_items(calls, lambda c: c["output"])) or [{"role": "user", "content": PROMPT}]
    yield {"model": "m", "input": items}


def codex(story):
    def output(c):
        head = c.get("head", f"Process exited with code {int(not c['ok'])}")
        return f"Chunk ID: {c['id']}\nWall time: 0.1 seconds\n{head}\nOutput:\n{c['output']}"

    yield {"timestamp": stamp(0), "type": "session_meta", "payload": {"id": "s"}}
    for _, at, calls in turns(story):
        if not calls:
            yield {"timestamp": at, "type": "event_msg", "payload": {"type": "user_message"}}
        for item in _items(calls, output):
            yield {"timestamp": at, "type": "response_item", "payload": item}


def codex_exec(story):
    yield {"type": "thread.started", "thread_id": "s"}
    for _, _, calls in turns(story):
        if not calls:
            yield {"type": "turn.started"}
        for c in calls:
            item = {"id": c["id"], "type": "command_execution", **c["arguments"]}
            yield {"type": "item.started", "item": item | {"status": "in_progress"}}
            item |= {"aggregated_output": c["output"], "exit_code": int(not c["ok"])}
            status = "completed" if c["ok"] else "failed"
            yield {"type": "item.completed", "item": item | {"status": status}}


def _otel(story, model, tool):
    def span(id, at, attributes, ok=True):
        return {
            "traceId": "t",
            "spanId": id,
            "endTimeUnixNano": str(int((NOON.timestamp() + at) * 10**9)),
            "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
            "status": {} if ok else {"code": 2},
        }

    spans = []
    for n, _, calls in turns(story):
        spans.append(span(f"m{n}", n - 0.5, model("tool" if calls else "user")))
        spans += [span(c["id"], n + i / 100, tool(c), c["ok"]) for i, c in enumerate(calls)]
    yield {"resourceSpans": [{"scopeSpans": [{"spans": spans[::-1]}]}]}


def otel_genai(story):
    def named(operation, rest):
        attributes = {"conversation.id": "s", "operation.name": operation} | rest
        return {f"gen_ai.{key}": value for key, value in attributes.items()}

    return _otel(
        story,
        lambda role: named("chat", {"input.messages": json.dumps([{"role": role, "parts": []}])}),
        lambda c: named(
            "execute_tool",
            {"tool.name": c["tool"], "tool.call.result": c["output"]}
            | {"tool.call.arguments": json.dumps(c["arguments"])},
        ),
    )


def otel_openinference(story):
    def kind(name):
        return {"session.id": "s", "openinference.span.kind": name}

    return _otel(
        story,
        lambda role: kind("LLM") | {"llm.input_messages.0.message.role": role},
        lambda c: (
            kind("TOOL")
            | {"tool.name": c["tool"], "output.value": c["output"]}
            | {"input.value": repr(c["arguments"])}
        ),
    )


def openhands_classic(story):
    for n, at, calls in turns(story):
        event = {"id": n, "timestamp": at[:-1], "source": "agent" if calls else "user"}
        if not calls:
            yield event | {"action": "message", "args": {"content": PROMPT}}
        response = {"id": f"m{n}", "choices": [{"message": {"tool_calls": _tool_calls(calls)}}]}
        for c in calls:
            metadata = {"function_name": c["tool"], "tool_call_id": c["id"]}
            yield event | {
                "observation": "run",
                "content": c["output"],
                "extras": {"metadata": {"exit_code": int(not c["ok"])}},
                "tool_call_metadata": metadata | {"model_response": response},
            }


def openhands_sdk(story):
    for n, at, calls in turns(story):
        if not calls:
            yield {"timestamp": at[:-1], "source": "user", "kind": "MessageEvent"}
        for c in calls:
            event = {"timestamp": at[:-1], "source": "agent"}
            event |= {"tool_name": c["tool"], "tool_call_id": c["id"]}
            yield event | {"kind": "ActionEvent", "action": c["arguments"], "llm_response_id": n}
            seen = {"content": c["output"], "is_error": False, "exit_code": int(not c["ok"])}
            yield event | {"kind": "ObservationEvent", "observation": seen}


def atif(story):
    steps = [
        {
            "source": "agent" if calls else "user",
            "timestamp": at,
            "tool_calls": [
                {"tool_call_id": c["id"], "function_name": c["tool"], "arguments": c["arguments"]}
                for c in calls
            ],
            "observation": {
                "results": [
                    {"source_call_id": c["id"], "content": c["output"]}
                    | {"extra": {"tool_result_is_error": not c["ok"]}}
                    for c in calls
                ]
            },
        }
        for _, at, calls in turns(story)
    ]
    yield {"schema_version": "ATIF-v1.7", "session_id": "s", "steps": steps}


def swe_agent(story):
    calls = [c for _, _, calls in turns(story) for c in calls]
    steps = [{"action": c["arguments"]["command"], "observation": c["output"]} for c in calls]
    yield {"trajectory": steps, "history": [{"role": "user", "content": PROMPT}], "info": {}}


def mini_swe_agent_1(story):
    messages = [{"role": "user", "content": PROMPT}]
    for c in (c for _, _, calls in turns(story) for c in calls):
        answer = f"<returncode>{int(not c['ok'])}</returncode>\n<output>\n{c['output']}</output>"
        messages += [
            {"role": "assistant", "content": f"Next.\n```bash\n{c['arguments']['command']}\n```"},
            {"role": "user", "content": answer},
        ]
    yield {"messages": messages, "trajectory_format": "mini-swe-agent-1"}


def mini_swe_agent_2(story):
    messages = []
    for n, _, calls in turns(story):
        at = {"timestamp": NOON.timestamp() + n}
        actions = [c["arguments"] | {"tool_call_id": c["id"]} for c in calls]
        reply = {"role": "assistant", "tool_calls": _tool_calls(calls)}
        prompt = {"role": "user", "content": f"Interrupted by user: {PROMPT}"}
        messages += [reply | {"extra": {"actions": actions} | at} if calls else prompt] + [
            {"role": "tool", "tool_call_id": c["id"], "content": "..."}
            | {"extra": {"raw_output": c["output"], "returncode": int(not c["ok"])} | at}
            for c in calls
        ]
    yield {"messages": messages, "trajectory_format": "mini-swe-agent-1.1"}


def gemini_cli(story):
    yield {"sessionId": "s", "projectHash": "p"}
    for n, at, calls in turns(story):
        message = {"id": f"m{n}", "timestamp": at, "type": "gemini" if calls else "user"}
        yield message | {"content": "" if calls else [{"text": PROMPT}]}
        yield {"$set": {"lastUpdated": at}}
        made = [
            {"id": c["id"], "name": c["tool"], "args": c["arguments"]}
            | {"status": "success" if c["ok"] else "error"}
            | {"result": [{"functionResponse": {"response": {"output": c["output"]}}}]}
            for c in calls
        ]
        yield from [message | {"toolCalls": made}] * bool(calls)


def pydantic_ai(story):
    for _, at, calls in turns(story):
        ids = [{"tool_name": c["tool"], "tool_call_id": c["id"]} for c in calls]
        pairs = list(zip(ids, calls, strict=True))
        asked = [id | {"part_kind": "tool-call", "args": c["arguments"]} for id, c in pairs]
        answers = [
            id
            | {"part_kind": "tool-return", "content": c["output"]}
            | {"outcome": "success" if c["ok"] else "failed"}
            for id, c in pairs
        ]
        yield from [{"kind": "response", "parts": asked, "timestamp": at}] * bool(calls)
        parts = answers or [{"part_kind": "user-prompt", "content": PROMPT}]
        yield {"kind": "request", "parts": parts, "timestamp": at}


def langchain(story):
    for _, _, calls in turns(story):
        asked = [{"id": c["id"], "name": c["tool"], "args": c["arguments"]} for c in calls]
        yield {"type": "ai" if calls else "human", "data": {"content": "", "tool_calls": asked}}
        for c in calls:
            data = {"content": c["output"], "tool_call_id": c["id"]}
            yield {"type": "tool", "data": data | {"status": "success" if c["ok"] else "error"}}


# These have one tool, so they cannot tell every story.
SHELL_FORMATS = {
    swe_agent: "swe-agent",
    mini_swe_agent_1: "mini-swe-agent",
    mini_swe_agent_2: "mini-swe-agent",
}
FORMATS = {
    ours: "affect",
    claude_code: "claude-code",
    pi: "pi",
    codex: "codex",
    otel_genai: "otel",
    otel_openinference: "otel",
    openai_chat: "openai",
    openai_responses: "openai",
    anthropic: "anthropic",
    openhands_classic: "openhands",
    openhands_sdk: "openhands",
    atif: "atif",
    gemini_cli: "gemini-cli",
    pydantic_ai: "pydantic-ai",
    langchain: "langchain",
}


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def save(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(as_lines(records))
    return path
