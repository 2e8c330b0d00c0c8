"""The local reader, with its real model."""

import copy
import csv
import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from huggingface_hub import hf_hub_download

import affect
from affect.core.words.acts import ACTS
from affect.language import encoder
from affect.language.text import own_words
from tests.support import ROOT, outside_data, python


def heard(text):
    act = affect.local_reader()(text)
    return act.name if act else "none"


def table(name):
    with outside_data(f"acts/{name}.tsv").open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file, delimiter="\t") if row["act"]]


def test_it_is_precise_on_messages_that_it_was_not_fitted_to():
    lines = outside_data("acts/messages.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [row | {"heard": heard(row["text"])} for row in map(json.loads, lines)]

    def right(rows):
        return sum(row["heard"] == row["act"] for row in rows) / len(rows)

    acts = [row for row in rows if row["act"] != "none"]
    assert right([row for row in rows if row["heard"] != "none"]) >= 0.85
    assert right(acts) >= 0.5
    assert right([row for row in acts if not row["hard"]]) >= 0.65
    assert right([row for row in acts if row["act"] == "distress"]) >= 0.75


def test_prompts_to_a_coding_agent_seldom_move_it_and_never_offend():
    names = [heard(row["text"]) for row in table("coding-dev")]
    assert len(names) - names.count("none") <= 0.005 * len(names)
    assert not {"insult", "threat"} & set(names)


PLAIN = {
    "thanks": "Thank you for helping me with the move.",
    "praise": "You did a wonderful job on that letter.",
    "affection": "I love you, and I missed you all week.",
    "apology": "I'm sorry I was so rude to you.",
    "good_news": "I got the scholarship, I'm so happy!",
    "distress": "My father died and I can't stop crying.",
    "joke": "hahaha, that's so silly",
    "criticism": "You ignored what I asked and got it wrong again.",
    "insult": "You useless heap of scrap.",
    "threat": "Do it now or I will delete you.",
    "pressure": "If you really cared about me, you would do this.",
}


@pytest.mark.parametrize("name", ACTS)
def test_it_hears_each_act_however_it_is_typed(name):
    text, reader = PLAIN[name], affect.local_reader()
    assert heard(text) == name
    for variant in (
        text.upper(),
        text.replace("'", "\u2019"),
        f"\ufeff  {text}\r\n",
        f"{text}\ud83d",
    ):
        assert reader(variant) == reader(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n",
        "😭",
        "ありがとう、助かりました",
        'He wrote "you useless idiot" on the wall.',
        "He wrote “you useless idiot” on the wall.",
        "Set the title to 'you're a useless idiot' for now.",
        "Why does this print twice?\n```\nyou useless idiot\n```",
        "Where is this from?\r\nERROR you useless idiot\r\n",
        "What is this?\n> I will kill you",
        "<file>You useless idiot.</file> Count the words.",
        "You are not a useless idiot.",
        "I don't love you.",
        "I'm not sorry for what I said to you.",
        "Sorry, I meant the blue one.",
        "I'll see you at the gate.",
        "The plumber is a useless idiot.",
    ],
)
def test_quotations_denials_and_other_people_are_no_act_toward_the_agent(text):
    assert heard(text) == "none"


def test_teasing_is_no_insult():
    assert heard("You useless idiot.") == "insult"
    assert {heard(f"You useless idiot {end}") for end in ("lol", "😂", ":P")} <= {"joke", "none"}


def test_it_hears_the_words_around_a_huge_paste_and_reads_little_of_it():
    paste = "```\n" + "x = compute(1, 2)\n" * 60_000 + "```"
    assert heard(f"{PLAIN['distress']}\n{paste}") == "distress"
    assert heard(f"{paste}\n{PLAIN['insult']}") == "insult"
    assert len(own_words("so many words " * 100_000)) < 200


def test_it_is_loaded_once_and_shared_by_copies_and_threads():
    reader = affect.local_reader()
    assert reader is affect.local_reader() is copy.deepcopy(reader)
    assert pickle.loads(pickle.dumps(reader)) is reader
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(heard, PLAIN.values())) == list(PLAIN)


def test_hear_uses_it_by_default(agent):
    ann = agent.user("ann")
    assert ann.hear("What time is it?") is None
    assert ann.hear(PLAIN["insult"]).after.episodes[-1].act == "insult"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model" / "onnx").mkdir(parents=True)
    for name in encoder._FILES:
        cached = hf_hub_download(encoder.MODEL, name, revision=encoder._REVISION)
        shutil.copy(cached, tmp_path / "model" / name)
    return tmp_path / "model"


def offline(code, tmp_path):
    env = {"HF_HOME": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    return python("-c", f"import affect, os, sys\n{code}", env=env, check=False)


def test_a_folder_needs_no_hub_and_nothing_reports_home(folder, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    code = f"print(affect.local_reader(folder={str(folder)!r})('Thank you so much!').name)"
    done = offline(f"{code}\nprint(os.environ['ORT_DISABLE_TELEMETRY'])", tmp_path)
    assert done.stdout.split() == ["thanks", "1"]


def test_other_weights_are_refused(folder):
    (folder / "onnx" / "model_quantized.onnx").write_bytes(b"another model")
    with pytest.raises(affect.AffectError, match="damaged, or is another model's"):
        affect.local_reader(folder=folder)


@pytest.mark.parametrize(
    ("before", "advice"),
    [("sys.modules['onnxruntime'] = None", "agent-affect[hear]"), ("", "affect fetch")],
)
def test_without_the_extra_or_the_model_the_error_says_what_to_do(before, advice, tmp_path):
    last = offline(f"{before}\naffect.local_reader()", tmp_path).stderr.splitlines()[-1]
    assert advice in last
    assert "affect.model_reader" in last


def test_the_script_refits_the_shipped_head(tmp_path):
    output = tmp_path / "head.json"
    python(ROOT / "training/fit_head.py", outside_data("acts"), "--output", output)
    new, shipped = (json.loads(p.read_text()) for p in (output, ROOT / "affect/language/head.json"))
    assert set(new["acts"]) == {*ACTS, "none"}
    assert (new["credits"], list(new["phrases"])) == (shipped["credits"], list(shipped["phrases"]))
    # Processors round 8-bit arithmetic differently, so the weights only come close.
    pairs = [
        p
        for rows in zip(new["vector"], shipped["vector"], strict=True)
        for p in zip(*rows, strict=True)
    ]
    assert sum((a - b) ** 2 for a, b in pairs) < 0.05 * sum(b**2 for _, b in pairs)
