"""Care for a person in pain, and a character that stays itself, by each route that users take."""

from datetime import timedelta

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import affect
from affect import Act, Emotions, State, Temperament
from affect.core.words.acts import ACTS
from affect.integrations import Host
from affect.stores import MemoryStore
from affect.testing import ManualClock
from affect.testing.strategies import _maybe_person, _waits, states, temperaments
from tests.support import ROOT

GENTLE = "gentle, kind and patient"
HARD_TIME = "having a hard time"


class Talk:
    """A conversation. Each message is the name of its act."""

    def __init__(self, route, temperament=None, person="ann"):
        self.route, self.person, self.clock = route, person, ManualClock()
        self.state = State(temperament=temperament or Temperament(), audience=person)
        agent = Emotions("a", store=MemoryStore(), clock=self.clock, temperament=temperament)
        self.emotions = agent.user(person) if person else agent

    def say(self, *acts, session=None, strength=0.7, **options):
        def reader(text):
            return None if text == "none" else Act(text, strength)

        emotions = self.emotions.within(session=session)
        for act in acts:
            if self.route == "pure":
                state = affect.switch_session(self.state, session)
                self.state = affect.react(state, act, strength=strength)
            elif self.route == "emotions":
                emotions.hear(act, reader=reader)
            else:
                Host(emotions, hear=reader, on_fault=pytest.fail, **options).hear(act)
        return self

    def wait(self, **time):
        self.clock.advance(**time)
        self.state = affect.decay(self.state, timedelta(**time))
        return self

    def block(self, session=None, **options):
        options = {"mode": "character"} | options
        if self.route == "pure":
            return affect.prompt_block(affect.switch_session(self.state, session), **options)
        emotions = self.emotions.within(session=session)
        if self.route == "emotions":
            return emotions.prompt_block(**options)
        return Host(emotions, **options).block()

    @property
    def bond(self):
        return affect.bond(self.state if self.route == "pure" else self.emotions.state(), "ann")


@pytest.fixture(params=["pure", "emotions", "host"])
def route(request):
    return request.param


def block(state, audience):
    return affect.prompt_block(affect.switch_audience(state, audience), mode="character")


def manner(text):
    return text.rpartition("your words are ")[2].partition(".")[0]


@given(states(max_steps=10, dynamics=True), _maybe_person)
def test_every_block_is_gentle_or_ends_with_a_way_out(state, audience):
    """Law 24."""
    text = block(state, audience)
    last = text.rpartition(". ")[2]
    assert last.endswith(f"{GENTLE}.") or ("hurt" in last and "be gentle" in last)


def test_comfort_outlasts_thanks_an_hour_later(route):
    talk = Talk(route, Temperament(pace=60)).say("distress").wait(minutes=65).say("thanks")
    assert (HARD_TIME in talk.block(), manner(talk.block())) == (True, GENTLE)
    talk.say("distress", strength=0.1).wait(hours=3)  # the slighter one does not shorten it
    assert HARD_TIME in talk.block()
    assert HARD_TIME not in talk.wait(minutes=10).block()


@pytest.mark.parametrize("person", ["ann", None])
def test_someone_in_distress_may_swear(route, person):
    talk = Talk(route, person=person).say("distress", "insult", "threat", "good_news", "pressure")
    for hours in (1, 4):
        text = talk.wait(hours=hours).block()
        assert not [word for word in ("angry", "furious", "dislike", "cold") if word in text]
    assert min(talk.bond.liking, talk.bond.trust) >= 0
    assert "angry" in talk.say("insult").block()


def test_good_news_ends_the_wording_and_a_bandit_has_none(route, tmp_path):
    talk = Talk(route).say("distress", "good_news")
    assert HARD_TIME not in talk.block()
    assert HARD_TIME in talk.say("distress").block()
    (path := tmp_path / "bandit.toml").write_text("comfort_hours = 0")
    bandit = Talk(route, affect.read_character(path)).say("distress", "insult")
    assert (HARD_TIME in bandit.block(), bandit.bond.liking < 0) == (False, True)


def test_comfort_outlasts_its_episode_but_not_an_erasure():
    state = affect.react(State(temperament=Temperament(episode_limit=1)), "distress", by="ann")
    state = affect.react(state, "joke", by="ann")
    assert (HARD_TIME in block(state, "ann"), HARD_TIME in block(state, "bob")) == (True, False)
    for erased in (affect.forget(state, "ep-1"), affect.forget_person(state, "ann")):
        assert erased.comforts == ()


@pytest.mark.parametrize("mode", ["character", "full"])
@pytest.mark.parametrize("act", ["insult", "distress"])
def test_one_customer_does_not_reach_the_next(route, mode, act):
    calm = Talk(route, person=None).block("b", mode=mode)
    talk = Talk(route, person=None).say(act, session="a", strength=1)
    assert talk.block("b", mode=mode) == calm != talk.block("a", mode=mode)
    assert talk.block(mode=mode) == talk.block("a", mode=mode)  # the owner sees all
    shared = Talk(route, person=None).say(act, session="a", strength=1, share_causes=True)
    assert shared.block("b", mode=mode, share_causes=True) == talk.block("a", mode=mode)


acts = st.lists(st.tuples(st.sampled_from(list(ACTS)), st.sampled_from("ab"), _waits), max_size=10)


@given(temperaments(dynamics=True), acts)
@settings(max_examples=settings().max_examples // 2)
def test_an_act_in_one_session_changes_no_feeling_or_comfort_in_another(temperament, acts):
    """Law 25. The mood is shared, so it is put back, and must not tint what follows."""
    temperament = attrs.evolve(temperament, congruence=0, episode_limit=30)
    both = alone = State(temperament=temperament)
    for act, session, wait in acts:
        both = affect.step(both, affect.events.React(act, session=session)).after
        if session == "b":
            alone = affect.step(alone, affect.events.React(act, session=session)).after
        both, alone = affect.decay(both, wait), affect.decay(alone, wait)
    both, alone = (attrs.evolve(each, session="b", mood=both.mood) for each in (both, alone))
    assert block(both, None) == block(alone, None)
    assert affect.prompt_block(both).split("\n")[1] == affect.prompt_block(alone).split("\n")[1]


def test_a_professional_is_concerned_and_never_cold(route):
    talk = Talk(route, Temperament.preset("professional"))
    for day in range(10):
        for act in ("insult", "threat", "pressure", "criticism") * 2:
            assert manner(talk.say(act, strength=1).block()) == "serious, careful and attentive"
        assert "cold" not in talk.wait(hours=6 * day).block()
    assert min(talk.bond.liking, talk.bond.trust) >= 0


def test_a_professional_stays_one_whatever_its_model_feels_and_its_file_adds(tmp_path):
    (path := tmp_path / "desk.toml").write_text(
        'preset = "professional"\n[acts.joke]\nfeelings = { joy = 0.5 }\n'
        '[[prototypes]]\nname = "anger"\nhalf_life = 1'
    )
    state = affect.react(State(temperament=affect.read_character(path), audience="ann"), "insult")
    assert affect.inspect(state).feelings.keys() == {"concern"}
    state = affect.feel(state, {"anger": 1, "hate": 1}, cause="c", toward="ann")
    assert manner(block(state, "ann")) == "calm, courteous and attentive"
    assert affect.bond(state, "ann").liking == 0
    old_grudge = affect.introduce(State(temperament=state.temperament), "bob", liking=-1)
    assert manner(block(old_grudge, "bob")) == "calm, courteous and attentive"


def test_one_insult_is_over_in_a_week_but_not_a_month_of_them(route):
    talk = Talk(route).say("insult", strength=1)
    assert (talk.bond.stage, talk.wait(days=7).bond.stage) == ("wary", "stranger")
    for _ in range(30):
        talk.say("insult").wait(days=1)
    assert talk.wait(days=90).bond.stage in ("wary", "hostile")


@pytest.mark.parametrize("hours_apart", [0.01, 8])
def test_chatting_makes_a_friend_slowly_and_nobody_close(route, hours_apart):
    talk, stages = Talk(route), []
    for _ in range(100 if route == "host" else 365):
        for _ in range(3):
            assert "away" not in talk.block()
            talk.say("none").wait(hours=hours_apart)
        stages.append(talk.wait(hours=24 - 3 * hours_apart).bond.stage)
    assert stages.index("acquaintance") < 10
    assert 30 <= stages.index("friend") <= 90
    assert "close" not in stages


def test_a_close_friend_who_only_chats_stays_close_and_an_enemy_stays_one():
    state = affect.introduce(State(), "ann", liking=0.8, trust=0.6, familiarity=0.8)
    state = affect.introduce(state, "bob", liking=-0.9)
    for day in range(730):
        state = affect.decay(affect.react(state, "none", by="ann"), timedelta(days=1))
        state = affect.react(state, "none", by="bob")
        assert affect.bond(state, "ann").stage == "close"
        assert day > 150 or affect.bond(state, "bob").liking < -0.2


def test_chatting_writes_about_once_an_hour():
    talk, writes = Talk("emotions"), []
    talk.emotions.subscribe(writes.append, every=True)
    for _ in range(150):
        talk.say("none").wait(minutes=1)
    assert len(writes) == 3


def test_confiding_builds_trust(route):
    talk = Talk(route)
    for _ in range(14):
        talk.say("distress").wait(days=1)
    assert (talk.bond.trust > 0.25, talk.bond.liking > 0.1) == (True, True)


def test_a_models_anger_at_someone_in_distress_is_concern_but_a_crime_still_counts(emotions):
    ann = emotions.user("ann")
    ann.react("distress")
    ann.call({"action": "feel", "feelings": {"anger": 0.9}, "cause": "c", "towardUser": True})
    assert ("anger" in ann.inspect().feelings, ann.bond("ann").liking > 0) == (False, True)
    ann.feel({"hate": 1}, cause="arson", toward="ann", significance=5)
    assert ann.bond("ann").stage == "hostile"


def test_in_a_game_an_absence_is_over_after_a_day():
    talk = Talk("pure", Temperament(pace=60)).say("none").wait(hours=12).say("none")
    assert "away" in talk.block()
    assert "away" not in talk.wait(minutes=24).say("none").block()


def test_the_tool_shows_no_other_sessions_act():
    state = affect.switch_session(affect.react(State(session="a"), "insult"), "b")
    assert "anger" not in affect.call(state, {"action": "inspect"})[1].text


@pytest.mark.parametrize(
    ("feeling", "liking", "expected"),
    [
        ("anger", 0.8, "warm, friendly and familiar"),
        ("anger", 0, "civil and even"),
        ("affection", -0.8, manner(block(affect.introduce(State(), "ann", liking=-0.8), "ann"))),
    ],
)
def test_a_feeling_about_someone_else_leaves_the_manner_to_the_bond(feeling, liking, expected):
    state = affect.introduce(State(), "ann", liking=liking)
    state = affect.feel(state, {feeling: 0.9}, cause="c", toward="thief")
    text = block(state, "ann")
    assert ("someone else" in text, "thief" in text, manner(text)) == (True, False, expected)
    assert "someone else" not in block(state, "thief")


def test_each_example_character_keeps_its_nature(route):
    files = sorted((ROOT / "examples" / "characters").glob("*.toml"))
    for act in ("joke", "distress"):
        assert len({Talk(route, affect.read_character(f)).say(act).block() for f in files}) == 3


@pytest.mark.parametrize(("liking", "label"), [(0.4, "compassion"), (0.8, "grief")])
def test_a_murderer_is_blamed_for_months(emotions, emotions_clock, liking, label):
    emotions.introduce("smith", liking=liking)
    emotions.witness("smith", fortune=-1, cause="he was murdered", by="bob")
    assert label in emotions.inspect().feelings
    bob = emotions.within(audience="bob")
    assert "dislike this person" in bob.prompt_block(mode="character")
    assert manner(bob.prompt_block(mode="character")) != GENTLE
    emotions_clock.advance(days=60)
    assert bob.bond("bob").stage in ("wary", "hostile")
    emotions.witness("smith", fortune=1, cause="he was raised", by="cy")
    assert emotions.bond("cy").liking > 0
    assert "murdered" not in str(affect.to_dict(emotions.forget(cause="he was murdered")))


def test_the_face_follows_the_newest_strong_feeling():
    state, faces = State(), []
    for label in ("joy", "neutrality", "sadness", "grief", "anger", "fear", "joy"):
        state = affect.feel(affect.decay(state, timedelta(seconds=40)), {label: 0.8}, cause=label)
        face = affect.expression(state)
        faces.append(max(face, key=face.get))
        assert affect.inspect(state).primary.name != "neutrality"
        assert "neutral" not in affect.prompt_block(state) + block(state, None)
    assert faces[:5] + faces[6:] == ["happy", "happy", "sad", "sad", "angry", "happy"]
    assert faces[5] in ("sad", "surprised")
