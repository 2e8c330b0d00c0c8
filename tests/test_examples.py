"""The examples run, and tell the story that they say they do."""

from datetime import timedelta

import pytest

import affect
from affect.events import Feel, Observe
from tests.support import ROOT, python

EXAMPLES = ROOT / "examples"
STARTS = {
    path.stem: affect.State(temperament=affect.read_character(path))
    for path in (EXAMPLES / "characters").glob("*.toml")
}


def test_the_innkeeper(tmp_path):
    printed = python(EXAMPLES / "innkeeper.py", cwd=tmp_path, env={"MPLBACKEND": "agg"}).stdout
    stages = [line.split()[:2] for line in printed.splitlines()[1:4]]
    assert stages == [["carter", "close"], ["minstrel", "friend"], ["merchant", "hostile"]]
    assert "the carter lost a cart: compassion\n  the merchant lost a cart: gloating" in printed
    to_minstrel, to_merchant = (part.partition(":")[2] for part in printed.split("is told")[1:])
    assert "You are fond of this person" in to_minstrel
    assert "you distrust them" in to_merchant
    assert "merchant" not in to_minstrel
    assert (tmp_path / "innkeeper.png").read_bytes().startswith(b"\x89PNG")


def ranked(measure):
    """The characters, from the least to the most."""
    scores = {name: measure(start) for name, start in STARTS.items()}
    assert len(set(scores.values())) == len(scores)
    return sorted(scores, key=scores.get)


def felt(start, word, days=0):
    state = affect.replay([Feel({word: 0.6}, cause="c")], start)[-1]
    return affect.inspect(affect.decay(state, timedelta(days=days))).feelings


def test_the_characters_take_the_same_events_differently():
    def failures_until_stuck(start):
        run = affect.replay([Observe(tool="door", ok=False)] * 20, start)
        return [affect.inspect(state).stuck for state in run].index("change_approach")

    assert ranked(lambda start: felt(start, "hurt")["hurt"])[-1] == "apprentice"
    assert ranked(lambda start: felt(start, "joy")["joy"])[-1] == "innkeeper"
    assert ranked(failures_until_stuck) == ["apprentice", "innkeeper", "ferryman"]


@pytest.mark.parametrize(
    ("name", "label", "days"),
    [
        ("innkeeper", "gratitude", 10),
        ("apprentice", "embarrassment", 4),
        ("ferryman", "resentment", 60),
    ],
)
def test_each_has_a_feeling_that_lasts(name, label, days):
    assert [each for each, start in STARTS.items() if label in felt(start, label, days)] == [name]


@pytest.mark.parametrize(
    ("name", "word", "label"),
    [
        ("innkeeper", "chuffed", "pride"),
        ("apprentice", "spellbound", "awe"),
        ("ferryman", "not bad", "joy"),
    ],
)
def test_each_has_words_of_its_own(name, word, label):
    assert list(felt(STARTS[name], word)) == [label]


def test_only_the_ferryman_keeps_a_grudge_for_a_season():
    def after_a_season(start):
        wrong = {"anger": 0.9, "resentment": 0.8}
        state = affect.feel(start, wrong, cause="sank the boat", toward="bob", significance=3)
        assert affect.bond(state, "bob").stage == "hostile"
        return affect.bond(affect.decay(state, timedelta(days=90)), "bob").stage

    stages = {name: after_a_season(start) for name, start in STARTS.items()}
    assert stages == {"ferryman": "hostile", "apprentice": "wary", "innkeeper": "stranger"}


def test_the_innkeepers_hospitality_moves_a_bond():
    state = affect.feel(STARTS["innkeeper"], {"hospitality": 0.7}, cause="c", toward="ann")
    bond = affect.bond(state, "ann")
    assert bond.liking > bond.trust > 0


def test_the_durable_agent_takes_each_step_in_a_new_process(tmp_path):
    program = ROOT / "examples" / "durable_agent.py"
    printed = [python(program, tmp_path / "run.json").stdout.strip() for _ in range(9)]
    assert printed == [
        "deploy: not stuck",
        "deploy: change_approach",  # the judge's doing: the rule alone needs three
        "emotions: change_approach",
        "deploy: change_approach",
        "deploy: stop_and_report",
        "deploy: stop_and_report",
        "stopped: deploy ran 5 times",
        "deploy: stop_and_report",  # a resumed run gets another try
        "stopped: deploy ran 6 times",
    ]
    assert len(program.read_text().splitlines()) < 80
