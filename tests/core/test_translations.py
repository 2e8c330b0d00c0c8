"""The tables of Chinese, Japanese and Spanish words."""

import unicodedata
from collections import defaultdict

import pytest

from affect._util.checks import fold_label, label
from affect.core.words.aliases import ALIASES
from affect.core.words.translations import CHINESE, JAPANESE, SPANISH
from affect.core.words.vocabulary import PROTOTYPES

TABLES = {"Chinese": CHINESE, "Japanese": JAPANESE, "Spanish": SPANISH}
each_table = pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)

# Any other Spanish word in -o, apart from the nouns in -miento and -ismo, is an adjective.
NOUNS_IN_O = (
    "a-gusto afecto agobio alivio anhelo antojo apego aprecio asco asombro beneplácito bochorno "
    "cansancio cariño consuelo de-acuerdo de-luto desacuerdo desagrado desahogo desaliento "
    "desamparo desapego desconcierto desconsuelo desencanto desengaño deseo despecho desprecio "
    "desánimo duelo empeño en-conflicto en-desacuerdo enfado enojo entusiasmo fastidio gozo "
    "hartazgo hastío júbilo logro luto menosprecio miedo odio orgullo pánico recelo regodeo "
    "respeto sobresalto sosiego susto tedio triunfo"
)


def entries(*tables):
    return [(word, name) for table in tables for name in table for word in table[name].split()]


def unaccented(word):
    parts = unicodedata.normalize("NFD", fold_label(word))
    return "".join(part for part in parts if not unicodedata.combining(part))


@each_table
def test_every_label_has_several_words_and_none_twice(table):
    assert table.keys() == PROTOTYPES.keys()
    for name in table:
        words = table[name].split()
        assert len(set(words)) == len(words) >= 4, name


@each_table
def test_words_are_valid_labels_and_already_folded(table):
    for word, _ in entries(table):
        assert label("word", word) == word.replace("-", " ")


@pytest.mark.parametrize("spelling", [fold_label, unaccented])
def test_a_spelling_has_one_label_in_all_languages(spelling):
    """English is among them, so no translation changes what an English word means."""
    english = {name: f"{name} {words}" for name, words in ALIASES.items()}
    meanings = defaultdict(set)
    for word, name in entries(english, *TABLES.values()):
        meanings[spelling(word)].add(name)
    assert {word: names for word, names in meanings.items() if len(names) > 1} == {}


def test_false_friends_are_left_out():
    known = {unaccented(word) for word, _ in entries(*TABLES.values())}
    assert known.isdisjoint({"sensible", "diversion", "placer", "solo", "迷惑", "放心", "親切"})


def test_spanish_adjectives_come_in_both_genders():
    spanish = entries(SPANISH)
    without_feminine = {
        word
        for word, name in spanish
        if word.endswith("o")
        and not word.endswith(("miento", "ismo"))
        and (word[:-1] + "a", name) not in spanish
    }
    assert without_feminine == set(NOUNS_IN_O.split())


@pytest.mark.parametrize(
    ("table", "words", "name"),
    [
        (CHINESE, "生气 生氣", "anger"),
        (CHINESE, "开心 開心", "joy"),
        (CHINESE, "担心 擔心", "concern"),
        (JAPANESE, "嬉しい うれしい 喜び", "joy"),
        (JAPANESE, "心配", "concern"),
        (SPANISH, "triste tristeza", "sadness"),
        (SPANISH, "feliz contento contenta", "joy"),
        (SPANISH, "preocupado preocupada preocupación", "concern"),
    ],
)
def test_everyday_words_mean_what_their_english_counterparts_do(table, words, name):
    assert set(words.split()) <= set(table[name].split())
