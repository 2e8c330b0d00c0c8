"""The command line."""

import json

import pytest

import affect
from affect import Emotions
from affect.stores import FileStore
from tests.formats.test_letta import SAMPLE
from tests.support import python


def test_the_life_of_a_stored_agent(run):
    assert run("list") == "No agents are stored.\n"
    assert run("feel", "a", "joy=0.5", "Fed up=.2", "--cause", "merged").startswith(
        "Recorded as ep-1"
    )
    assert run("list").splitlines()[1].endswith("s ago  joy 0.50")
    assert [row["agent"] for row in json.loads(run("list", "--json"))] == ["a"]
    assert "Affect:     joy 0.50, frustration 0.20" in run("show", "a")
    assert '0.50 from ep-1 "merged"' in run("show", "a", "--why")
    shown = json.loads(run("show", "a", "--json", "--why"))
    assert shown["primary"] == {"name": "joy", "intensity": pytest.approx(0.5, abs=0.01)}
    assert affect.from_dict(shown["state"]).episodes[0].cause == "merged"
    assert shown["why"][0]["episode_id"] == "ep-1"
    assert run("reset", "a", "--reason", "why not") == "Reset. Now: steady\n"
    run("forget", "a", "ep-1")
    assert "merged" not in run("show", "a")
    run("delete", "a")
    assert run("list", "--json") == "[]\n"


def test_a_name_finds_its_profile_unless_there_are_several(run):
    Emotions("a", profile="work").feel({"joy": 0.5}, cause="c")
    assert "joy" in run("show", "a")
    Emotions("a", profile="home").feel({"awe": 0.5}, cause="c")
    assert '--profile: "home", "work"' in run("delete", "a", fails=True)
    assert "awe" in run("show", "a", "--profile", "home")


def test_show_points_to_other_contexts(run):
    Emotions("a", context="fleet").feel({"joy": 0.5}, cause="c")
    assert 'see --context: "fleet"' in run("show", "a")
    assert "Affect:     joy 0.50" in run("show", "a", "--context", "fleet")


def test_a_corrupt_agent_can_be_reset(run, agent, path):
    path.write_text('{"version": 3, "agent": "agent"}')
    assert "could not be read" in run("list", "--store", path.parent, fails=True)
    assert "is corrupt" in run("show", "agent", "--store", path.parent.as_uri(), fails=True)
    assert (
        "old bytes are in"
        in python("-m", "affect", "reset", "agent", "--store", path.parent).stderr
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("show nobody", 'no agent "nobody"'),
        ("reset nobody", 'no agent "nobody"'),
        ("delete nobody", 'no agent "nobody"'),
        ("feel a joy --cause c", "as in joy=0.5"),
        ("feel a joy=1 joy=0.2 --cause c", "each feeling once"),
        ("feel a joy=nan --cause c", "intensity must be"),
        ("list --store redis://:secret@localhost", 'the scheme "redis"'),
        ("copy nowhere elsewhere", "has no agents"),
    ],
)
def test_an_error_is_one_line(run, arguments, message):
    assert message in run(*arguments.split(), fails=True)


def test_import_and_copy(run, tmp_path):
    here, there, letta = (tmp_path / name for name in ("here", "there", "letta.json"))
    letta.write_text(json.dumps(SAMPLE))
    for name in "ab":
        assert "Episodes: 2" in run("import", letta, "--agent", name, "--store", here)
    assert "already has" in run("import", letta, "--agent", "a", "--store", here, fails=True)

    assert run("copy", here, there, "b") == run("copy", here, there, "b") == "Copied 1 agent.\n"
    run("reset", "b", "--store", there)
    assert "--replace" in run("copy", here, there, fails=True)
    assert FileStore(there).agents() == ["b"]
    assert run("copy", here, there, "--replace") == "Copied 2 agents.\n"
    assert FileStore(there).load("b") == FileStore(here).load("b")


def test_deleting_twice_spares_a_namesake(run):
    for profile in (None, "work"):
        Emotions("a", profile=profile).feel({"joy": 0.5}, cause="c")
    run("delete", "a")
    assert '--profile "work"' in run("delete", "a", fails=True)
    assert FileStore().agents() == ["a\twork"]
    run("delete", "a", "--profile", "work")
    assert FileStore().agents() == []


def test_forget_says_that_a_file_is_corrupt(run, agent, path):
    path.write_text("{")
    assert "is corrupt" in run("forget", "agent", "ep-1", "--store", path.parent, fails=True)


def test_version():
    assert python("-m", "affect", "--version").stdout == f"affect {affect.__version__}\n"


@pytest.mark.parametrize(
    "command",
    [
        "import {file} --agent a",
        "feel a joy=1 --cause c --character {file}",
        "list --store {file}",
        "list --store {folder}",
        "list {file}",
    ],
)
def test_a_file_name_cannot_act_on_the_terminal(tmp_path, command):
    (folder := tmp_path / "山田\u3000\x1b[2J\r\u202e").mkdir()
    (file := folder / f"{'0' * 32}.json").write_text("{")
    arguments = [word.format(file=file, folder=folder) for word in command.split()]
    error = python("-m", "affect", *arguments, check=False).stderr
    assert "山田" in error and not {"\x1b", "\r", "\u202e"} & set(error)


def test_a_message_names_only_a_few_of_many(run):
    for number in range(30):
        Emotions("a", profile=f"p{number:02}").feel({"joy": 0.5}, cause="c")
    assert run("show", "a", fails=True).endswith('"p08", "p09", and 20 more\n')
