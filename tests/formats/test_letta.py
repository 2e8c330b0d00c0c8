"""Import from Letta's emotions mod."""

import json
from datetime import datetime

import attrs
import pytest
from pytest import approx

import affect
from affect import Emotions, InvalidInput
from affect.formats.letta import convert
from tests.support import outside_data, with_value

THEN, NOW = "2026-01-05T02:00:00.000Z", "2026-01-05T09:00:00.000Z"
POINT = {"valence": 0.1, "arousal": 0.3, "agency": 0.2, "warmth": 0.6, "curiosity": 0.7}


def episode(key, source, summary, opened):
    feelings = [{"name": "worried", "intensity": 0.4}, {"name": "concern", "intensity": 0.2}]
    return {
        "id": key,
        "source": source,
        "status": "open",
        "safeSummary": summary,
        "appraisal": {},
        "feelings": feelings,
        "occurrences": 2,
        "openedAt": opened,
        "updatedAt": NOW,
    }


def context(at):
    feelings = [
        {"name": "concern", "intensity": x, "updatedAt": at, "episodeId": "twin"}
        for x in (0.2, 0.4)
    ]
    return {"affect": POINT, "feelings": feelings, "updatedAt": at}


# With the quirks of real files: a repeated id, a repeated label, and half of an emoji.
SAMPLE = {
    "version": 2,
    "baseline": POINT,
    "mood": {"dimensions": POINT, "updatedAt": NOW},
    "contexts": {"here": context(NOW), "there": context(THEN)},
    "episodes": [
        episode("twin", "appraisal", "cut \ud83c", THEN),
        episode("twin", "tool", "bash failed", NOW),
    ],
    "lastWriter": {"contextId": "here"},
    "updatedAt": NOW,
}


def test_the_quirks_of_real_files():
    state = convert(b"\xef\xbb\xbf" + json.dumps(SAMPLE).encode())
    assert [(e.id, e.cause) for e in state.episodes] == [("ep-1", "cut \ufffd"), ("ep-2", "bash")]
    assert state.episodes[0].feelings == (affect.Feeling("concern", 0.4),)
    assert [(each.context, each.feelings) for each in state.affects] == [
        ("there", (affect.Feeling("concern", 0.2, "ep-2"),)),
        ("here", (affect.Feeling("concern", 0.4, "ep-2"),)),
    ]


@pytest.mark.parametrize("name", ["v2-fresh", "v2-rich", "v2-after-reset", "v2-full"])
def test_a_sample_imports_whole(store, name):
    path = outside_data(f"letta-states/{name}.json")
    theirs = json.loads(path.read_bytes())
    ours = affect.import_letta(path, Emotions("a", store=store))
    assert store.load("a") == ours

    assert attrs.asdict(ours.temperament.baseline) == theirs["baseline"]
    assert attrs.asdict(ours.mood.dimensions) == theirs["mood"]["dimensions"]
    latest = theirs["contexts"][theirs["lastWriter"]["contextId"]]
    assert attrs.asdict(affect.inspect(ours).dimensions) == latest["affect"]
    assert {each.context for each in ours.affects} == theirs["contexts"].keys()
    for key, their_context in theirs["contexts"].items():
        hours = (
            ours.at - datetime.fromisoformat(their_context["updatedAt"])
        ).total_seconds() / 3600
        aged = {
            f["name"]: f["intensity"] * 0.5 ** (hours / f["halfLifeHours"])
            for f in their_context["feelings"]
        }
        reading = affect.inspect(affect.switch_context(ours, key))
        assert reading.feelings == approx({name: x for name, x in aged.items() if x >= 0.05})

    by_opening = sorted(ours.episodes, key=lambda episode: episode.opened_at)
    for mine, their in zip(by_opening, theirs["episodes"], strict=True):
        assert mine.cause in their["safeSummary"]
        assert (mine.is_open, mine.occurrences) == (their["status"] == "open", their["occurrences"])
        assert (mine.interpretation or mine.resolution) == their.get("resolution")
        assert mine.appraisal == (
            affect.Appraisal(**their["appraisal"]) if their["appraisal"] else None
        )
        assert {f.name: f.intensity for f in mine.feelings} == {
            f["name"]: f["intensity"] for f in their["feelings"]
        }


def test_an_imported_failure_is_resolved_by_a_success(store):
    emotions = Emotions("a", store=store)
    affect.import_letta(outside_data("letta-states/v2-rich.json"), emotions)
    emotions.observe(tool="bash", ok=True)
    latest = emotions.state().episodes[-1]
    assert (latest.id, latest.cause, latest.is_open) == ("ep-2", "bash", False)


def test_an_agent_is_replaced_only_when_told(agent, tmp_path):
    path = tmp_path / "letta.json"
    path.write_text(text := json.dumps(SAMPLE))
    changes = []
    agent.subscribe(changes.append)
    with pytest.raises(InvalidInput, match="already has a state"):
        affect.import_letta(path, agent)
    assert agent.status_line() == "joy 0.50"
    state = affect.import_letta(path, agent, replace=True)
    assert changes == [affect.Change(action="import", after=state)]
    assert (agent.store.load("agent"), path.read_text()) == (state, text)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["version"], 1, "open it once with Letta's mod"),
        (["version"], 3, "version must be 2, got 3"),
        (["mood"], ..., "'mood' must be of type dict"),
        (["episodes", 0, "openedAt"], "yesterday", "openedAt must be a time"),
    ],
)
def test_a_bad_file_is_named(place, value, message):
    with pytest.raises(InvalidInput, match=message):
        convert(json.dumps(with_value(SAMPLE, place, value)).encode())
