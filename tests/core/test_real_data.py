"""The model against data from outside: the ancestor's traces, real runs, and people's ratings."""

import json
from datetime import timedelta
from itertools import pairwise

import attrs
import pytest

import affect
from affect.core.readings.appraisal import PROFILES
from affect.core.temperament import half_life
from affect.core.words.vocabulary import PROTOTYPES
from benchmarks import appraisal
from tests.support import outside_data


def test_the_ancestors_traces():
    lines = outside_data("ancestor-traces.jsonl").read_text().splitlines()
    assert len(lines) == 60
    for line in lines:
        state = affect.State()
        for step in json.loads(line):
            match step["op"]:
                case "feel":
                    judged = affect.Appraisal(**step.get("appraisal", {}))
                    state = affect.feel(
                        state, step["feelings"], cause=step["cause"], appraisal=judged
                    )
                case "regulate":
                    state = affect.regulate(state, step["strategy"])
                case "decay":
                    state = affect.decay(state, timedelta(hours=step["hours"]))
                case "reset":
                    state = affect.reset(state)
            reading = affect.inspect(state)
            actual = {
                "affect": attrs.asdict(reading.dimensions),
                "mood": attrs.asdict(state.mood.dimensions),
                "feelings": reading.feelings,
            }
            for part, expected in step["expect"].items():
                assert actual[part] == pytest.approx(expected, abs=1e-9, rel=0)


def test_the_ancestors_numbers_are_kept():
    numbers = json.loads(outside_data("ancestor-numbers.json").read_text())
    hours = numbers["feeling_half_life_hours"]
    special = {name: hours[k]["hours"] for k in ("short", "long") for name in hours[k]["feelings"]}
    for name, point in numbers["prototypes"].items():
        assert attrs.asdict(PROTOTYPES[name].dimensions) == point
        assert half_life(affect.Temperament(), name) == special.get(name, hours["default"])
    for name, tendencies in numbers["tendencies"].items():
        assert list(PROTOTYPES[name].tendencies) == tendencies
    assert {word: affect.canonical(word) for word in numbers["aliases"]} == numbers["aliases"]
    usual = affect.Temperament()
    assert numbers["dimension_half_life_hours"] == {
        "affect": attrs.asdict(usual.affect_half_lives),
        "mood": attrs.asdict(usual.mood_half_lives),
    }


def run(name):
    return affect.replay(outside_data(f"runs/{name}.jsonl"))


def test_a_healthy_run_stays_calm():
    states = run("pi-long-a")
    log = outside_data("runs/pi-long-a.jsonl").read_text().splitlines()
    at_model_calls = [s for s, line in zip(states, log, strict=True) if '"model"' in line]
    frustrated = [affect.inspect(s).feelings.get("frustration", 0) >= 0.4 for s in at_model_calls]
    assert len(frustrated) == 432
    assert sum(frustrated) / len(frustrated) < 0.02
    assert "frustration" not in affect.inspect(states[-1]).feelings
    assert 0 < sum(a != b for a, b in pairwise(map(affect.prompt_block, states))) <= 15


def test_a_stuck_run_is_told_that_it_may_stop():
    end = run("openhands-stuck")[-1]
    assert affect.inspect(end).primary.name == "frustration"
    assert "tendencies: stop_and_report" in affect.prompt_block(end)


def test_a_run_that_recovers_ends_in_relief():
    end = run("openhands-recovers")[-1]
    assert affect.inspect(end).primary.name == "relief"
    assert not any(episode.is_open for episode in end.episodes)


def test_a_smooth_run_stays_steady():
    assert set(map(affect.status_line, run("openhands-smooth"))) == {"steady"}


def test_published_label_sets_are_recognised():
    for words in json.loads(outside_data("label-sets.json").read_text()).values():
        assert [word for word in words if affect.canonical(word) is None] == []


def test_appraisal_profiles_come_from_the_training_writers():
    assert appraisal.fit(outside_data("envent/envent_train.csv")) == PROFILES


def test_appraisal_accuracy_on_other_writers():
    events, top_1, top_3 = appraisal.accuracy(outside_data("envent/envent_test.csv"), ["surprise"])
    assert events == 1589
    assert top_1 >= 0.30
    assert top_3 >= 0.67
