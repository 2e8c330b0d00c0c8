"""A scripted model on loopback that speaks Anthropic's Messages API."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from tests.support import places


def call(tool, /, **arguments):
    """A reply with one tool call. Add several for a batch."""
    return [{"type": "tool_use", "name": tool, "input": arguments}]


def bash(command, **arguments):
    """Models describe the same command in other words each time."""
    return call("Bash", command=command, description=f"Try {uuid4().hex[:6]}", **arguments)


def say(text):
    return [{"type": "text", "text": text}]


class Request:
    """What the model was sent."""

    def __init__(self, body):
        self.body = body
        self.tools = {tool["name"]: tool for tool in body.get("tools", ())}
        self.text = "\n".join(x for _, x in places(body["messages"]) if isinstance(x, str))
        self.blocks = re.findall(r"<emotions>\n.*?</emotions>", self.text, re.DOTALL)

    @property
    def stage(self):
        """How stuck the latest block says that the model is."""
        return next(
            (s for s in ("stop_and_report", "change_approach") if s in self.blocks[-1]), None
        )

    @property
    def results(self):
        """The text of each tool result."""
        parts = (part for _, part in places(self.body["messages"]) if isinstance(part, dict))
        contents = (part["content"] for part in parts if part.get("type") == "tool_result")
        return [c if isinstance(c, str) else c[0].get("text") for c in contents]


class Script:
    """Replies in order, then "Done." A reply is blocks, an HTTP status, or a function for one."""

    def __init__(self, replies):
        self.replies = list(replies)
        self.requests = []

    def answer(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0) if self.replies else say("Done.")
        return reply() if callable(reply) else reply


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.main = Script([])
        self._subagents = {}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        super().__exit__(*exception)

    def script(self, *replies):
        """Sets the main agent's replies. Returns the list that its requests will fill."""
        self.main = Script(replies)
        return self.main.requests

    def subagent(self, *replies):
        """The call that starts a subagent with these replies, and the list of its requests."""
        task = f"Task {uuid4().hex}"
        self._subagents[task] = script = Script(replies)
        start = call("Agent", description="Help", prompt=task, run_in_background=False)
        return start, script.requests

    def answer(self, body):
        request = Request(body)
        if not request.tools or "<summary>" in json.dumps(body["messages"][-1]).split("<task-")[0]:
            return say("<summary>Work so far.</summary>")  # a title, or compaction
        first = json.dumps(body["messages"][0])
        script = next((s for task, s in self._subagents.items() if task in first), self.main)
        return script.answer(request)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.answer(body) if self.path.split("?")[0] == "/v1/messages" else 404
        if isinstance(reply, int):
            error = {"type": "error", "error": {"type": "api_error", "message": "Scripted."}}
            self._send(reply, "application/json", json.dumps(error))
        else:
            events = (
                f"event: {kind}\ndata: {json.dumps({'type': kind} | data)}\n\n"
                for kind, data in _events(reply, body["model"])
            )
            self._send(200, "text/event-stream", "".join(events))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(text.encode()))
        self.end_headers()
        self.wfile.write(text.encode())


def _events(blocks, model):
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "content": []}
    yield "message_start", {"message": message | {"model": model, "usage": usage}}
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = block | {"id": f"toolu_{uuid4().hex}", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield "content_block_start", {"index": index, "content_block": start}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    reason = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
    yield "message_delta", {"delta": {"stop_reason": reason}, "usage": usage}
    yield "message_stop", {}
