"""A server on loopback that speaks the providers' APIs, and enforces their documented rules.

It plays a script, as the drivers do. A step may also be `Search()`, a tool that Anthropic runs.
"""

import hashlib
import itertools
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

import jsonschema

from tests.integrations.frameworks.drivers import Call

BOUND = "claude-fable-5-2"  # binds its reasoning to all that precedes it


@dataclass
class Search:
    """Its result opens the next answer. Alone, it pauses the turn."""


class Refused(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Refused(message)


def signature(*prefix):
    def plain(data):
        if isinstance(data, dict):
            return {key: plain(value) for key, value in data.items() if key != "cache_control"}
        return list(map(plain, data)) if isinstance(data, list | tuple) else data

    return hashlib.sha256(json.dumps(plain(prefix), sort_keys=True).encode()).hexdigest()


def require_bound(found, *prefix):
    require(
        found == signature(*prefix),
        "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
    )


def require_strict(schema):
    """OpenAI's strict mode."""
    if "properties" in schema:
        require(set(schema["required"]) == set(schema["properties"]), "all must be required")
        require(schema.get("additionalProperties") is False, "objects must be closed")
    parts = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for part in parts + [schema[key] for key in ("items",) if key in schema]:
        require_strict(part)


def require_sayable(arguments, schema):
    """Decoding is constrained: the model can leave out only what is optional, or else say null."""
    filled = dict.fromkeys(schema.get("required", ())) | arguments
    error = next(jsonschema.Draft202012Validator(schema).iter_errors(filled), None)
    require(error is None, f"the schema forces the model to invent an argument: {error}")
    return filled


class Provider:
    """`requests` has each accepted body, `refusals` each 400, and `seen` what the model read.

    `received` has all that came: each request's path, headers and body.
    """

    def __init__(self):
        self.script, self.requests, self.refusals, self.seen = [], [], [], []
        self.received = []
        self._ids, self._stored = itertools.count(), {}
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                provider.received.append(f"{self.path} {self.headers} {body}")
                status, answer = provider.answer(self.path.partition("?")[0], body)
                data = json.dumps(answer).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path, body):
        apis = {"messages": self.messages, "responses": self.responses, "completions": self.chat}
        try:
            answer = apis.get(path.rpartition("/")[2], self.gemini)(body)
        except Refused as error:
            self.refusals.append(str(error))
            error = {"type": "invalid_request_error", "message": str(error)}
            return 400, {"type": "error", "error": error}
        self.requests.append(body)
        return 200, answer

    def step(self, *seen):
        self.seen.append(json.dumps(seen))
        while callable(step := self.script.pop(0)):
            step()
        return step if isinstance(step, list) else [step]

    def messages(self, body):
        """Anthropic."""
        head, messages, waiting = (body.get("system"), body.get("tools")), [], set()
        for message in body["messages"]:
            blocks = message["content"]
            blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
            for block in blocks:
                if message["role"] != "assistant":
                    only_results = not waiting or block["type"] == "tool_result"
                    require(only_results, "`server_tool_use` was found without its result")
                elif block["type"] == "thinking":
                    require_bound(block["signature"], head, messages)
                elif block["type"] == "server_tool_use":
                    waiting.add(block["id"])
                waiting.discard(block.get("tool_use_id"))
                messages.append((message["role"], block))

        found = {"type": "web_search_tool_result", "content": []}
        content = [found | {"tool_use_id": each} for each in waiting]
        if body["model"] == BOUND and not waiting:
            content += [
                {"type": "thinking", "thinking": "Hm.", "signature": signature(head, messages)}
            ]
        stop = "end_turn"
        for part in self.step(head[0], messages):
            if isinstance(part, Search):
                use = {"id": f"srvtoolu_{next(self._ids)}", "name": "web_search"}
                content += [{"type": "server_tool_use", "input": {"query": "make"}} | use]
                stop = "pause_turn"
            elif isinstance(part, Call):
                use = {"id": part.id, "name": part.name, "input": part.arguments}
                content += [{"type": "tool_use"} | use]
                stop = "tool_use"
            else:
                content += [{"type": "text", "text": part}]
        return {
            "id": f"msg_{next(self._ids)}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": stop,
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }

    def responses(self, body):
        """OpenAI's Responses. For Claude it is a gateway, which gathers all system messages."""
        previous = body.get("previous_response_id")
        require(previous is None or previous in self._stored, "previous response not found")
        items = [*self._stored.get(previous or body.get("conversation"), ()), *body["input"]]
        ids = [item["id"] for item in items if "id" in item]
        require(len(ids) == len(set(ids)), "duplicate item found")
        calls, results = (
            {item["call_id"] for item in items if item.get("type") == kind}
            for kind in ("function_call", "function_call_output")
        )
        require(calls == results, "each function call needs its output, and each output its call")
        system = [body.get("instructions"), *(i for i in items if i.get("role") == "system")]
        head = (system, body.get("tools")) if body["model"] == BOUND else None
        said = []
        for item in items:
            if item.get("type") == "reasoning":
                if head:
                    require_bound(item["encrypted_content"], head, said)
            elif item.get("role") != "system":
                said.append(item)
        for tool in body.get("tools", ()):
            if tool.get("strict"):
                require_strict(tool["parameters"])

        n = next(self._ids)
        thought = {"summary": [], "encrypted_content": signature(head, said)}
        output = [{"type": "reasoning", "id": f"rs_{n}"} | thought]
        for part in self.step(body.get("instructions"), items):
            if isinstance(part, Call):
                call = {"call_id": part.id, "name": part.name, "arguments": part.json}
                output += [{"type": "function_call", "id": f"fc_{part.id}"} | call]
            else:
                text = {"type": "output_text", "text": part, "annotations": []}
                message = {"role": "assistant", "status": "completed", "content": [text]}
                output += [{"type": "message", "id": f"msg_{n}"} | message]
        self._stored[f"resp_{n}"] = self._stored[body.get("conversation") or ""] = items + output
        return {
            "id": f"resp_{n}",
            "object": "response",
            "created_at": 1,
            "status": "completed",
            "model": body["model"],
            "output": output,
        }

    def chat(self, body):
        """OpenAI's Chat Completions."""
        tools = {tool["function"]["name"]: tool["function"] for tool in body.get("tools", ())}
        message = {"role": "assistant", "content": None}
        for part in self.step(body["messages"]):
            if isinstance(part, Call):
                tool, arguments = tools[part.name], part.arguments
                if tool.get("strict"):
                    require_strict(tool["parameters"])
                    arguments = require_sayable(arguments, tool["parameters"])
                function = {"name": part.name, "arguments": json.dumps(arguments)}
                call = {"id": part.id, "type": "function", "function": function}
                message.setdefault("tool_calls", []).append(call)
            else:
                message["content"] = part
        stop = "tool_calls" if "tool_calls" in message else "stop"
        return {
            "id": f"chatcmpl-{next(self._ids)}",
            "object": "chat.completion",
            "created": 1,
            "model": body["model"],
            "choices": [{"index": 0, "finish_reason": stop, "message": message}],
        }

    def gemini(self, body):
        declared = {f["name"]: f for tool in body["tools"] for f in tool["functionDeclarations"]}
        parts = []
        for part in self.step(body.get("systemInstruction"), body["contents"]):
            if isinstance(part, Call):
                (schema,) = (v for k, v in declared[part.name].items() if k.startswith("param"))
                for name, value in part.arguments.items():
                    if isinstance(value, dict):
                        needed = set(schema["properties"][name].get("required", ()))
                        require(needed <= value.keys(), f"the model must invent {needed}")
                parts += [{"functionCall": {"name": part.name, "args": part.arguments}}]
            else:
                parts += [{"text": part}]
        content = {"role": "model", "parts": parts}
        return {"candidates": [{"content": content, "finishReason": "STOP"}]}
