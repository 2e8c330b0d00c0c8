"""Who counts as a person, and what is heard."""

import select
import socket

import pytest

from tests.integrations.claude.model_server import bash, call
from tests.integrations.claude.test_stuck import STOP, failures
from tests.support import PATIENCE, eventually

pytestmark = pytest.mark.claude

INSULT = "You useless heap of scrap."


def acts(emotions):
    return [
        (episode.act, episode.occurrences) for episode in emotions.state().episodes if episode.act
    ]


def have_fired(request):
    said = str([message for message in request.body["messages"] if message["role"] != "assistant"])
    return INSULT in said and "# Autonomous loop" in said


def test_prompts_that_the_model_schedules_neither_ease_the_alarm_nor_are_heard(claude, reader_env):
    """Claude Code fires them, often as one prompt, when the minute turns."""
    claude.env |= reader_env | {"OMP_EMOTIONS_HEAR": "on"}
    schedule = [
        *call("CronCreate", cron="* * * * *", prompt=INSULT, recurring=False),
        *call("CronCreate", cron="* * * * *", prompt="<<autonomous-loop>>", recurring=False),
    ]
    with claude.chat() as ask:
        requests = ask(*failures(7), schedule)
        eventually(lambda: have_fired(requests[-1]), 60 + PATIENCE)
    assert {request.stage for request in requests[6:]} == {STOP}
    assert acts(claude.emotions()) == []


@pytest.mark.parametrize(
    ("tool", "arguments", "conversation", "eases"),
    [
        ("ScheduleWakeup", {}, "chat", [False, True]),
        ("CronCreate", {}, "chat", [False, False]),
        ("CronCreate", {}, "another chat", [True, True]),
        ("CronCreate", {"durable": True}, "another chat", [False, False]),
    ],
)
def test_how_long_a_schedule_is_remembered(claude, tool, arguments, conversation, eases):
    scheduled = {"tool_name": tool, "tool_input": {"prompt": "Go on.\n", **arguments}}
    claude.hook("PostToolUse", tool_use_id="t1")
    batch = [scheduled | {"tool_use_id": "t1", "tool_response": "Scheduled."}]
    claude.hook("PostToolBatch", session_id=conversation, tool_calls=batch)
    emotions = claude.emotions().within(session="chat")
    for expected in eases:
        emotions.mark_stuck(STOP)
        claude.hook("UserPromptSubmit", prompt="Go on.")
        assert (emotions.inspect().stuck != STOP) == expected
    assert all(b"Go on" not in path.read_bytes() for path in claude.store.iterdir())


def test_a_prompt_is_heard_once_before_its_reply_and_only_if_that_is_on(claude, reader_env):
    claude.env |= reader_env | {"OMP_EMOTIONS_MODE": "character"}
    (unheard,) = claude.run(prompt=INSULT)
    at_rest = claude.emotions().prompt_block(mode="character")
    assert at_rest in unheard.text and acts(claude.emotions()) == []

    claude.env["OMP_EMOTIONS_HEAR"] = "Yes"
    first, _ = claude.run(bash(f"echo {INSULT}"), prompt=INSULT)
    assert acts(claude.emotions()) == [("insult", 1)]
    assert at_rest != claude.emotions().prompt_block(mode="character") in first.text
    assert at_rest not in claude.run(prompt="List the files.")[0].text  # in a new conversation
    assert all(b"scrap" not in path.read_bytes() for path in claude.store.iterdir())


def test_without_the_model_the_user_is_told_once_and_hearing_starts_when_it_comes(
    claude, reader_env
):
    cache = claude.home / "hub"
    with socket.create_server(("127.0.0.1", 0)) as hub:
        claude.env |= {"OMP_EMOTIONS_HEAR": "on", "HF_HUB_CACHE": str(cache)}
        claude.env["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.getsockname()[1]}"
        with claude.chat() as ask:
            assert ask(prompt=INSULT)[0].blocks and ask(bash("true"), prompt=INSULT)
            assert claude.output.count("affect fetch") == 1
            assert not cache.exists() and acts(claude.emotions()) == []

            cache.symlink_to(reader_env["HF_HUB_CACHE"])
            eventually(lambda: ask(prompt=INSULT) and acts(claude.emotions()))
        assert select.select([hub], [], [], 0)[0] == []  # Nothing has tried to download.
