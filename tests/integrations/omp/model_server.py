"""A scripted language model on loopback, speaking OpenAI's streamed chat completions."""

import itertools
import json
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_call_ids = itertools.count(1)


def say(text):
    """A reply in which the model writes `text` and stops."""
    return {"content": text}


def call(tool, /, **arguments):
    """A reply in which the model calls one tool."""
    function = {"name": tool, "arguments": json.dumps(arguments)}
    id = f"call_{next(_call_ids)}"
    return {"tool_calls": [{"index": 0, "id": id, "type": "function", "function": function}]}


def together(*replies):
    """A reply in which the model makes all these calls at once."""
    calls = [each for reply in replies for each in reply["tool_calls"]]
    return {"tool_calls": [each | {"index": n} for n, each in enumerate(calls)]}


def refuse(status, message="refused"):
    """A reply that is an HTTP error."""
    return {"status": status, "error": {"message": message}}


def _parts(message):
    content = message.get("content") or ""
    return [content] if isinstance(content, str) else [part.get("text", "") for part in content]


class Request:
    """What the model was sent."""

    def __init__(self, body):
        self.body = body
        self.received = time.monotonic()
        self.text = json.dumps(body, ensure_ascii=False)
        self.tools = {tool["function"]["name"]: tool["function"] for tool in body.get("tools", [])}
        self.system = self.texts("system")
        self.blocks = [text for text in self.system if "<emotions" in text]
        self.tool_results = self.texts("tool")

    def texts(self, role):
        """The text of each message in that role."""
        return ["\n".join(_parts(m)) for m in self.body["messages"] if m["role"] == role]


class ModelServer:
    """Answers with the replies in `script`, in order, and then with "Done.".

    A reply may be a function of the `Request`, which runs while omp waits for the model.
    """

    def __init__(self):
        self.script = deque()
        self.requests = []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.answer = self._answer
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def _answer(self, request):
        self.requests.append(request)
        reply = self.script.popleft() if self.script else say("Done.")
        return reply(request) if callable(reply) else reply


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.answer(Request(body))
        if "status" in reply:
            self._send(reply["status"], "application/json", json.dumps({"error": reply["error"]}))
            return
        choices = [
            {"index": 0, "delta": {"role": "assistant", **reply}},
            {
                "index": 0,
                "delta": {},
                "finish_reason": "stop" if "content" in reply else "tool_calls",
            },
        ]
        events = [*(json.dumps({"choices": [choice]}) for choice in choices), "[DONE]"]
        self._send(200, "text/event-stream", "".join(f"data: {event}\n\n" for event in events))

    def _send(self, status, content_type, text):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass
