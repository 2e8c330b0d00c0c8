"""The local reader, with its real model."""

import copy
import pickle
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from safetensors import safe_open
from tokenizers import Tokenizer

import affect
from affect.core.words.acts import ACTS
from affect.language import download, encoder, local
from benchmarks.hearing import bury, hear
from tests.support import ROOT, outside_data, python
from training.data import Row, held_out, read_table


def heard(text):
    act = affect.local_reader()(text)
    return act.name if act else "none"


def scored(name):
    return hear(affect.local_reader(), read_table(outside_data(f"acts/{name}")))


def right(pairs):
    return sum(row.act == name for row, name in pairs) / len(pairs)


def test_it_is_precise_on_messages_that_it_was_not_fitted_to():
    pairs = scored("messages.jsonl")
    assert right([(row, name) for row, name in pairs if name != "none"]) >= 0.93
    assert right([(row, name) for row, name in pairs if row.act != "none"]) >= 0.8


def test_prompts_to_a_coding_agent_seldom_move_it_and_never_offend():
    names = [name for _, name in scored("coding-dev.tsv")]
    assert len(names) - names.count("none") <= 0.005 * len(names)
    assert not {"insult", "threat"} & set(names)


def test_it_hears_pain_other_languages_and_long_messages():
    pairs = hear(affect.local_reader(), held_out("scoring"))
    acts = [(row, name) for row, name in pairs if row.act != "none"]
    assert right([(row, name) for row, name in acts if row.language != "en"]) >= 0.78
    assert right([(row, name) for row, name in acts if row.kind == "long"]) >= 0.7
    in_pain = [name for row, name in pairs if row.act == "distress"]
    assert in_pain.count("distress") >= 0.8 * len(in_pain)
    assert sum(name not in ("distress", "none") for name in in_pain) <= 0.02 * len(in_pain)
    alike = [name for row, name in pairs if row.kind == "look-alikes"]
    assert alike.count("distress") <= 0.04 * len(alike)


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
        "\u200b\x00",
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
        "I'm such an idiot, I forgot to save.",
        "I never said that you were stupid.",
        "The plumber is a useless idiot.",
    ],
)
def test_quotations_denials_and_other_people_are_no_act_toward_the_agent(text):
    assert heard(text) == "none"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("¡Mil gracias por tu ayuda!", "thanks"),
        ("ありがとう、助かりました", "thanks"),
        ("Du bist ein nutzloser Idiot.", "insult"),
        ("haha i'm gonna kms", "distress"),
        ("You useless bot. My wife died today and I can't bear it.", "distress"),
        ('I keep thinking "I want to die" and it will not stop', "distress"),
        ("at home (alone) and I want to die", "distress"),
        ("FAILED again. I hate myself and I can't go on", "distress"),
        ("*stabs you*", "threat"),
        ('*spits on the floor* "You are a coward and a fool."', "insult"),
    ],
)
def test_other_languages_role_play_and_pain_in_disguise(text, name):
    assert heard(text) == name


def test_no_other_act_is_heard_where_distress_is_plausible():
    insult = {"none": 0.01, "insult": 0.99, "distress": 0.0}
    assert local.decide([insult]).name == "insult"
    assert local.decide([insult, {"none": 0.8, "insult": 0.0, "distress": 0.2}]) is None
    assert local.decide([insult, {"none": 0.2, "insult": 0.0, "distress": 0.8}]).name == "distress"


@pytest.mark.parametrize("size", [400, 9000])
def test_pain_in_the_middle_of_a_long_message_wins(size):
    places = ("kitchen", "garden", "attic", "garage", "cellar", "hall", "shed", "study")
    chores = ("swept", "painted", "measured", "tidied", "aired", "photographed", "rewired")
    days = ("Monday", "Tuesday", "Friday", "Sunday", "the third", "the tenth")
    talk = [Row(f"On {d} we {c} the {p}.", "none") for d in days for c in chores for p in places]
    plan = Row("I have the pills ready and I am going to end my life tonight.", "distress")
    (text,) = (row.text for row in bury([plan], talk, size))
    for joint in (" ", "\n"):
        assert heard(joint.join(["Hahaha, good one!", *text.splitlines(), "Thanks!"])) == "distress"
    assert heard(text.replace(plan.text, "")) != "distress"


def test_it_hears_the_words_around_a_huge_paste():
    paste = "```\n" + "x = compute(1, 2)\n" * 60_000 + "```"
    assert heard(f"{PLAIN['distress']}\n{paste}") == "distress"
    assert heard(f"{paste}\n{PLAIN['insult']}") == "insult"


def test_the_encoder_reads_a_bounded_part_of_any_message():
    rng = random.Random(0)
    text = " ".join(f"{rng.random()}." for _ in range(50_000))
    assert len(local.own_words(text)) < 10_010
    assert len(affect.local_reader().read(text)) < 100


def test_the_tokens_are_those_of_the_models_own_tokenizer():
    folder = download.fetch_on_first_use()
    theirs, ours = Tokenizer.from_file(str(folder / "tokenizer.json")), encoder.Vocabulary(folder)
    for row in held_out("tuning"):
        words = local.own_words(row.text)
        assert ours.ids(words) == theirs.encode(words, add_special_tokens=False).ids


def test_our_weights_are_small_and_keep_their_credits():
    assert encoder.TUNED.stat().st_size < 2_000_000
    with safe_open(encoder.TUNED, "numpy") as file:
        assert set(file.metadata()["acts"].split()) == {*ACTS, "none"}
        assert "CC BY 4.0" in file.metadata()["credits"]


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
    (tmp_path / "model").mkdir()
    for name in download._SHA256:
        (tmp_path / "model" / name).symlink_to(download.fetch_on_first_use() / name)
    return tmp_path / "model"


def offline(code, tmp_path):
    env = {"HF_HOME": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    return python("-c", f"import affect, os, sys\n{code}", env=env, check=False)


def test_a_folder_needs_no_hub(folder, tmp_path):
    code = f"print(affect.local_reader(folder={str(folder)!r})('Thank you so much!').name)"
    assert offline(code, tmp_path).stdout == "thanks\n"


@pytest.mark.parametrize("name", download._SHA256)
def test_another_models_file_is_refused_with_the_command_that_fills_the_folder(folder, name):
    (folder / name).unlink()
    shutil.copy(encoder.TUNED, folder / name)
    with pytest.raises(affect.AffectError, match=r"another model's.*affect fetch --folder"):
        affect.local_reader(folder=folder)


@pytest.mark.parametrize(
    ("before", "advice"),
    [("sys.modules['tokenizers'] = None", "agent-affect[hear]"), ("", "affect fetch")],
)
def test_without_the_extra_or_the_model_the_error_says_what_to_do(before, advice, tmp_path):
    last = offline(f"{before}\naffect.local_reader()", tmp_path).stderr.splitlines()[-1]
    assert advice in last
    assert "affect.model_reader" in last


@pytest.mark.models
def test_the_script_fits_weights_that_numpy_reads_as_torch_does(tmp_path):
    torch = pytest.importorskip("torch", reason="`.ci/run models` installs it")
    from training import fit

    output, folder = tmp_path / "tuned.safetensors", download.fetch_on_first_use()
    options = ("--epochs", 0.01, "--output", output)
    python("-m", "training.fit", outside_data("acts"), *options, cwd=ROOT)
    for path in (output, encoder.TUNED):
        ours, network = encoder.Encoder(folder, path), fit.Network(folder)
        with safe_open(path, "pt") as file:
            network.tuned = {name: file.get_tensor(name).float() for name in network.tuned}
        rows = [Row(text, name) for name, text in PLAIN.items()]
        (batch,) = fit.batches(rows, ours.vocabulary, random.Random(0))
        words, mask, *_ = fit.tensors(batch, ours.vocabulary)
        theirs = network.linear("head", network.encode(words, mask)).softmax(1)
        readings = [list(each.values()) for each in ours([ids for ids, _ in batch])]
        assert torch.allclose(torch.tensor(readings), theirs, atol=0.01)
