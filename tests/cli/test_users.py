"""An agent's users on the command line."""

import json

import pytest

from affect import Emotions, Temperament
from affect.cli import main
from affect.stores import FileStore


@pytest.fixture
def shop(run):
    """Two users, and no state of the agent's own."""
    for name in ("ann", "bob"):
        run(
            "feel", "shop", "joy=0.8", "--cause", f"{name}'s news", "--toward", name, "--user", name
        )
    return Emotions("shop")


def test_each_user_has_a_state_of_their_own(run, shop):
    assert shop.users() == ["ann", "bob"]
    report = run("show", "shop", "--user", "ann")
    assert "ann's news" in report and "bob" not in report
    shown = json.loads(run("show", "shop", "--user", "ann", "--json"))
    assert (shown["user"], shown["bond"]["person"]) == ("ann", "ann")
    assert [episode["cause"] for episode in shown["episodes"]] == ["ann's news"]
    assert "This agent has 2 users" in run("show", "shop")
    assert run("reset", "shop", "--user", "ann") == "Reset. Now: steady\n"
    assert shop.user("bob").status_line().startswith("joy")


@pytest.mark.parametrize("command", ["show", "reset", "delete"])
def test_a_mistyped_user_is_an_error(run, shop, command):
    assert 'with a user "Ann"' in run(command, "shop", "--user", "Ann", fails=True)
    run(command, "shop", "--user", "", fails=True)
    assert shop.users() == ["ann", "bob"]


@pytest.mark.parametrize("options", ["show --user a --audience b", "delete --user ann --users"])
def test_options_that_contradict_each_other(shop, options):
    with pytest.raises(SystemExit, match="2"):
        main([*options.split(), "shop"])


def test_delete_takes_users_only_when_told_to(run, shop):
    assert "has 2 users; add --users" in run("delete", "shop", fails=True)
    assert run("delete", "shop", "--user", "ann") == 'Deleted the user "ann" of shop.\n'
    assert run("delete", "shop", "--users") == "Deleted shop and 1 user.\n"
    assert FileStore().agents() == []


def test_export_and_forget_a_user(run, shop):
    shop.feel({"worry": 0.5}, cause="she is late", toward="ann")
    exported = json.loads(run("export", "shop", "--person", "ann"))
    assert [episode["cause"] for episode in exported["episodes"]] == ["ann's news", "(private)"]
    for name in ("ann", "bob"):
        assert run("forget", "shop", "--person", name) == f'Forgot "{name}".\n'
        assert json.loads(run("export", "shop", "--person", name))["episodes"] == []
    assert shop.users() == []


def test_a_profile_with_only_users_is_found(run):
    Emotions("shop", profile="eu").user("ann").feel({"awe": 0.5}, cause="c")
    assert "awe" in run("show", "shop", "--user", "ann")


@pytest.mark.parametrize("is_user", [False, True])
def test_a_person_in_another_profile_is_not_passed_over(run, shop, is_user, caplog):
    abroad = Emotions("shop", profile="eu")
    for name in ("ann", "cy"):
        (abroad.user(name) if is_user else abroad.within(audience=name)).react("thanks")
    advice = 'is in another profile; repeat this with --profile "eu"'
    assert advice in run("forget", "shop", "--person", "cy", fails=True)
    run("export", "shop", "--person", "ann")
    assert run("forget", "shop", "--person", "ann") == 'Forgot "ann".\n'
    assert caplog.messages == [f'not {verb}: "ann" {advice}' for verb in ("exported", "erased")]
    assert run("forget", "shop", "--person", "cy", "--audience", "cy") == 'Forgot "cy".\n'
    assert run("forget", "shop", "--person", "cy", "--profile", "eu") == 'Forgot "cy".\n'
    assert "held nothing" in run("forget", "shop", "--person", "cy")


def test_a_new_user_starts_from_the_agent_and_not_the_variable(run, tmp_path, monkeypatch):
    (shop := Emotions("shop", temperament=Temperament(patience=2))).reset()
    (tmp_path / "other.toml").write_text("patience = 3")
    monkeypatch.setenv("AFFECT_CHARACTER", str(tmp_path / "other.toml"))
    run("feel", "shop", "joy=1", "--cause", "c", "--user", "ann")
    assert shop.user("ann").state().temperament.patience == 2


def test_a_character_reaches_the_users_who_have_none_of_their_own(run, shop, tmp_path, caplog):
    def give(patience, *options):
        (path := tmp_path / "character.toml").write_text(f"patience = {patience}")
        run("feel", "shop", "joy=1", "--cause", "c", "--character", path, *options)
        return [each.state().temperament.patience for each in (shop, *map(shop.user, shop.users()))]

    assert (give(2), caplog.messages) == ([2, 2, 2], [])
    assert give(3, "--user", "bob") == [2, 2, 3]
    assert give(4) == [4, 4, 3]
    assert caplog.messages == ["1 user kept a character of their own; see --user"]
    assert "ann's news" in shop.user("ann").report()


def test_copy_takes_users_along(run, shop, tmp_path):
    shop.reset()
    copied = run("copy", FileStore().path("shop").parent, tmp_path / "there", "shop")
    assert copied == "Copied 1 agent and 2 users.\n"
    assert Emotions("shop", store=FileStore(tmp_path / "there")).users() == ["ann", "bob"]


def test_hear(run):
    heard = run("hear", "inn", "Thank you so much, that was a great help!", "--user", "ann")
    assert heard.startswith("Heard thanks (")
    assert Emotions("inn").user("ann").bond("ann").liking > 0
    assert run("hear", "inn", "The train leaves at nine.") == "Heard nothing to react to.\n"
