"""Erasures take no more than was asked, and last."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from affect import InvalidInput, State, import_letta
from tests.formats.test_letta import SAMPLE
from tests.support import eventually

JOY = {"joy": 0.5}


def test_a_listener_cannot_delete_everybody(agent):
    agent.user("ann").feel(JOY, cause="hers")
    for listener in (agent.within(audience="ann"), agent.user("ann").within(audience="bob")):
        with pytest.raises(InvalidInput, match=r"nothing was deleted.*forget_person"):
            listener.delete(users=True)
    assert len(agent.store.agents()) == 2
    agent.user("ann").delete(users=True)
    assert agent.store.agents() == ["agent"]


def test_an_import_keeps_the_erasures(agent, tmp_path):
    saved = agent.user("ann").feel(JOY, cause="hers")
    agent.forget_person("ann")
    (source := tmp_path / "letta.json").write_text(json.dumps(SAMPLE))
    import_letta(source, agent, replace=True)
    with pytest.raises(InvalidInput, match="erased"):
        agent.user("ann").restore(saved)


def test_nothing_on_disk_confirms_a_name_that_has_no_state(agent, path):
    def files():
        return sorted(each.name.removeprefix(path.name) for each in path.parent.rglob("*"))

    with pytest.raises(InvalidInput):
        agent.user("ann").resolve("ep-1")
    assert files() == ["", ".lock"]
    agent.user("ann").reset()
    agent.user("ann").delete()
    assert files() == ["", ".lock"]

    agent.forget_person("bob")
    agent.store.keep_notes(agent.user("ann").key, {"1": "notes, and no state"})
    for name in ("cy", "dee"):  # what a killed writer leaves
        agent.store.path(agent.user(name).key).parent.mkdir()
    agent.store.path(agent.user("cy").key).with_suffix(".json.lock").touch()
    agent.delete()
    assert files() == []


def test_users_come_and_go_while_their_folders_do(agent):
    def visit(name):
        for _ in range(30):
            agent.user(name).reset()
            agent.user(name).delete()
        agent.user(name).reset()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(visit, ["ann", "bob", "cy"]))
    assert agent.users() == ["ann", "bob", "cy"]


def test_an_erasure_waits_for_a_user_who_is_being_created(agent, store):
    ann = agent.user("ann")

    def create(_):
        erasing.start()
        eventually(lambda: store.load("agent").erased_people)
        erasing.join(0.2)
        assert erasing.is_alive()
        return State()

    erasing = threading.Thread(target=agent.forget_person, args=["ann"])
    store.update(ann.key, create)
    erasing.join()
    assert agent.users() == []
