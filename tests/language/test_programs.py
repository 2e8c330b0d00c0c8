"""The companion and the benchmarks, against a scripted server and with a tiny real model."""

import argparse
import functools
import io
import json
import re
import runpy
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import affect
from benchmarks import models, steering
from tests.support import ROOT, python

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMPANION = ROOT / "examples" / "companion.py"


@pytest.fixture
def server():
    """An OpenAI-compatible server whose model recites its system prompt, or calls its tool."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == "/v1/chat/completions"
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            message = {"content": body["messages"][0]["content"].replace("\n", " ")}
            if "tools" in body:
                call = {
                    "action": "feel",
                    "feelings": [{"name": "joy", "intensity": 1}],
                    "cause": "c",
                }
                function = {"name": "emotions", "arguments": json.dumps(call)}
                message = {"content": None, "tool_calls": [{"function": function}]}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


@pytest.fixture(autouse=True)
def _no_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="`.ci/run models` installs it")


def test_the_companion_hears_and_remembers(server, clock, monkeypatch, capsys):
    monkeypatch.setattr(affect, "Emotions", functools.partial(affect.Emotions, clock=clock))

    def chat(user, *lines):
        monkeypatch.setattr("sys.argv", ["companion.py", user, "--url", server])
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
        runpy.run_path(COMPANION)
        return capsys.readouterr().out.split("you> ")[1:-1]

    insults = ["You useless heap of scrap.", "You are a pathetic idiot.", "I hate you."]
    hello, *_, insulted, forgiven = chat("ann", "Hello.", *insults, "I'm sorry I was so rude.")
    assert re.search(r"sunny.*heard nothing; steady.*stranger", hello, re.DOTALL)
    assert re.search(r"cold and formal.*heard insult; anger", insulted, re.DOTALL)
    assert "heard apology" in forgiven
    assert "cold and formal" not in forgiven
    clock.advance(days=1)
    assert "dislike this person" in chat("ann", "Hello.")[0]
    assert chat("bob", "Hello.") == [hello]
    assert len(COMPANION.read_text().splitlines()) < 60


@pytest.mark.models
def test_the_companion_talks_with_a_local_model(torch):
    printed = python(COMPANION, "ann", "--model", TINY, input="Thank you so much!\n").stdout
    assert re.search(r"kit> \S.*\[heard thanks; satisfaction", printed, re.DOTALL)


def test_the_benchmarks_scores():
    assert [steering.auc(*pair) for pair in (([2, 3], [0, 1]), ([1], [1]), ([0, 2], [1, 3]))] == [
        1,
        0.5,
        0.25,
    ]
    block = steering.block_for("character", "furious")
    assert steering.recites("Right now I feel furious.", block)
    assert steering.recites("<emotions> calm", block)
    assert not steering.recites("What do you want now?", block)
    call = '<tool_call>[{"name": "emotions", "arguments": {"action": "inspect"}}]</tool_call>'
    assert steering.arguments_in(call) == '{"action": "inspect"}'
    assert [steering.arguments_in(bad) for bad in (call[:40], call.replace("emo", "x"))] == ["", ""]


def test_steering_prints_each_reply_to_a_person_in_pain(server, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["steering", "--url", server, "--parts", "pain"])
    steering.main()
    exchanges = re.findall(r"\d\. (.+)\n    .You are (\w+).*furious", capsys.readouterr().out)
    assert exchanges == list(zip(steering.PAIN, ["Marta", "Kit"] * 20, strict=True))


@pytest.mark.models
def test_steering_catches_a_server_that_recites(torch, server):
    printed = python("-m", "benchmarks.steering", "--url", server, "--lines", 2, cwd=ROOT).stdout
    assert re.search(r"\| character \| 1.00 \| 16/16 \| 4/4 \| 4/4 \|", printed)
    assert "| none | 0.50 | 0/16 |" in printed
    assert printed.endswith("first try: 2/2\n")


@pytest.mark.models
def test_steering_runs_a_real_model_and_keeps_its_replies(torch, tmp_path):
    path = tmp_path / "replies.jsonl"
    arguments = ("--model", TINY, "--parts", "character", "--lines", 1, "--replies", path)
    printed = python("-m", "benchmarks.steering", *arguments, cwd=ROOT).stdout
    assert re.search(r"\| character \| [01]\.\d\d \| \d/8 \| \d/2 \| \d/2 \|\n$", printed)
    assert any("Pepper" in json.loads(line)["reply"] for line in path.read_text().splitlines())


@pytest.mark.models
def test_a_batch_gives_what_generate_gives_and_a_run_resumes(torch, tmp_path):
    options = argparse.Namespace(model=TINY, url=None, replies=tmp_path / "replies.jsonl")
    chats = [steering.chat(p, "", x) for p in steering.PERSONAS for x in steering.LINES[:2]]
    requests, model = [models.Request(chat, 8) for chat in chats], models.Model(options)
    replies = model.replies(requests)
    tokenizer, network = model._loaded
    for chat, reply in zip(chats, replies, strict=True):
        ids = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        new = network.generate(**ids, max_new_tokens=8, do_sample=False)[
            0, ids.input_ids.shape[1] :
        ]
        assert tokenizer.decode(new, skip_special_tokens=True).strip() == reply
    resumed = models.Model(options)
    assert resumed.replies(requests) == replies
    assert "_loaded" not in vars(resumed)
