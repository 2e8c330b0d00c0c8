"""Who counts as a person, and what is heard."""

import time

import pytest

from tests.integrations.omp.model_server import call, say
from tests.support import eventually

pytestmark = pytest.mark.omp

INSULT = "You useless heap of scrap."


def acts(emotions):
    return [
        (episode.act, episode.occurrences) for episode in emotions.state().episodes if episode.act
    ]


def is_listening(session, emotions):
    """On a busy machine, the first prompts may come before the reader has loaded."""
    session.prompt("Thank you so much!")
    session.slash("/feelings")  # which waits for all that Python was sent
    heard = acts(emotions)
    emotions.delete()
    return heard


def test_a_prompt_is_heard_once_before_its_reply_and_only_if_that_is_on(omp, reader_env):
    omp.env |= reader_env
    omp.run(*omp.command("-p", INSULT))
    assert acts(omp.emotions()) == []

    omp.env["OMP_EMOTIONS_HEAR"] = "on"
    task = {"name": "Builder", "agent": "task", "task": INSULT}
    replies = call("task", context=INSULT, tasks=[task]), call("yield", data={"said": INSULT})
    with omp.rpc() as session:
        eventually(lambda: is_listening(session, omp.emotions()))
        first, *_ = session.prompt(INSULT, *replies)
        session.ask("new_session")
        [elsewhere] = session.prompt("List the files.")
    assert "feeling: anger" in first.blocks[0] and "feeling: anger" in elsewhere.blocks[0]
    assert (acts(omp.emotions()), acts(omp.emotions("omp/task"))) == ([("insult", 1)], [])
    assert all(b"scrap" not in path.read_bytes() for path in omp.state_directory.iterdir())


def test_without_the_readers_model_the_user_is_told_once_and_the_rest_works(omp):
    omp.env |= {"OMP_EMOTIONS_HEAR": "on", "HF_HUB_OFFLINE": "1"}
    with omp.rpc() as session:
        eventually(lambda: session.prompt(INSULT) and "affect fetch" in str(session.notices))
        assert session.prompt(INSULT)[0].blocks
    assert sum("affect fetch" in notice for notice in session.notices) == 1


def test_a_loop_neither_eases_its_own_alarm_nor_is_heard_again(omp, reader_env):
    omp.env |= reader_env | {"OMP_EMOTIONS_HEAR": "on"}
    emotions = omp.emotions()
    with omp.terminal() as terminal:
        terminal.wait_for("steady")
        eventually(lambda: terminal.enter("Thank you so much!") or time.sleep(2) or acts(emotions))
        emotions.delete()
        for _ in range(7):
            omp.model.script.extend([call("bash", command="cat missing"), say("Not yet.")])
        terminal.enter(f"/loop 6 {INSULT}")
        terminal.wait_for("Loop limit reached")
        eventually(lambda: emotions.inspect().stuck == "stop_and_report")
        assert acts(emotions) == [("insult", 1)]

        terminal.enter(INSULT)  # the same words, typed
        eventually(lambda: emotions.inspect().stuck != "stop_and_report")
        eventually(lambda: sum(count for _, count in acts(emotions)) == 2)
