"""An agent loop that keeps its feelings in its own checkpoint. Each run of it takes one step.

    python examples/durable_agent.py run.json    # again and again, until it prints "stopped"

Replace `ask_model`, `ask_judge` and `run_tool` with your own. These play a model that never learns.
"""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import affect

TOOLS = [affect.tool_schema(), {"title": "deploy", "type": "object"}]


def ask_model(block, history, tools):
    if "change_approach" in block and all(call["tool"] != "emotions" for call in history):
        return "emotions", {"action": "regulate", "strategy": "ground"}
    return "deploy", {"host": "staging"}


def ask_judge(prompt):
    return "yes"


def run_tool(name, arguments):
    return False, "Error: no such host"


def take_step(state, history):
    """Return the next state and what happened. `history` gains the call."""
    state = affect.follow_clock(state, datetime.now(UTC))
    loop = affect.inspect(state).loop
    if loop and loop.must_stop:
        return affect.mark_stopped(state), f"stopped: {loop.tool} ran {loop.repeats} times"

    name, arguments = ask_model(affect.prompt_block(state), history, TOOLS)
    if name == "emotions":
        state, result = affect.call(state, arguments)
        ok, output = not result.is_error, result.text
    else:
        ok, output = run_tool(name, arguments)
    history.append({"tool": name, "ok": ok, "arguments": arguments, "output": output})
    state = affect.observe(state, **history[-1])
    if prompt := affect.judge_prompt(state, history):
        state = affect.judge_reply(state, ask_judge(prompt)).after
    return state, f"{name}: {affect.inspect(state).stuck or 'not stuck'}"


def main(path):
    if path.exists():
        checkpoint = json.loads(path.read_bytes())
        state, history = affect.from_dict(checkpoint["affect"]), checkpoint["history"]
    else:
        state, history = affect.State(session=path.stem), []
    state, news = take_step(state, history)
    draft = path.with_suffix(".tmp")
    draft.write_text(json.dumps({"affect": affect.to_dict(state), "history": history}))
    draft.replace(path)
    print(news)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
