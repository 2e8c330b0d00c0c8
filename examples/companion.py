"""A companion in the terminal. It hears you, sounds as it feels, and remembers you tomorrow.

Run `python examples/companion.py NAME`. It needs the extra `hear`, and `models` unless with --url.
"""

import argparse
import functools
import json
import os
import sys
import urllib.request

import affect

PERSONA = "You are Kit, the user's flatmate. Reply in one or two short sentences."

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("user", help="your name")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
parser.add_argument("--url", help="an OpenAI-compatible server; its key goes in OPENAI_API_KEY")
options = parser.parse_args()


@functools.cache
def local_model():
    from transformers import pipeline

    return pipeline("text-generation", options.model, dtype="float32")


def answer(messages):
    if not options.url:
        return local_model()(messages, max_new_tokens=60)[0]["generated_text"][-1]["content"]
    body = json.dumps({"model": options.model, "messages": messages}).encode()
    key = os.environ.get("OPENAI_API_KEY", "none")
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
    request = urllib.request.Request(f"{options.url.rstrip('/')}/chat/completions", body, headers)
    with urllib.request.urlopen(request, timeout=300) as response:
        return json.load(response)["choices"][0]["message"]["content"]


kit = affect.Emotions("kit", temperament=affect.Temperament.preset("warm")).user(options.user)
history, system = [], ""
print("you> ", end="", flush=True)
for line in sys.stdin:  # until Ctrl-D
    if text := line.strip():
        step = kit.hear(text)
        before, system = system, f"{PERSONA}\n\n{kit.prompt_block(mode='character')}"
        # A small model copies the tone of its earlier replies, so drop them when the block changes.
        history = [*(history[-8:] if system == before else []), {"role": "user", "content": text}]
        reply = answer([{"role": "system", "content": system}, *history])
        history.append({"role": "assistant", "content": reply})
        heard = step.event.act if step else "nothing"
        feeling, bond = kit.inspect().primary, kit.bond(options.user)
        print(
            f"kit> {reply}\n     [heard {heard}; {feeling.name} {feeling.intensity:.2f}; ", end=""
        )
        print(f"{bond.stage}, liking {bond.liking:+.2f}]")
    print("you> ", end="", flush=True)
