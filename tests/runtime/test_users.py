"""Users, each with a state of their own; and going back to a saved state."""

import json
from contextlib import nullcontext
from datetime import timedelta

import pytest

import affect
from affect import Act, Emotions, InvalidInput, Temperament
from affect.stores import MemoryStore
from affect.testing import assert_close

JOY = {"joy": 0.5}


@pytest.fixture
def keeper(store, clock):
    return Emotions("keeper", store=store, clock=clock)


def causes(emotions):
    return [each.cause for each in emotions.state().episodes]


def test_a_user_has_a_state_of_her_own_and_is_its_audience(keeper):
    ann = keeper.user("ann")
    assert keeper.users() == []
    ann.react("insult")
    assert (keeper.users(), ann.audience, ann.bond("ann").stage) == (["ann"], "ann", "wary")
    for other in (
        keeper,
        keeper.user("bob"),
        Emotions("keeper", store=keeper.store, profile="ann"),
    ):
        assert other.status_line() == "steady"
    assert "ann" not in repr(ann).replace(repr(keeper.store), "")


@pytest.mark.parametrize("name", [None, "", " ", 7])
def test_a_user_needs_a_name(keeper, name):
    with pytest.raises(InvalidInput, match="a user's name"):
        keeper.user(name)


def test_a_user_starts_from_the_agents_temperament_and_follows_a_given_one(keeper, store, clock):
    warm, careful = Temperament.preset("warm"), Temperament.preset("careful")
    Emotions("keeper", store=store, clock=clock, temperament=warm).reset()
    assert keeper.user("ann").state().temperament == warm
    assert keeper.user("ann").reset().temperament == warm
    given = Emotions("keeper", store=store, clock=clock, temperament=careful)
    assert given.user("ann").reset().temperament == careful


def test_a_user_has_one_context_on_every_machine(store, clock, monkeypatch):
    for machine in ("one", "two"):
        monkeypatch.setenv("OMP_EMOTION_CONTEXT", machine)
        state = Emotions("keeper", store=store, clock=clock).user("ann").feel(JOY, cause=machine)
    assert len(state.affects) == 1
    assert Emotions("keeper", store=store, context="own").user("ann").state().context == "own"


def test_export_and_erasure_reach_both_places(keeper):
    keeper.user("ann").feel(JOY, cause="alone", toward="ann")
    keeper.within(audience="ann").feel({"anger": 1}, cause="in the room", toward="ann")
    data = json.loads(json.dumps(keeper.export_person("ann")))
    assert [each["cause"] for each in data["episodes"]] == ["alone", "in the room"]
    assert data["bond"]["liking"] > 0 > data["shared_bond"]["liking"]
    assert keeper.user("bob").export_person("ann")["episodes"] == []
    keeper.forget_person("ann")
    nothing = {"person": "ann", "bond": None, "episodes": [], "feelings": []}
    nothing |= {"sessions": [], "comforts": []}
    assert (keeper.export_person("ann"), keeper.users()) == (nothing, [])


def test_deleting_an_agent_leaves_no_user_behind_unnoticed(keeper):
    keeper.user("ann").reset()
    with pytest.raises(InvalidInput, match="users=True"):
        keeper.delete()
    keeper.delete(users=True)
    assert keeper.store.agents() == []


def test_a_restore_under_an_audience_spares_others_and_undoes_no_erasure(keeper):
    ann, bob, cy = (keeper.within(audience=name) for name in ("ann", "bob", "cy"))
    cy.feel(JOY, cause="private", toward="cy")
    before = ann.feel(JOY, cause="hello", toward="ann")
    ann.react("insult")
    bob.feel({"gratitude": 1}, cause="a gift", toward="bob")
    keeper.forget_person("cy")
    ann.restore(before)
    assert causes(keeper) == ["hello", "a gift"]
    assert [each.person for each in keeper.bonds() if each.liking > 0] == ["bob", "ann"]


def test_regenerated_gossip_does_not_pile_up(keeper):
    ann = keeper.within(audience="ann")
    before = ann.state()
    for _ in range(3):
        ann.feel({"anger": 0.9}, cause="what he did", toward="bob")
        ann.restore(before)
    assert (keeper.bonds(), keeper.status_line()) == ((), "steady")


@pytest.mark.parametrize("undo", [Emotions.restore, lambda ann, _: ann.forget_person("ann")])
def test_in_a_shared_session_nobody_clears_anothers_alarm(keeper, undo):
    ann, bob = (keeper.within(session="channel", audience=name) for name in ("ann", "bob"))
    before = ann.state()
    for _ in range(6):
        bob.observe(tool="make", ok=False)
    ann.observe(tool="ls", ok=True, output="a")
    undo(ann, before)
    assert (bob.inspect().stuck, causes(keeper)) == ("stop_and_report", ["make"])


@pytest.mark.parametrize("is_user", [False, True])
def test_someone_who_comes_back_after_an_erasure_can_be_restored(keeper, is_user):
    ann = keeper.user("ann") if is_user else keeper.within(audience="ann")
    old = ann.feel(JOY, cause="old")
    keeper.forget_person("ann")
    new = ann.feel(JOY, cause="new")
    ann.feel(JOY, cause="undone")
    ann.restore(new)
    assert causes(ann) == ["new"]
    refused = pytest.raises(InvalidInput, match="was erased") if is_user else nullcontext()
    with refused:
        ann.restore(old)
    assert "old" not in causes(ann)
    keeper.forget_person("ann")
    with refused:
        ann.restore(new)
    assert causes(ann) == []


@pytest.mark.parametrize("hours_apart", [2, 24])
def test_a_restore_is_exact_after_the_saved_session_would_have_ended(keeper, clock, hours_apart):
    keeper.observe(tool="bash", ok=False)
    ann = keeper.within(audience="ann")
    saved = ann.state()
    for _ in range(2):
        clock.advance(hours=hours_apart)
        ann.observe(tool="bash", ok=False)
    assert_close(ann.restore(saved), affect.decay(saved, clock()))


def test_a_restore_does_not_bring_back_a_forgotten_episode(keeper):
    saved = keeper.feel(JOY, cause="a secret")
    keeper.forget("ep-1")
    assert affect.inspect(keeper.restore(saved)).feelings == {}
    assert causes(keeper) == []


@pytest.mark.parametrize("name", [None, "player"])
def test_a_saved_game_resumes_a_week_later_on_another_computer(clock, name):
    def game(machine):
        fast = Temperament(pace=60)
        options = {"clock": clock, "context": machine, "temperament": fast, "audience": name}
        return Emotions("guard", store=MemoryStore(), **options)

    first = game("desktop")
    first.feel({"anger": 0.9}, cause="theft")
    saved = json.dumps(affect.to_dict(first.introduce("player", liking=-0.9)))
    clock.advance(days=7)
    second, aged = game("laptop"), game("laptop")
    second.restore(affect.from_dict(json.loads(saved)), resume=True)
    assert (second.inspect().feelings, second.bond("player").liking) == ({"anger": 0.9}, -0.9)
    aged.restore(affect.from_dict(json.loads(saved)))
    assert aged.bond("player").liking > -0.1


def test_a_smaller_episode_limit_blocks_no_write(agent, store, clock):
    agent.feel(JOY, cause="a second episode")
    small = Emotions("agent", store=store, clock=clock, temperament=Temperament(episode_limit=1))
    assert [each.cause for each in small.forget_person("ann").episodes] == ["a second episode"]


def test_on_stuck_is_called_once_for_each_stage_of_each_session(keeper, clock):
    loops = []
    unsubscribe = keeper.on_stuck(loops.append)
    for emotions in (keeper.within(session="a"), keeper.within(session="b").user("ann")):
        for _ in range(9):
            emotions.observe(tool="make", ok=False)
            clock.advance(timedelta(seconds=1))
    unsubscribe()
    keeper.mark_stuck("stop_and_report")
    assert [(each.session, each.stage, each.repeats) for each in loops] == [
        (name, *reached)
        for name in "ab"
        for reached in (("change_approach", 3), ("stop_and_report", 6))
    ]


def test_hearing_stores_the_act_and_nothing_of_the_message(keeper, caplog):
    def broken(text):
        raise ValueError(text)

    ann = keeper.user("ann")
    for reader in (broken, lambda text: text, lambda text: Act(text), lambda text: None):
        assert ann.hear("MARK", reader=reader) is None
    assert (ann.state().episodes, len(caplog.messages)) == ((), 3)

    async def slow(text):
        return Act("insult", 1)

    step = ann.hear("MARK", reader=slow)
    assert (step.event.act, ann.inspect().primary.name) == ("insult", "anger")
    kept = [affect.to_dict(step.event), affect.to_dict(step.after), ann.report(), caplog.text]
    assert "mark" not in json.dumps(kept).lower()


def test_without_a_listener_a_session_can_be_kept_to_its_own_texts(keeper):
    def call(session, **arguments):
        return keeper.within(session=session).call(arguments).text

    keeper.feel(JOY, cause="OWNER", toward="NAME")
    call("a", action="feel", feelings={"relief": 0.5, "biopsy": 0.5}, cause="biopsy clear")
    call("b", action="reappraise", episodeId="ep-2", interpretation="SECOND")
    call("b", action="regulate", strategy="rest", reason="SECOND")
    first, second, third = (call(name, action="inspect") for name in "abc")
    assert ("biopsy clear" in first, "SECOND" in first) == (True, False)
    assert ("biopsy" in second, "SECOND" in second) == (False, True)
    assert not [word for word in ("biopsy", "SECOND", "OWNER", "NAME") if word in third]
    assert ("ep-2" in third, "relief" in third) == (True, True)
    call("c", action="feel", feelings=JOY, cause="Biopsy clear")
    assert all("biopsy clear" in call(name, action="inspect") for name in "ac")
    assert '"biopsy"' not in call("c", action="inspect")
    call("b", action="reappraise", episodeId="ep-2", interpretation="i", feelings={"other": 1})
    assert "other" not in call("a", action="inspect")
    assert "OWNER" in keeper.within(session="c").call({"action": "inspect"}, share_causes=True).text


def test_anothers_save_is_refused(keeper):
    ann, bob = keeper.user("ann"), keeper.user("bob")
    hers = affect.from_dict(affect.to_dict(ann.feel(JOY, cause="hers")))
    bob.feel(JOY, cause="his")
    keeper.introduce("cy", liking=1)
    for saved in (hers, keeper.store.load(ann.key)):
        for other in (bob, keeper, keeper.within(audience="ann")):
            with pytest.raises(InvalidInput, match="another user's"):
                other.restore(saved)
            with pytest.raises(InvalidInput, match="another user's"):
                affect.restore(other.state(), saved)
    with pytest.raises(InvalidInput, match="the agent's own"):
        bob.restore(keeper.state())
    assert (causes(bob), len(keeper.bonds())) == (["his"], 1)


def test_an_erasure_just_before_a_restores_lock_lasts(keeper, monkeypatch):
    ann = keeper.user("ann")
    saved, update = ann.feel(JOY, cause="hers"), type(keeper.store).update

    def erase_first(store, key, change):
        monkeypatch.setattr(type(store), "update", update)
        keeper.forget_person("ann")
        return update(store, key, change)

    monkeypatch.setattr(type(keeper.store), "update", erase_first)
    with pytest.raises(InvalidInput, match="was erased"):
        ann.restore(saved)
    assert keeper.users() == []


def test_an_export_has_all_of_a_users_own_and_nobody_elses_words(keeper):
    keeper.within(session="with bob").feel({"BOBS": 1, "anger": 1}, cause="BOBS", toward="ann")
    keeper.within(audience="bob").feel(JOY, cause="BOBS", toward="ann")
    ann = keeper.user("ann").within(session="her chat")
    ann.feel({"anger": 1}, cause="my boss", toward="boss")
    ann.observe(tool="calendar", ok=False)
    ann.react("distress")
    for asker in (keeper, ann):
        data = asker.export_person("ann")
        assert "bobs" not in json.dumps(data).lower()
        assert [e["cause"] for e in data["episodes"]][:3] == ["my boss", "calendar", "(distress)"]
        assert [bond["person"] for bond in data["other_bonds"]] == ["boss"]
        assert ([s["name"] for s in data["sessions"]], len(data["comforts"])) == (["her chat"], 1)
    assert [e["cause"] for e in keeper.export_person("ann")["episodes"]][3:] == ["(private)"] * 2
    assert "boss" not in json.dumps(keeper.user("bob").export_person("ann"))
