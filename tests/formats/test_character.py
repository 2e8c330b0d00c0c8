"""Character files."""

import attrs
import pytest

import affect
from affect import InvalidInput, Temperament
from affect.core.words.vocabulary import PROTOTYPES

TEXT = """\
preset = "warm"
lifelike = true
patience = 2
bias = -0.5
[baseline]
valence = -0.2
[mood_half_lives]
warmth = 100
[aliases]
miffed = "irritation"
"むかつく" = "anger"
[[prototypes]]
name = "grief"
half_life = 720
[[prototypes]]
name = "saudade"
tendencies = ["rest"]
dimensions = { valence = -0.2, arousal = 0.2, agency = 0, warmth = 0.9, curiosity = 0.4 }
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "innkeeper.toml"
        path.write_bytes(text.encode(errors="surrogateescape"))
        return affect.read_character(path)

    return read


def test_a_file_overrides_its_preset_and_inherits_the_rest(read):
    warm, place = (
        Temperament.preset("warm", lifelike=True),
        affect.Dimensions(-0.2, 0.2, 0, 0.9, 0.4),
    )
    assert read(TEXT) == attrs.evolve(
        warm,
        patience=2,
        bias=-0.5,
        baseline=attrs.evolve(warm.baseline, valence=-0.2),
        mood_half_lives=attrs.evolve(warm.mood_half_lives, warmth=100),
        aliases={"miffed": "irritation", "むかつく": "anger"},
        prototypes=[
            attrs.evolve(PROTOTYPES["grief"], half_life=720),
            affect.Prototype("saudade", place, tendencies=["rest"]),
        ],
    )
    assert read("lifelike = false") == Temperament()
    assert read("[big_five]\nopenness = 1") == Temperament.from_big_five(openness=1)


def test_a_file_as_people_save_it(read):
    typed = TEXT.replace("half_life", "Half-Life").replace('"warm"', '"Warm"')
    assert read("\ufeff\r\n" + typed.replace("\n", "\r\n\r\n")) == read(TEXT)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("patiense = 2", "the file has no key 'patiense'; did you mean 'patience'?"),
        (
            "[big_five]\nneurotic = 1",
            "[big_five] has no key 'neurotic'; did you mean 'neuroticism'?",
        ),
        ("[baseline]\nvalance = 1", "did you mean 'valence'?"),
        ("[[prototypes]]\nname = 'joy'\nhalflife = 1", "did you mean 'half_life'?"),
        ("[big_five]\nlifelike = true", "move it above the first table"),
        ("[aliases]\npatience = 2", "move it above the first table"),
        ("preset = 'warm'\n[big_five]", "not both"),
        ("preset = 'wram'", "one of careful"),
        ("preset = 1", "preset must be text"),
        ("lifelike = 'yes'", "lifelike must be true or false"),
        ("pace = 1\nPace = 2", "the key 'pace' twice"),
        ("baseline = 1", "[baseline] must be a table"),
        ("[baseline]\narousal = -1", "in [baseline], arousal must be a number from 0 to 1"),
        ("[prototypes]\nname = 'joy'", "[[prototypes]] must be"),
        ("[[prototypes]]\nname = 'sad'", "name it 'sadness'"),
        ("[[prototypes]]\nname = 'z'\ndimensions.valence = 1", "lack arousal, agency"),
        ("preset = warm", "line 1"),
        ("preset = '\udcff'", "not valid TOML in UTF-8"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 2_000_000, "at most 1,048,576 bytes"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_mistake_is_named_with_its_file(read, text, message):
    with pytest.raises(InvalidInput, match=r"innkeeper\.toml: ") as caught:
        read(text)
    assert message in str(caught.value)


@pytest.mark.parametrize("path", ["", 3, None])
def test_what_is_no_path_is_refused(path):
    with pytest.raises(InvalidInput, match="path must be a path"):
        affect.read_character(path)


def test_bonds_acts_and_a_prototypes_weights_and_words(read):
    character = read("""
        [Bonds]
        Half-Life-Days = 400
        loss = 2
        [acts.insult]
        feelings = { amused = 0.5 }
        [acts.Pays-Tab]
        description = "settles their bill"
        feelings = { hospitality = 1 }
        [[prototypes]]
        name = "hospitality"
        dimensions = { valence = 0.6, arousal = 0.4, agency = 0.5, warmth = 1, curiosity = 0.5 }
        liking = 0.6
        word = "hospitable"
    """)
    assert (character.bond_half_life_days, character.bond_loss, character.bond_gain) == (400, 2, 1)
    state = affect.State(temperament=character, audience="ann")
    assert list(affect.inspect(affect.react(state, "insult")).feelings) == ["amusement"]
    assert affect.bond(affect.react(state, "pays tab"), "ann").liking > 0.03


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("\ufeff# only a comment\r\n\r\n", "empty"),
        ('name = "Greta"', "put the name in a comment"),
        ("colour = 1", "the keys are preset"),
        ("a." * 20000 + "a=1", "at most 16 parts"),
        ("[" + '"a" . ' * 20000 + "a]", "at most 16 parts"),
        ("[bonds]\nhalf_life = 1", "did you mean 'half_life_days'"),
        ("[acts.bribe]\nfeelings = { joy = 1 }", "needs a description"),
        ("[acts.joke]\nfeelings = { joyy = 1 }", "must give known feelings"),
        ("[acts.joke]\nfeeling = { joy = 1 }", "did you mean 'feelings'"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_meant_is_refused(read, text, message):
    with pytest.raises(InvalidInput, match=message):
        read(text)


def test_a_files_name_is_escaped_in_an_error(tmp_path):
    path = tmp_path / "\x1b[2J.toml"
    path.touch()
    with pytest.raises(InvalidInput, match=r"\\u001b\[2J\.toml"):
        affect.read_character(path)
