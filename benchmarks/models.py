"""Language models for the benchmarks: one loaded by name, or an OpenAI-compatible server."""

import argparse
import hashlib
import json
import os
import urllib.request
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

Chat = list[dict[str, str]]

DEFAULT = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_BATCH = 64
_MIN_P = 0.05


class Request(NamedTuple):
    chat: Chat
    tokens: int  # the most in the reply
    temperature: float = 0
    seed: int = 0
    tool: Any = None  # for a server alone. The reply is then the arguments of its call.


def add_options(parser: argparse.ArgumentParser, default: str | None = DEFAULT) -> None:
    parser.add_argument("--model", default=default, help="a name on the hub, or on the server")
    parser.add_argument("--url", help="an OpenAI-compatible server, as in http://127.0.0.1:8080/v1")
    parser.add_argument("--replies", type=Path, help="a file that keeps replies, to read or resume")


class Model:
    """Answers chats, and keeps each reply in a file so that a stopped run can go on."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.name, self._url, self._path = options.model, options.url, options.replies
        self._kept: dict[str, str] = {}
        if self._path and self._path.exists():
            with self._path.open(encoding="utf-8") as lines:
                self._kept = {row["key"]: row["reply"] for row in map(json.loads, lines)}

    def replies(self, requests: list[Request]) -> list[str]:
        """Return a reply to each request."""
        keys = [self._key(request) for request in requests]
        missing = [
            (k, each)
            for k, each in dict(zip(keys, requests, strict=True)).items()
            if k not in self._kept
        ]
        size = 1 if self._url else _BATCH
        for start in range(0, len(missing), size):
            batch_keys, batch = zip(*missing[start : start + size], strict=True)
            replies = [self._post(batch[0])] if self._url else self._generate(batch)
            for key, request, reply in zip(batch_keys, batch, replies, strict=True):
                self._kept[key] = reply
                if self._path:
                    with self._path.open("a", encoding="utf-8") as file:
                        row = {"key": key, "chat": request.chat, "reply": reply}
                        print(json.dumps(row), file=file)
        return [self._kept[key] for key in keys]

    def _key(self, request: Request) -> str:
        chat, *settings = request
        return hashlib.sha256(json.dumps([[self.name, *settings], chat]).encode()).hexdigest()

    def _post(self, request: Request) -> str:
        body = {"model": self.name, "messages": request.chat, "max_tokens": request.tokens}
        body |= {"temperature": request.temperature, "seed": request.seed}
        body |= {"tools": [request.tool]} if request.tool else {}
        headers = {"Content-Type": "application/json"}
        if key := os.environ.get("OPENAI_API_KEY"):
            headers["Authorization"] = f"Bearer {key}"
        url = self._url.rstrip("/") + "/chat/completions"
        post = urllib.request.Request(url, json.dumps(body).encode(), headers)
        with urllib.request.urlopen(post, timeout=600) as response:
            message = json.load(response)["choices"][0]["message"]
        if calls := message.get("tool_calls"):
            return calls[0]["function"]["arguments"]
        return message["content"] or ""

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        torch.set_num_threads(1)  # on a busy machine, more threads are slower
        model = AutoModelForCausalLM.from_pretrained(self.name, dtype=torch.float32)
        return AutoTokenizer.from_pretrained(self.name), model

    def _generate(self, requests: tuple[Request, ...]) -> list[str]:
        """Answer a batch as one sequence, in which each token sees only those of its own chat.

        So a prefix that chats share is read once, nothing is padded, and a finished reply costs
        nothing more. On a CPU that is several times faster than `generate`.
        """
        import torch
        from transformers import DynamicCache

        tokenizer, model = self._loaded
        template = {"add_generation_prompt": True, "return_dict": False}
        rows = [tokenizer.apply_chat_template(each.chat, **template) for each in requests]
        lengths = [len(row) for row in rows]
        randoms = [torch.Generator().manual_seed(int(self._key(r)[:8], 16)) for r in requests]
        places: dict[tuple[int, int], int] = {}  # by the place before, and the token
        paths: list[list[int]] = [[] for _ in rows]  # the places of each chat's tokens
        cache, active = DynamicCache(), list(range(len(rows)))
        while active:
            read, unread = len(places), []
            for n in active:
                for token in rows[n][len(paths[n]) :]:
                    size, before = len(places), paths[n][-1] if paths[n] else -1
                    paths[n].append(places.setdefault((before, token), size))
                    if len(places) > size:
                        unread.append((token, paths[n].copy()))
            visible = torch.zeros(len(unread), len(places), dtype=torch.bool)
            for line, (_, path) in zip(visible, unread, strict=True):
                line[path] = True
            with torch.inference_mode():
                logits = model(
                    torch.tensor([[token for token, _ in unread]]),
                    position_ids=torch.tensor([[len(path) - 1 for _, path in unread]]),
                    attention_mask=visible[None, None],
                    cache=cache,
                    logits_to_keep=torch.tensor([paths[n][-1] - read for n in active]),
                ).logits[0]
            for n, scores in zip(active, logits, strict=True):
                rows[n].append(_choose(scores, requests[n].temperature, randoms[n]))
            active = [
                n
                for n in active
                if rows[n][-1] != tokenizer.eos_token_id
                and len(rows[n]) < lengths[n] + requests[n].tokens
            ]
        written = (row[length:] for row, length in zip(rows, lengths, strict=True))
        return [tokenizer.decode(row, skip_special_tokens=True).strip() for row in written]


def _choose(scores: Any, temperature: float, random: Any) -> int:
    if not temperature:
        return int(scores.argmax())
    odds = (scores / temperature).softmax(-1)
    return int((odds * (odds >= _MIN_P * odds.max())).multinomial(1, generator=random))
