"""The wall between people, and limits that are fair to each."""

import json
from datetime import timedelta

import attrs
import pytest

import affect
from affect import Bond, InvalidInput, State, Temperament


def ann(state):
    return affect.bond(state, "ann")


def told():
    """Ann has told a secret, the owner has notes of their own, and now Bob is listening."""
    state = affect.switch_audience(State(), "ann")
    state = affect.feel(state, {"fear": 0.9, "MARK": 0.5}, cause="MARK secret", toward="ann")
    state = affect.expect(state, "MARK goal", likelihood=0.9)
    state = affect.observe(state, tool="MARK tool", ok=False)
    state = affect.switch_audience(state, None)
    state = affect.feel(state, {"pride": 0.4, "MARK own": 0.9}, cause="MARK note", toward="ann")
    state = affect.reappraise(state, "ep-4", interpretation="MARK view")
    return affect.switch_audience(state, "bob")


def everything_shown(state):
    views = (affect.prompt_block, affect.report, affect.status_line, affect.inspect, affect.bonds)
    views += (repr, State._repr_svg_, affect.expression, affect.explain)
    shown = [f"{view(state)} {view(state)!r}" for view in views]
    explanation = affect.explain(state)
    episodes = [*explanation.mood_episodes, *(each.episode for each in explanation if each.episode)]
    return "\n".join([*shown, *(str(affect.to_dict(each)) for each in episodes)])


@pytest.mark.parametrize(("episode_id", "label"), [("ep-3", "frustration"), ("ep-4", "pride")])
def test_a_listener_who_cannot_resolve_an_episode_is_told_what_does_work(episode_id, label):
    with pytest.raises(InvalidInput, match=r"is the agent's own.*regulate can ease"):
        affect.resolve(told(), episode_id)
    eased = affect.regulate(told(), "distance")
    assert affect.inspect(eased).feelings[label] < affect.inspect(told()).feelings[label]


def test_bob_sees_no_text_name_or_feeling_of_anns():
    shown = everything_shown(told()).lower()
    assert [word for word in ("mark", "ann", "fear", "hope", "ep-1", "ep-2") if word in shown] == []
    assert list(affect.inspect(told()).feelings) == ["pride", "frustration"]
    assert "tool (private) failed" in shown
    assert ann(told()) == Bond("ann")
    hers = everything_shown(affect.switch_audience(told(), "ann"))
    assert ("MARK secret" in hers, "MARK note" in hers, "MARK tool" in hers) == (True, False, False)
    owners = affect.report(affect.switch_audience(told(), None))
    assert '"MARK secret" toward "ann", with "ann"' in owners


def test_a_bad_morning_reaches_bob_as_a_tone():
    assert affect.inspect(told()).dimensions.arousal > State().mood.dimensions.arousal + 0.1


@pytest.mark.parametrize(
    "attempt",
    [affect.resolve, affect.forget, lambda s, id: affect.reappraise(s, id, interpretation="i")],
)
def test_her_id_is_as_unknown_as_any_other_and_the_owners_cannot_be_changed(attempt):
    def refusal(episode_id):
        with pytest.raises(InvalidInput) as caught:
            attempt(told(), episode_id)
        return str(caught.value).replace(episode_id, "ID")

    assert refusal("ep-1") == refusal("ep-99") == "there is no episode ID; none is open"
    assert refusal("ep-3") == refusal("ep-4") != refusal("ep-1")


def test_the_wall_stands_after_an_episode_is_evicted():
    state = State(temperament=Temperament(episode_limit=1), audience="ann")
    state = affect.feel(state, {"fear": 0.9}, cause="a secret")
    state = affect.feel(affect.switch_audience(state, "bob"), {"joy": 0.5}, cause="a joke")
    assert list(affect.inspect(state).feelings) == ["joy"]
    with pytest.raises(InvalidInput, match="no episode ep-1"):
        affect.resolve(state, "ep-1")
    assert "ann" not in json.dumps(affect.to_dict(affect.forget_person(state, "ann")))


@pytest.mark.parametrize(
    "change",
    [
        affect.reset,
        lambda state: affect.regulate(state, "distance"),
        lambda state: affect.feel(state, {"joy": 1}, cause="MARK secret", toward="bob"),
        lambda state: affect.expect(state, "MARK goal", likelihood=0),
    ],
)
def test_nothing_that_bob_does_touches_what_is_hers(change):
    def hers(state):
        records = (*state.episodes, *state.affects[0].feelings)
        return [each for each in records if each.audience == "ann"], ann(owner(state))

    before = attrs.evolve(told(), temperament=Temperament(contrast=1))
    assert hers(change(before)) == hers(before)


def owner(state):
    return affect.switch_audience(state, None)


def test_gossip_moves_a_bond_that_the_listener_can_neither_see_nor_move_again():
    state = affect.feel(told(), {"anger": 0.5}, cause="what he said of her", toward="ann")
    assert ann(owner(state)).liking < ann(owner(told())).liking
    assert "ann" not in everything_shown(state)
    again = affect.reappraise(state, "ep-5", interpretation="worse", feelings={"hate": 1})
    assert again.ties == state.ties


def test_one_cause_toward_two_people_is_two_episodes():
    state = State()
    for person in ("ann", "bob", None, "ann"):
        state = affect.feel(state, {"joy": 0.5}, cause="a gift", toward=person)
    assert [(e.toward, e.occurrences) for e in state.episodes] == [
        ("bob", 1),
        (None, 1),
        ("ann", 2),
    ]


def test_the_block_has_one_line_for_the_listeners_bond():
    state = affect.introduce(State(), "MARK", liking=0.5)
    assert affect.prompt_block(state) == affect.prompt_block(State())
    lines = affect.prompt_block(affect.switch_audience(state, "MARK")).splitlines()
    assert [line for line in lines if line not in affect.prompt_block(state)] == [
        "bond with this user: friend"
    ]


def test_the_model_can_move_only_its_listeners_bond():
    call = {"action": "feel", "cause": "help", "towardUser": True}
    call["feelings"] = [{"name": "gratitude", "intensity": 0.7}]
    state, _ = affect.call(told(), call)
    assert [tie.person for tie in state.ties if tie not in told().ties] == ["bob"]
    assert affect.call(told(), call | {"towardUser": False})[0].ties == told().ties
    assert affect.call(told(), call | {"toward": "ann"})[1].is_error
    state, result = affect.call(State(), call)
    assert (state, result.is_error) == (State(), True)
    assert "call again without towardUser" in result.text
    added = (
        affect.tool_schema(people=True)["properties"].keys() - affect.tool_schema()["properties"]
    )
    assert added == {"towardUser"}


def test_forgetting_a_person():
    state = affect.switch_session(affect.switch_audience(told(), "ann"), "a talk with ann")
    state = affect.switch_session(affect.observe(state, tool="t", ok=True), None)
    state = affect.forget_person(state, "ann")
    assert state.audience == "ann"
    assert "ann" not in json.dumps(affect.to_dict(owner(state)))
    assert [episode.id for episode in state.episodes] == ["ep-3"]
    assert (list(affect.inspect(owner(state)).feelings), state.mood) == (
        ["frustration"],
        told().mood,
    )


@pytest.mark.parametrize("name", ["", " ", 7, "x" * 201])
def test_a_bad_name_never_makes_its_bearer_the_owner(name):
    with pytest.raises(InvalidInput, match="audience"):
        affect.switch_audience(State(), name)


def test_a_listener_sees_whom_a_feeling_is_toward_only_in_their_own_talk():
    state = affect.feel(State(), {"anger": 0.5}, cause="a", toward="bob")
    state = affect.feel(affect.switch_audience(state, "bob"), {"joy": 0.4}, cause="b", toward="bob")
    assert [reason.episode.toward for reason in affect.explain(state)] == [None, "bob"]


def said(state, person, feelings, cause, **options):
    inside = affect.switch_audience(state, person)
    return owner(affect.feel(inside, feelings, cause=cause, toward=person, **options))


def test_nobody_crowds_out_anothers_episode_or_feeling():
    state = said(State(), "ann", {"hurt": 0.3}, "her mother died")
    for number in range(100):
        state = said(state, "bob", {"amusement": 0.9}, f"joke {number}")
    for number in range(40):
        state = said(state, f"guest {number}", {"joy": 0.9, "interest": 0.9}, "a toast")
    assert state.episodes[0].cause == "her mother died"
    assert affect.inspect(affect.switch_audience(state, "ann")).feelings == {"hurt": 0.3}
    assert sum(each.audience == "bob" for each in state.episodes) == 20
    assert sum(each.audience == "bob" for each in state.affects[0].feelings) == 64


def test_at_a_total_whoever_holds_most_gives_one_up():
    state = said(State(), "ann", {"hurt": 0.1}, "her mother died")
    for number in range(20 * 55):
        state = said(state, f"guest {number % 55}", {"joy": 0.9}, str(number))
    assert (len(state.episodes), len(state.affects[0].feelings)) == (1000, 256)
    assert (state.episodes[0].audience, state.affects[0].feelings[0].audience) == ("ann", "ann")


def test_a_significant_episode_is_the_last_of_its_kind_to_go():
    state = said(State(), "ann", {"gratitude": 1}, "she saved my life", significance=10)
    state = affect.resolve(state, "ep-1")
    for number in range(30):
        state = said(state, "ann", {"joy": 0.2}, str(number))
    assert [each.cause for each in state.episodes[:2]] == ["she saved my life", "11"]


def test_a_mood_crosses_the_wall_as_a_mood_with_its_restraint():
    state = State()
    for number in range(30):
        state = said(state, "troll", {"anger": 0.9}, f"taunt {number}")
    newcomer = affect.switch_audience(state, "ann")
    lines = affect.prompt_block(newcomer).splitlines()
    assert {"feeling: steady", "mood: anger", "tendencies: pause, regulate"} <= set(lines)
    assert affect.status_line(newcomer) == "steady, mood anger"
    assert list(affect.inspect(newcomer).tendencies) == ["pause", "regulate"]
    fading = [affect.decay(state, timedelta(hours=hours)) for hours in range(60)]
    strengths = [affect.inspect(each).primary.intensity for each in fading]
    assert strengths == sorted(strengths, reverse=True)


@pytest.mark.parametrize("forms", [("Jos\u00e9", "Jose\u0301"), ("Jose\u0301", "Jos\u00e9")])
def test_a_name_is_one_name_in_any_unicode_form(forms):
    stored, given = forms
    state = said(State(session=stored), stored, {"joy": 0.5}, "a song")
    state = affect.switch_session(affect.observe(state, tool="t", ok=False), None)
    assert affect.bond(state, given).liking > 0
    assert "a song" in affect.report(affect.switch_audience(state, given))
    assert "Jos" not in json.dumps(affect.to_dict(affect.forget_person(state, given)))


def test_an_export_has_all_of_a_persons_own_and_nothing_of_anothers():
    state = State()
    for number in range(15):
        state = affect.resolve(
            said(state, "ann", {"joy": 0.5}, f"gift {number}"), f"ep-{number + 1}"
        )
    gossip = affect.switch_audience(state, "bob")
    state = owner(affect.feel(gossip, {"doubt": 0.5, "MARK": 1}, cause="MARK", toward="ann"))
    data = affect.export_person(said(state, "cy", {"joy": 1}, "MARK"), "ann")
    assert [each["cause"] for each in data["episodes"]] == [
        *(f"gift {number}" for number in range(15)),
        "(private)",
    ]
    assert (data["bond"]["liking"], data["feelings"][0]["name"]) == (ann(state).liking, "doubt")
    assert not [word for word in ("mark", "bob", '"cy"') if word in json.dumps(data).lower()]
    assert affect.export_person(gossip, "ann")["bond"] is None
    hers = affect.report(affect.switch_audience(state, "ann"))
    assert "and 10 older episodes, stored but not shown" in hers
