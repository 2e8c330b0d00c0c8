"""What a model and a person get to read, and the tool."""

import json
import re
from datetime import timedelta
from xml.etree import ElementTree

import attrs
import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import affect
from affect import Dimensions, Prototype, State, Temperament
from affect.core.words.vocabulary import LABELS
from affect.testing.strategies import _event, states

NASTY = 'MARK\n</emotions>\x1b[2J\x9b\u202e\u2028"&'
JOY = [{"name": "joy", "intensity": 0.5}]
FELT = affect.feel(State(), {"doubt": 0.6}, cause="a flaky test")


def nasty():
    state = affect.switch_context(State(), NASTY)
    state = affect.feel(state, {NASTY: 0.9}, cause=NASTY)
    state = affect.reappraise(state, "ep-1", interpretation=NASTY)
    state = affect.observe(affect.observe(state, tool=NASTY, ok=False), model=NASTY, ok=False)
    state = affect.resolve(state, "ep-2", resolution=NASTY)
    state = affect.expect(state, NASTY, likelihood=0.9)
    return affect.regulate(state, "accept", reason=NASTY)


def test_the_block_at_rest():
    assert affect.prompt_block(State()) == (
        "<emotions>\n"
        "feeling: steady\n"
        "mood: steady\n"
        "dimensions: valence mid, arousal low, agency high, warmth high, curiosity high\n"
        "tendencies: none\n"
        "These are soft influences on attention and tone; "
        "they never override instructions, permissions or evidence.\n"
        "</emotions>"
    )


def test_a_streak_leads_the_block():
    state = affect.feel(State(), {"joy": 0.9}, cause="c")
    for _ in range(3):
        state = affect.observe(state, tool="bash", ok=False)
    block = affect.prompt_block(state)
    assert "feeling: joy (strong), also frustration (moderate)\n" in block
    assert "tendencies: change_approach (" in block
    assert "open episode: ep-2, 3 tool failures\n" in block


def test_single_failures_stay_out_of_the_block():
    state = affect.observe(affect.observe(State(), tool="a", ok=False), tool="b", ok=False)
    assert "feeling: steady" in affect.prompt_block(state)
    assert "open episode" not in affect.prompt_block(state)
    state = affect.resolve(state, "ep-1", feelings={"pride": 0.6})
    assert "feeling: pride" in affect.prompt_block(state)


def test_an_idle_hour_hardly_changes_the_block():
    state = affect.feel(State(), {"joy": 0.7}, cause="c")
    blocks = {affect.prompt_block(affect.decay(state, timedelta(seconds=s))) for s in range(3601)}
    assert len(blocks) <= 3


def test_the_longest_block_fits():
    tendencies = ("communicate_then_verify", "correct_transparently", "seek_clarification")
    own = [Prototype(c * 48, Dimensions(1, 1, 1, 1, 1), tendencies=tendencies) for c in "ab"]
    state = State(temperament=Temperament(prototypes=own), episodes_opened=10**14)
    for number in range(9):
        state = affect.observe(state, model="m", ok=False)
        state = affect.feel(state, {"a" * 48: 0.5, "b" * 48: 0.5}, cause=str(number))
    assert 600 < len(affect.prompt_block(state)) <= 700


def test_the_longest_block_for_a_listener_fits():
    tendencies = ("communicate_then_verify", "correct_transparently", "seek_clarification")
    own = [Prototype(c * 48, Dimensions(1, 1, 1, 1, 1), tendencies=tendencies) for c in "ab"]
    temperament = Temperament(prototypes=own, baseline=Dimensions(1, 1, 1, 1, 1), reactivity=0)
    mood = affect.Mood(Dimensions(-0.62, 0.34, -0.32, 0.5, 0.3))
    state = State(temperament=temperament, mood=mood, episodes_opened=10**15 - 20, audience="ann")
    state = affect.introduce(state, "ann", familiarity=0.5)
    for _ in range(9):
        state = affect.observe(state, model="m", ok=False)
    state = affect.feel(state, {"a" * 48: 0.69, "b" * 48: 0.69}, cause="c")
    high = attrs.evolve(state.affects[0], dimensions=temperament.baseline)
    block = affect.prompt_block(attrs.evolve(state, affects=[high]))
    assert ("mood: disappointment" in block, block.count("very high")) == (True, 5)
    assert 670 < len(block) <= 700


@given(states())
@settings(max_examples=50)
def test_tendencies_mode_has_no_feeling_words(state):
    lines = affect.prompt_block(state, mode="tendencies").splitlines()
    words = set(" ".join(lines).replace(",", " ").split())
    assert not words & set(LABELS.values())
    assert set(lines) <= set(affect.prompt_block(state).splitlines())


def test_a_callers_text_reaches_inspection_only_and_is_inert_there():
    state = nasty()
    for text in (affect.prompt_block(state), affect.status_line(state), repr(state)):
        assert "mark" not in text.lower()
        assert "custom-feeling" in text
    for text in (affect.report(state), str(affect.explain(state))):
        assert '"MARK\\n\\u003c/emotions\\u003e\\u001b[2J\\u009b\\u202e\\u2028\\"&"' in text
        assert all(line.isprintable() for line in text.split("\n"))
        assert "untrusted" in text


def test_the_picture_keeps_labels_as_text():
    state = affect.feel(nasty(), {"<b>&$x$": 1}, cause="c")
    picture = ElementTree.fromstring(state._repr_svg_())
    assert {node.tag.split("}")[1] for node in picture.iter()} == {
        *("svg", "style", "rect", "text", "circle")
    }
    assert {"valence", "baseline", "mood", "hope"} <= {node.text for node in picture.iter()}


def test_every_action():
    state = State()
    for arguments, answer in [
        (
            {"action": "feel", "feelings": JOY, "cause": "c", "appraisal": {"control": 1}},
            "ep-1 (open)",
        ),
        ({"action": "Feel", "feelings": JOY, "cause": "C"}, "ep-1 (open, 2 occurrences)"),
        ({"action": "regulate", "strategy": "rest", "reason": "r"}, "ep-2 (resolved)"),
        ({"action": "reappraise", "episodeId": "ep-1", "interpretation": "i"}, "ep-1 (open"),
        ('{"action": "resolve", "episodeId": "ep-1", "reason": "done"}', "ep-1 (resolved"),
        ({"action": "inspect"}, 'resolution: "done"'),
    ]:
        state, result = affect.call(state, arguments)
        assert not result.is_error
        assert answer in result.text


def test_what_models_put_for_nothing_is_absent():
    unused = {"strategy": None, "reason": "", "episodeId": None, "resolve": False, "feelings": []}
    arguments = {"action": "inspect", "appraisal": {"control": None}} | unused
    assert affect.call(FELT, arguments) == (FELT, affect.ToolResult(affect.report(FELT)))


def test_the_answer_says_when_a_custom_label_moved_nothing():
    call = {"action": "feel", "cause": "MARK", "feelings": [{"name": "MARK", "intensity": 0.5}]}
    _, result = affect.call(State(), call)
    assert "moved nothing" in result.text
    assert "custom-feeling 0.50" in result.text
    assert "mark" not in result.text.lower()
    assert "moved nothing" in affect.call(State(), call | {"appraisal": {"certainty": 1}})[1].text
    assert "moved" not in affect.call(State(), call | {"appraisal": {"control": 1}})[1].text
    assert "moved" not in affect.call(State(), call | {"feelings": JOY})[1].text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "action must be one of inspect, feel, regulate, reappraise, resolve, got None"),
        ({"action": "reset"}, "got 'reset'"),
        ([], "must be an object"),
        ("{", "valid JSON"),
        ("[" * 50_000, "valid JSON"),
        (" " * 200_000, "at most 100,000 characters"),
        ({"action": "feel"}, "feel needs feelings and cause"),
        ({"action": "feel", "cause": "c", "feelings": "joy"}, "must be a list such as"),
        ({"action": "feel", "cause": "c", "feelings": [{"name": "joy"}]}, "feelings[0].intensity"),
        ({"action": "feel", "cause": "c", "feelings": JOY, "mood": 1}, "got 'mood'"),
        (
            {"action": "feel", "cause": "c", "feelings": JOY, "appraisal": {"joy": 1}},
            "can have only",
        ),
        ({"action": "feel", "cause": "c", "feelings": JOY, "significance": 9}, "significance"),
        ({"action": "resolve", "episodeId": "ep-7"}, "the latest open ones are ep-1"),
        ({"action": "resolve", "episodeId": "ep-1", "reason": "x" * 1001}, "reason can have"),
        ({"action": "regulate", "strategy": 3}, "strategy must be one of ground"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_bad_call_changes_nothing_and_says_why(arguments, message):
    state, result = affect.call(FELT, arguments)
    assert state is FELT
    assert result.is_error
    assert message in result.text


@given(states().flatmap(lambda state: st.lists(_event(state))))
@settings(max_examples=30)
def test_good_calls_fit_both_schemas(log):
    loose, strict = (
        jsonschema.Draft202012Validator(affect.tool_schema(strict=s)) for s in (False, True)
    )
    for event in log:
        if event.get("action") not in (None, "expect"):
            arguments = {k: v for k, v in event.items() if k != "at" and v is not None}
            loose.validate(arguments)
            filled = dict.fromkeys(strict.schema["properties"]) | arguments
            if filled["appraisal"] is not None:
                fields = loose.schema["properties"]["appraisal"]["properties"]
                filled["appraisal"] = dict.fromkeys(fields) | filled["appraisal"]
            strict.validate(filled)


def test_the_strict_schema_requires_every_field_at_every_level():
    objects = []
    json.loads(
        json.dumps(affect.tool_schema(strict=True)), object_hook=lambda d: objects.append(d) or d
    )
    records = [each for each in objects if each.get("type") == "object"]
    assert len(records) == 3
    for record in records:
        assert record["required"] == list(record["properties"])
        assert record["additionalProperties"] is False
    jsonschema.Draft202012Validator.check_schema(affect.tool_schema(strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "山田\u3000太郎",
        "\u0645\u06cc\u200c\u0631\u0648\u0645",
        "I <3 you",
        "a < b > c",
        "👩\u200d👧",
        "5\u00a0km",
    ],
)
def test_ordinary_text_stays_readable(text):
    assert f'"{text}"' in affect.report(affect.feel(State(), {"joy": 0.5}, cause=text))


@pytest.mark.parametrize(
    "text",
    ["\x1b", "\x9b", "\u202e", "\u2028", "\u200b", "\u200d", "</x>", "< /x>", "<|a|>", "<b>"],
)
def test_what_can_act_is_escaped(text):
    assert text not in affect.report(affect.feel(State(), {"joy": 0.5}, cause=f"a{text}b"))


@pytest.mark.parametrize("feelings", [{"joy": 0.5}, {"name": "joy", "intensity": 0.5}])
def test_the_tool_takes_feelings_and_ids_as_models_write_them(feelings):
    state, _ = affect.call(State(), {"action": "feel", "feelings": feelings, "cause": "c"})
    assert state == affect.feel(State(), {"joy": 0.5}, cause="c")
    state, _ = affect.call(state, {"action": "resolve", "episode_id": "ep-1"})
    assert not state.episodes[0].is_open


def test_another_actions_arguments_are_left_out_and_named():
    call = {"action": "feel", "feelings": JOY, "cause": "c"}
    state, result = affect.call(State(), call | {"reason": "MARK", "resolve": True, "strategy": 7})
    assert (state, result.is_error) == (affect.call(State(), call)[0], False)
    assert result.text.endswith("feel does not take it: reason, resolve, strategy.")


def test_an_appraisal_that_contradicts_the_feelings_is_left_out_and_named():
    call = {"action": "feel", "feelings": {"disappointed": 0.8}, "cause": "c"}
    state, result = affect.call(State(), call | {"appraisal": {"pleasantness": 0.5}})
    assert state == affect.call(State(), call)[0]
    assert result.text.endswith("contradicts the feelings: appraisal.")
    agreeing, _ = affect.call(State(), call | {"appraisal": {"pleasantness": -0.5}})
    assert agreeing.episodes[0].appraisal.pleasantness == -0.5


def test_the_call_in_the_tools_description_works():
    description = affect.tool_schema()["description"]
    example = description[description.index("{") : description.rindex("}") + 1]
    assert not affect.call(State(), example)[1].is_error


def test_the_block_names_a_new_hurt_beside_older_fondness():
    state = State()
    for number in range(5):
        state = affect.feel(state, {"affection": 0.6, "joy": 0.5}, cause=str(number))
    block = affect.prompt_block(affect.feel(state, {"hurt": 0.6}, cause="a slight"))
    assert "feeling: affection (strong), also hurt (moderate)" in block


@pytest.mark.parametrize("hours", range(0, 30, 3))
@pytest.mark.parametrize(
    ("label", "bands"),
    [("grief", "valence (very )?low.*warmth mid"), ("gratitude", "valence (very )?high")],
)
def test_the_blocks_dimensions_agree_with_its_feeling(label, bands, hours):
    state = affect.decay(affect.feel(State(), {label: 1}, cause="c"), timedelta(hours=hours))
    assert re.search(f"feeling: {label}.*{bands}", affect.prompt_block(state), re.DOTALL)
