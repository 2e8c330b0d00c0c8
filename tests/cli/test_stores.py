"""How stores are named on the command line, and copied."""

import json
import os
import re
import shutil
from pathlib import Path

import attrs
import pytest

from affect import Emotions
from affect.cli import main
from affect.stores import FileStore
from tests.stores.postgres.cluster import Cluster, sql
from tests.support import free_port, installed


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory, and an agent in the default store."""
    (folder := tmp_path / "here").mkdir()
    monkeypatch.chdir(folder)
    Emotions("a").feel({"joy": 0.5}, cause="c")
    return os.environ["OMP_EMOTIONS_DIR"]


@pytest.fixture
def attempt(capsys, caplog):
    """The exit status of a command, and all that it printed or logged."""

    def attempt(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as usage:
            status = usage.code
        return status, "".join(capsys.readouterr()) + caplog.text

    return attempt


@pytest.mark.parametrize("nothing", ["", " ", "file://", "$DATABASE_URL", "${DATABASE_URL}"])
def test_an_unset_variable_is_not_the_default_store(run, here, nothing):
    before = FileStore().load("a")
    commands = ("delete a", "reset a", "list", "feel a joy=1 --cause c", "import x --agent a")
    for command in commands:
        assert "directory" in run(*command.split(), "--store", nothing, fails=True)
    for pair in ((here, nothing), (nothing, "there"), (nothing, nothing)):
        assert "directory" in run("copy", *pair, fails=True)
    assert (FileStore().load("a"), os.listdir()) == (before, [])


@pytest.mark.parametrize("option", ["profile", "context", "audience", "toward", "character"])
def test_no_other_empty_option_is_taken_for_its_default(run, here, option):
    before = FileStore().load("a")
    run("feel", "a", "joy=1", "--cause", "c", f"--{option}", "", fails=True)
    assert FileStore().load("a") == before


def test_a_folder_is_not_copied_onto_itself(run, here):
    os.symlink(here, "link")
    for alias in (here, f"{here}/", os.path.relpath(here), f"file://{here}", "link"):
        assert "the same store" in run("copy", here, alias, "--replace", fails=True)


@pytest.mark.parametrize(
    "source",
    [
        "host=127.0.0.1 port={port} dbname=x password=SECRET",
        " password = 'SECRET SECRET' host=127.0.0.1 port={port}",
        "host=127.0.0.1 port={port} password=SECRET SECRET",
        "host=127.0.0.1 port={port} user= password=SECRET",
        "host=127.0.0.1 port={port},password=SECRET",
        "host=127.0.0.1 port={port} pasword=SECRET",
        '"host=127.0.0.1 port={port} password=SECRET"',
        "Host=127.0.0.1;Port={port};Password=SECRET",
        "postgresql://me:SECRET@127.0.0.1:{port}/x\r\n",
        "postgresql://me:SECRET%zz@127.0.0.1:{port}/x",
        "postgresql://127.0.0.1:{port}/x?password=SECRET",
        "postgresql://127.0.0.1:{port}/x&password=SECRET",
        "postgresql://127.0.0.1:SECRET/x",
        "postgresql://127.0.0.1:{port}/SECRET@127.0.0.1/x",
        "postgresql://me:SECRET@127.0.0.1:{port},SECRET@127.0.0.1/x",
        "postgresql:/me:SECRET@127.0.0.1:{port}/x",
        "postgresql+psycopg://me:SECRET@127.0.0.1:{port}/x",
        "jdbc:postgresql://me:SECRET@127.0.0.1:{port}/x",
        "'postgresql://me:SECRET@127.0.0.1:{port}/x'",
        "me:SECRET@127.0.0.1:{port}/x",
    ],
)
def test_a_connection_string_is_never_a_folder_and_its_password_never_printed(
    attempt, here, source, monkeypatch
):
    source = source.format(port=free_port())
    results = [attempt("copy", here, source), attempt("list", "--store", source)]
    monkeypatch.setenv("OMP_EMOTIONS_DIR", source)
    results.append(attempt("feel", "a", "joy=1", "--cause", "c"))
    assert [(status, "SECRET" in printed) for status, printed in results] == [(1, False)] * 3
    assert os.listdir() == []


@pytest.mark.parametrize(
    "command",
    [
        "{url}",
        "list {url}",
        "list --watch {url}",
        "list --json={url}",
        "list --st={url}",
        "show {url}",
        "feel {url} joy=1 --cause c",
        "import {url} --agent a",
        "replay {url}",
        "list --store host=127.0.0.1 password=SECRET SECRET",
        "copy here host=127.0.0.1 dbname=x password=SECRET",
    ],
)
def test_a_password_in_the_wrong_place_is_not_printed(attempt, here, command):
    status, printed = attempt(*command.format(url="postgresql://me:SECRET@127.0.0.1:1/x").split())
    assert status and "password" in printed and "SECRET" not in printed
    assert (FileStore().agents(), os.listdir()) == (["a"], [])


@pytest.mark.parametrize("name", ["env=prod", "./user=ann", "me@work", "postgres", "a b"])
def test_an_odd_name_is_still_a_folder(run, here, name):
    run("copy", here, name)
    assert FileStore(name).agents() == ["a"]


@pytest.fixture
def mixed(here):
    """Agents a and z are sound. Between them lie four that are not."""
    store = FileStore()
    Emotions("z").feel({"joy": 0.5}, cause="c")
    store.path("newer").write_text('{"version": 99, "agent": "newer"}')
    store.path("invalid").write_text('{"version": 4, "agent": "invalid"}')
    store.path("cut").write_text("{")
    store.path("renamed").write_bytes(store.path("a").read_bytes())
    return store


@pytest.mark.parametrize("options", [[], ["--replace"]])
def test_copy_goes_on_past_bad_files_and_names_them(attempt, here, mixed, options):
    status, printed = attempt("copy", here, "there", *options)
    assert (status, FileStore("there").agents()) == (1, ["a", "z"])
    assert "Copied 2 agents." in printed and "4 could not be copied" in printed
    for name in ("newer", "invalid", "cut", "renamed"):
        assert printed.count(str(mixed.path(name))) == 1


def test_only_the_agents_asked_for_decide_the_status(attempt, here, mixed):
    assert attempt("copy", here, "there", "z")[0] == 0
    status, printed = attempt("copy", here, "there", "cut", "a")
    assert (status, FileStore("there").agents()) == (1, ["a", "z"])
    assert 'not copied: "cut"' in printed


def test_copy_leaves_a_newer_target_alone_and_takes_notes_along(attempt, here):
    Emotions("b").feel({"joy": 0.5}, cause="c")
    FileStore().keep_notes("b", {"1": "one"})
    os.mkdir("there")
    (newer := FileStore("there").path("a")).write_text('{"version": 99, "agent": "a"}')
    for options in ([], ["--replace"]):
        status, printed = attempt("copy", here, "there", *options)
        assert (status, "Copied 1 agent." in printed) == (1, True)
    assert json.loads(newer.read_text())["version"] == 99
    assert FileStore("there").notes("b") == {"1": "one"}


def everything_in(folder):
    return b"".join(each.read_bytes() for each in Path(folder).rglob("*") if each.is_file())


@pytest.mark.parametrize("is_copied_first", [False, True])
def test_an_erasure_is_copied_along_and_never_undone(attempt, run, here, is_copied_first):
    agent = Emotions("a")
    for each in (agent.user("ann"), agent.within(audience="ann"), agent):
        each.feel({"joy": 0.5}, cause="SECRET" if each.audience else "MISTAKE")
    agent.user("bob").reset()
    FileStore().keep_notes(agent.user("ann").key, {"1": "SECRET"})
    run("copy", here, "there")
    there = Emotions("a", store=FileStore("there"))
    there.user("cy").reset()
    shutil.copy(path := there.store.path("a"), f"{path}.corrupt-1")
    agent.forget_person("ann")
    agent.forget("ep-3")
    if is_copied_first:
        run("copy", here, "there", "--replace")
        assert not re.search(b"SECRET|MISTAKE", everything_in("there"))
    status, printed = attempt("copy", "there", here, "--replace")
    assert (status, 'erased them: the user "ann"' in printed) == (0, not is_copied_first)
    assert not re.search(b"SECRET|MISTAKE", everything_in(here))
    assert (agent.users(), len(agent.state().erased_people)) == (["bob", "cy"], 1)

    agent.user("ann").feel({"joy": 0.5}, cause="she is back")
    for _ in range(2):
        run("copy", here, "there", "--replace")
        assert [each.cause for each in there.user("ann").state().episodes] == ["she is back"]


def test_a_copy_erases_no_user_without_replace(run, here):
    Emotions("shop").user("ann").reset()
    run("copy", here, "there")
    Emotions("shop").forget_person("ann")
    assert 'has erased: "ann"; use --replace' in run("copy", here, "there", fails=True)
    assert FileStore("there").users("shop") == ["ann"]


def test_a_copied_erasure_must_reach_an_archive_that_only_the_target_has(attempt, run, here):
    Emotions("a").user("ann").reset()
    run("copy", here, "there")
    url = f"http://127.0.0.1:{free_port()}"
    FileStore("there").update("a", lambda state: attrs.evolve(state, archives=(url,)))
    Emotions("a").forget_person("ann")
    status, printed = attempt("copy", here, "there", "--replace")
    assert (status, f"in the archive at {url}" in printed) == (1, True)


@pytest.mark.postgres
def test_postgresql_by_its_key_value_form(attempt, run, here):
    Emotions("b").feel({"joy": 0.5}, cause="c")
    with Cluster(installed("postgres")) as cluster:
        url = cluster.new_database()
        name = url.rpartition("/")[2]
        pairs = f"host=127.0.0.1 port={cluster.port} dbname={name} user=test password=SECRET"
        assert run("copy", here, pairs) == "Copied 2 agents.\n"
        assert "joy" in run("show", "a", "--store", url)
        assert "the same store" in run("copy", url, pairs, fails=True)
        assert os.listdir() == []

        sql(url, "UPDATE affect_states SET document = '{' WHERE agent = 'a'")
        status, printed = attempt("copy", pairs, "back")
        assert (status, FileStore("back").agents()) == (1, ["b"])
        assert 'not copied: "a"' in printed and "SECRET" not in printed
