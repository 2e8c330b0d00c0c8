"""Backups of damaged states: the notice of each, and deleting only those that hold a text."""

import json
import unicodedata

import pytest

from affect import (
    CorruptState,
    Emotions,
    InvalidInput,
    State,
    Temperament,
    from_dict,
    react,
    switch_audience,
    switch_session,
    to_dict,
)
from affect.stores import KeepsBackups
from affect.stores.damage import Name, Text, holds_any
from affect.stores.document import Documents
from affect.stores.protocol import load_agent
from tests.support import ROOT, places

CAUSE = 'José\'s "biopsy" / 検査 🎉\ncame back'
ARCHIVED = State(archives=("http://127.0.0.1:1", "http://[::1]:2/記憶"))
WARM = Temperament.preset("warm")
JOY = {"joy": 0.5}
RELEASED = (ROOT / "tests/fixtures/format-5.json").read_bytes()
SPOILS = {
    "cut": lambda data: data[:-5],
    "emptied": lambda data: b"",
    "zeroed": lambda data: bytes(len(data)),
    "beheaded": lambda data: bytes(40) + data[40:],
    "misspelt": lambda data: data.replace(b'"erased_people"', b'"erased_peoplf"'),
}


def nfd(text):
    return unicodedata.normalize("NFD", text)


class Backups:
    """What both durable stores do. `damage` overwrites a state, and `kept` reads the backups."""

    @pytest.fixture
    def back_up(self, store, damage):
        def back_up(key, data):
            store.update(key, lambda _: State())
            damage(key, data)
            store.update(key, lambda _: State())

        return back_up

    @pytest.mark.parametrize("key", ["agent", "agent\nann"])
    def test_only_the_backups_that_hold_a_text_are_deleted(self, store, back_up, kept, key):
        ann, bob = b'{"audience":"ann",', b'{"audience":"bob","cause":"planning",'
        for owner, data in ((key, ann), (key, bob), ("other", ann)):
            back_up(owner, data)
        for nothing in ([], ["typo"], [""]):
            store.delete_backups(key, holding=nothing)
            assert sorted(kept()) == [ann, ann, bob]
        store.delete_backups(key, holding={"typo", "ann"})
        assert sorted(kept()) == [ann, bob]
        store.delete_backups(key)
        assert (kept(), store.load(key)) == ([ann], State())

    def test_one_text_is_not_taken_for_its_letters(self, store):
        with pytest.raises(InvalidInput, match="holding must be a collection of texts"):
            store.delete_backups("agent", holding="ann")

    def test_a_new_start_is_told_once_with_the_backups_place(self, store, back_up, place):
        assert isinstance(store, KeepsBackups)
        back_up("agent", b"{oops")
        assert store.take_notices("other") == []
        (notice,) = store.take_notices("agent")
        assert "is corrupt" in notice
        assert notice.endswith(f"Starting anew; the old bytes are in {place()}")
        assert store.take_notices("agent") == []

    @pytest.mark.parametrize(
        "spoil",
        [
            lambda data: data + b"x",
            lambda data: data[:100],
            lambda data: data.replace(b'"mood"', b'"mud"'),
            lambda data: json.dumps(json.loads(data), indent=2)[:-9].encode("utf-16"),
        ],
    )
    def test_a_new_start_keeps_the_list_of_archives(self, store, back_up, spoil):
        back_up("agent", spoil(Documents().write("agent", ARCHIVED)))
        assert store.load("agent").archives == ARCHIVED.archives

    @pytest.mark.parametrize("spoil", SPOILS)
    def test_users_go_on_when_the_agents_state_is_damaged(self, store, damage, stored, kept, spoil):
        Emotions("agent", store=store, temperament=WARM).feel(JOY, cause="its own")
        agent = Emotions("agent", store=store)
        saves = {name: agent.user(name).feel(JOY, cause="hers") for name in ("ann", "bea")}
        agent.forget_person("ann")
        damage("agent", broken := SPOILS[spoil](stored("agent")))

        assert agent.user("cy").feel(JOY, cause="new").temperament == WARM
        assert "hers" in json.dumps(agent.export_person("bea"))
        agent.user("cy").forget("ep-1")
        agent.user("cy").delete()
        with pytest.raises(InvalidInput, match="erased"):
            agent.user("ann").restore(saves["ann"])
        assert stored("agent") == broken  # and so can still be repaired

        agent.forget_person("bea")
        assert (agent.state().temperament, kept()) == (WARM, [broken])
        for name, saved in saves.items():
            with pytest.raises(InvalidInput, match="erased"):
                agent.user(name).restore(saved)
        assert agent.users() == []

    @pytest.mark.parametrize("user", [None, "bob"])
    def test_a_restore_that_heals_a_state_undoes_no_erasure(self, store, damage, user):
        Emotions("agent", store=store, temperament=WARM).introduce("cy", liking=0.5)
        emotions = Emotions("agent", store=store)
        emotions = emotions.user(user) if user else emotions
        emotions.feel(JOY, cause="forgotten")
        emotions.feel(JOY, cause="about Ann", toward="ann")
        saved = emotions.feel(JOY, cause="kept")
        emotions.forget("ep-1")
        emotions.within(audience=None).forget_person("ann")
        damage(emotions.key, b"")
        assert [each.cause for each in emotions.restore(saved).episodes] == ["kept"]
        damage(emotions.key, b"")
        healed = emotions.feel(JOY, cause="anew")
        assert (healed.temperament, healed.episodes[-1].id) == (WARM, "ep-2")

    def test_a_users_erasure_takes_the_only_backup_only_if_repeated(
        self, agent, damage, stored, kept
    ):
        for each in (agent.user("ann"), agent.within(audience="ann")):
            each.feel(JOY, cause="hers")
        damage("agent", broken := stored("agent")[:-5])
        with pytest.raises(CorruptState, match="the user is erased, but"):
            agent.forget_person("ann")
        assert (agent.users(), kept()) == ([], [broken])
        agent.forget_person("ann")
        assert kept() == []

    @pytest.mark.parametrize("spoil", ["cut", "beheaded", "misspelt"])
    def test_a_state_that_had_no_spare_copy_is_searched(self, store, damage, spoil):
        store.update("keeper", lambda _: State())
        damage("keeper", SPOILS[spoil](RELEASED).replace(b'"version":5', b""))
        left, whole = load_agent(store, "keeper"), from_dict(json.loads(RELEASED))
        assert (left.temperament == whole.temperament) == (spoil != "beheaded")
        for name in ("archives", "erased_people", "erased_episodes"):
            assert getattr(left, name) == getattr(whole, name) != ()

    def test_the_first_change_of_an_older_state_makes_its_spare_copy(self, store, damage):
        store.update("keeper", lambda _: State())
        damage("keeper", RELEASED)
        before = Emotions("keeper", store=store).reset()
        damage("keeper", b"")
        left = load_agent(store, "keeper")
        assert (left.temperament, left.erased_people) == (before.temperament, before.erased_people)

    def test_erasing_a_stranger_spares_the_backup(self, agent, damage, stored, kept):
        agent.feel({"hope": 0.5}, cause="I hope for 1 more")
        damage("agent", stored("agent")[:-5])
        for stranger in (None, "1", "hope", "felt", "valence"):
            agent.forget_person(stranger) if stranger else agent.reset()
        agent.forget(agent.feel(JOY, cause="hope").episodes[-1].id)
        assert len(kept()) == 1

    def test_a_change_can_refuse_a_damaged_state(self, store, agent, damage, kept):
        damage("agent", b"{oops")
        with pytest.raises(ZeroDivisionError):
            store.update("agent", lambda stored: stored or 1 / 0)
        assert (kept(), store.take_notices("agent")) == ([], [])
        with pytest.raises(CorruptState):
            agent.state()

    def test_nothing_of_a_forgotten_user_remains(self, store, agent, back_up, kept):
        for name in ("José", "bob"):
            user = agent.user(name)
            back_up(user.key, f"{{{name}'s own".encode())
            back_up(agent.key, f'{{"audience":"{name}"'.encode())
            user.feel({"joy": 0.5}, cause="a secret")
            store.keep_notes(user.key, {"1": "a block"})
        agent.forget_person(nfd("José"))
        key = agent.user("José").key
        assert (store.load(key), store.notes(key), store.take_notices(key)) == (None, {}, [])
        assert sorted(kept()) == [b'{"audience":"bob"', b"{bob's own"]
        assert (agent.users(), store.notes(agent.user("bob").key)) == (["bob"], {"1": "a block"})

    def test_deleting_users_removes_what_no_listing_shows(self, store, back_up, damage, kept):
        back_up("agent\nann", b"{Ann's secret")
        back_up("other\nann", b"{another agent's")
        damage("agent\nann", b"")
        store.keep_notes("agent\nstateless", {"1": "one"})
        store.keep_notes("agent", {"1": "the agent's own"})
        assert store.count_users("agent") == 1
        store.delete_users("agent")
        assert (store.load("agent\nann"), store.notes("agent\nstateless")) == (None, {})
        assert (store.count_users("agent"), store.take_notices("agent\nann")) == (0, [])
        assert (kept(), store.users("other")) == ([b"{another agent's"], ["ann"])
        assert store.notes("agent") == {"1": "the agent's own"}


class TestInFiles(Backups):
    @pytest.fixture
    def damage(self, store):
        return lambda key, data: store.path(key).write_bytes(data)

    @pytest.fixture
    def kept(self, tmp_path):
        return lambda: [each.read_bytes() for each in tmp_path.rglob("*.corrupt-*")]

    @pytest.fixture
    def stored(self, store):
        return lambda key: store.path(key).read_bytes()

    @pytest.fixture
    def place(self, tmp_path):
        return lambda: next(tmp_path.rglob("*.corrupt-*"))

    def test_what_a_killed_writer_left_always_goes(self, agent, store, path):
        path.with_suffix(".json.tmp").write_bytes(b'{"cause":"Ann')
        store.delete_backups("agent", holding=["bob"])
        left = sorted(each.name.removeprefix(path.name) for each in path.parent.iterdir())
        assert (left, agent.status_line()) == (["", ".lock"], "joy 0.50")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("ensure_ascii", [False, True])
@pytest.mark.parametrize("form", [str, nfd])
def test_a_text_is_found_in_any_spelling(form, ensure_ascii, encoding):
    text = json.dumps({"cause": form(CAUSE)}, ensure_ascii=ensure_ascii).replace("/", r"\/")
    backup = text.encode(encoding) + b"\xff"
    for found in (CAUSE, nfd(CAUSE), "José", nfd("José"), "検"):
        assert holds_any(backup, [found])
    assert holds_any(backup, [Text(CAUSE)])
    assert not holds_any(backup, ["Jose", "Josh", "ack"])


@pytest.mark.parametrize("indent", [None, 2])
def test_of_all_the_words_in_a_state_only_peoples_names_are_names(indent):
    state = switch_session(switch_audience(from_dict(json.loads(RELEASED)), "ann"), "chat")
    document = to_dict(react(state, "distress")) | {"session": None}
    backup = json.dumps(document, indent=indent).encode()[:-1]
    words = {str(each) for place, value in places(document) for each in (place[-1], value)}
    found = {word for word in words if len(word) < 50 and holds_any(backup, [Name(word)])}
    sessions = {session["name"] for session in document["sessions"]}  # which may be a person's
    assert found - sessions == {"ann", "bob"} and "chat" in found
    assert holds_any(b'"aud\0\0\0\0\0\0\0ann","x', [Name("ann")])


def test_a_text_is_found_in_a_file_that_was_cut_in_the_middle_of_it(agent, path):
    agent.feel({"relief": 0.5}, cause=CAUSE)
    data = path.read_bytes()
    start = data.index("José".encode())
    for end in range(start + len("José".encode()), data.index(b"came back") + 12):
        assert holds_any(data[:end], [CAUSE]), data[start:end]
    assert not holds_any(data[:start], [CAUSE])


def test_erasing_a_cause_spares_other_backups(agent, store, path):
    first = path.read_bytes() + b"x"
    path.write_bytes(first)
    episode = agent.feel({"relief": 0.5}, cause=CAUSE).episodes[-1]
    whole = path.read_bytes()
    path.write_bytes(whole + b"x")
    agent.reset()
    path.write_bytes(whole)
    Emotions("agent", store=store).forget(episode.id)
    assert [each.read_bytes() for each in path.parent.glob("*.corrupt-*")] == [first]


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b'{"archives":["http://127.0',
        b'{"archives":[""],',
        b'{"temperament":[],"erased_people":7,"erased_episodes":' + b"[" * 10**5,
        b'{"cause":"0123456789abcdef:1","resolution":"\\"0123456789abcdef:1",',
        b'{"archives":["a" "b"],',
        json.dumps({"cause": ',"archives":["http://127.0.0.1:1"]'}).encode(),
    ],
    ids=lambda data: str(data[:20]),
)
def test_a_damaged_list_or_a_text_names_no_archive_and_no_mark(store, path, data):
    path.write_bytes(data)
    left = load_agent(store, "agent")
    assert (left, left.archives) == (State(), ())


def test_deleting_a_damaged_state_warns_only_if_its_archives_are_unknown(store, caplog):
    emotions = Emotions("agent", store=store)
    for length, warns in ((100, False), (20, True)):
        emotions.feel({"joy": 0.5}, cause="a gift")
        store.path("agent").write_bytes(store.path("agent").read_bytes()[:length])
        emotions.delete()
        assert ("its archives are unknown" in caplog.text) == warns
