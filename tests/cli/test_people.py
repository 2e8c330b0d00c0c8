"""People, characters and sessions on the command line."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from affect import Emotions
from affect.cli import main
from affect.stores import FileStore
from tests.support import free_port, python


def test_a_feeling_toward_someone_makes_a_bond(run):
    run("feel", "a", "joy=0.5", "--cause", "sunshine")
    assert run("show", "a", "--people") == "There are no bonds.\n"
    run("feel", "a", "anger=0.9", "--cause", "an insult", "--toward", "bob\x1b[2J")
    for number in range(12):  # more than a report shows
        Emotions("a").introduce(f"guest {number}", liking=0.5)
    lines = run("show", "a", "--people").splitlines()
    assert len(lines) == 1 + 13 + 2
    assert lines[13].startswith(r'  "bob\u001b[2J"  wary  [liking -0.15')
    people = json.loads(run("show", "a", "--people", "--json"))["people"]
    assert list(people[-1]) == ["person", "liking", "trust", "familiarity", "stage"]
    assert (people[-1]["person"], people[-1]["stage"]) == ("bob\x1b[2J", "wary")


def test_feel_names_the_episode_that_it_touched(run):
    def feel(cause, *options):
        return run("feel", "a", "joy=0.5", "--cause", cause, *options).split()[2]

    ids = [feel("x"), feel("y"), feel("x"), feel("x", "--audience", "ann"), feel("y")]
    assert ids == ["ep-1.", "ep-2.", "ep-1.", "ep-3.", "ep-2."]


@pytest.fixture
def inn():
    """All that Bob must not see has SECRET in it."""
    owner = Emotions("inn")
    owner.feel({"sadness": 0.9, "SECRET label": 1}, cause="SECRET", toward="SECRET cy")
    for context in (None, "SECRET context"):
        ann = Emotions("inn", context=context, session="SECRET chat", audience="SECRET ann")
        ann.feel({"SECRET woe": 1, "distress": 0.9}, cause="SECRET", toward="SECRET ann")
        for _ in range(3):
            ann.observe(tool="SECRET tool", ok=False, output="no")
    owner.within(audience="bob").feel({"hurt": 0.9}, cause="his own words", toward="SECRET cy")
    owner.introduce("bob", liking=0.5)
    return owner


@pytest.mark.parametrize("json_flag", ["", "--json"])
@pytest.mark.parametrize("options", ["", "--why", "--people", "--context new", "--session new"])
def test_show_keeps_the_wall(run, inn, options, json_flag):
    command = f"show inn {options} {json_flag}".split()
    assert "SECRET" in run(*command)
    assert "secret" not in run(*command, "--audience", "bob").lower()


def test_an_audience_sees_what_is_its_own(run, inn):
    assert '"his own words"' in run("show", "inn", "--audience", "bob")
    shown = json.loads(run("show", "inn", "--audience", "bob", "--json", "--why", "--people"))
    assert [bond["person"] for bond in shown["people"]] == ["bob"]
    assert {"his own words", "(private)"} == {e["cause"] for e in shown["mood_episodes"]}
    assert "state" not in shown
    assert shown["bond"] == shown["people"][0]
    assert [episode["cause"] for episode in shown["episodes"]] == ["his own words"]


def test_changes_and_errors_keep_the_wall(run, inn):
    bob = ("--audience", "bob")
    assert "there is no episode ep-2; " in run("forget", "inn", "ep-2", *bob, fails=True)
    assert "that same person" in run("forget", "inn", "--person", "SECRET ann", *bob, fails=True)
    assert "Now: hurt" in run("feel", "inn", "joy=0.1", "--cause", "c", *bob)
    assert run("reset", "inn", *bob) == "Reset. Now: steady\n"
    assert run("forget", "inn", "--person", "bob", *bob) == 'Forgot "bob".\n'
    assert "his own words" not in inn.report() and '"secret woe"' in inn.report()


def test_neither_profiles_nor_a_damaged_file_cross_the_wall(run, inn):
    for profile in ("SECRET ann", "SECRET cy"):
        Emotions("b", profile=profile).feel({"joy": 0.5}, cause="c")
        assert "SECRET" not in run("show", "b", "--audience", "bob", fails=True)

    path = FileStore().path("inn")
    path.write_text(path.read_text().replace('"source":"felt"', '"source":"SECRET"'))
    assert "SECRET" in run("show", "inn", fails=True)
    assert "(CorruptState)" in run("show", "inn", "--audience", "bob", fails=True)
    warning = python("-m", "affect", "reset", "inn", "--audience", "bob").stderr
    assert "damaged file" in warning and "SECRET" not in warning


def test_forgetting_a_person(run, inn):
    path = FileStore().path("inn")
    (backup := path.with_name(f"{path.name}.corrupt-1")).write_text("SECRET ann")
    assert run("forget", "inn", "--person", "SECRET ann") == 'Forgot "SECRET ann".\n'
    assert "SECRET ann" not in path.read_text() and "secret woe" not in path.read_text()
    assert not backup.exists()
    assert "held nothing of" in run("forget", "inn", "--person", "Bob")
    assert run("forget", "inn", "--context", "c", " EP-1") == "Forgot ep-1.\n"

    path.write_text("{")  # to go on would start anew, and then delete the only backup
    assert "is corrupt" in run("forget", "inn", "--person", "bob", fails=True)
    assert path.read_text() == "{"


@pytest.mark.parametrize("what", [[], ["ep-1", "--person", "ann"]])
def test_forget_takes_one_thing(what, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["forget", "a", *what])
    assert "one of an episode, --person and --archive" in capsys.readouterr().err


def test_forget_fails_if_the_environments_archive_does_not_answer(run, inn, monkeypatch, caplog):
    monkeypatch.setenv("AFFECT_HINDSIGHT", url := f"http://127.0.0.1:{free_port()}")
    error = run("forget", "inn", "--person", "bob", fails=True)
    assert f"copies may be left in the archive at {url}" in error
    assert "his own words" not in inn.report() and caplog.messages == []


def test_reset_ends_one_session_and_keeps_the_feelings(run, inn):
    inn.within(session="other").mark_stuck("change_approach")
    assert "no session" in run("reset", "inn", "--session", "othr", fails=True)
    assert "no session" in run("reset", "inn", "--session", "other", "--audience", "b", fails=True)
    assert run("reset", "inn", "--session", "SECRET chat") == 'Ended the session "SECRET chat".\n'
    assert [session.name for session in inn.state().sessions] == ["other"]
    assert inn.inspect().feelings["sadness"] > 0.5


def test_the_option_replaces_a_character_and_the_variable_is_for_new_agents(
    run, tmp_path, monkeypatch
):
    def patience(*options, agent="a"):
        run("feel", agent, "joy=0.5", "--cause", "c", *options)
        return Emotions(agent).state().temperament.patience

    for name, text in {"two": "patience = 2", "three": "patience = 3", "bad": "patiense=3"}.items():
        (tmp_path / name).write_text(text)
    assert patience("--character", tmp_path / "two") == patience() == 2
    monkeypatch.setenv("AFFECT_CHARACTER", str(tmp_path / "three"))
    assert (patience(), patience(agent="b")) == (2, 3)
    assert patience("--character", tmp_path / "two", agent="b") == 2
    bad = ("--character", tmp_path / "bad")
    assert "patience" in run("feel", "new", "joy=1", "--cause", "c", *bad, fails=True)
    assert FileStore().agents() == ["a", "b"]


def test_show_in_a_session(run, inn):
    def stuck(session):
        return json.loads(run("show", "inn", "--session", session, "--json"))["stuck"]

    assert (stuck("SECRET chat"), stuck("other")) == ("stop_and_report", None)
    assert 'stuck, see --session: "SECRET chat"' in run("show", "inn")
    assert "stop_and_report in this session" in run("show", "inn", "--session", "SECRET chat")
    assert 'There is no session "other"' in run("show", "inn", "--session", "other")


def test_the_episodes_behind_a_mood_whose_feelings_have_faded(run):
    earlier = Emotions("a", clock=lambda: datetime.now(UTC) - timedelta(hours=12))
    for number in range(6):
        earlier.feel({"frustration": 0.9}, cause=f"setback {number}")
    shown = json.loads(run("show", "a", "--context", "new", "--why", "--json"))
    assert shown["why"] == []
    assert sorted(e["cause"] for e in shown["mood_episodes"]) == [f"setback {n}" for n in range(6)]


def test_show_points_from_an_unused_context_to_ones_whose_feelings_have_faded(run):
    for context in ("old host", "older host"):
        long_ago = Emotions("a", context=context, clock=lambda: datetime(2020, 1, 1, tzinfo=UTC))
        long_ago.feel({"joy": 0.5}, cause="c")
    assert run("show", "a").endswith(
        'no state of its own. For the others, see --context: "older host", "old host"\n'
    )
    assert "--context" not in run("show", "a", "--context", "old host")
