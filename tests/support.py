"""What several test modules share."""

import os
import re
import socket
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
NOON = datetime(2026, 1, 5, 12, tzinfo=UTC)
PATIENCE = 60  # seconds; only a failing test waits this long


def outside_data(name):
    """A file of data that is not ours to ship."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is outside data, which a clone does not have")
    return path


def installed(part):
    """Where `.ci/run` put a part's programs. Skips the test if it has not run."""
    variable = f"AFFECT_TEST_{part.upper()}"
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is unset; `.ci/run {part}` installs {part} and sets it")
    return Path(os.environ[variable])


def outcomes(emotions):
    """Each episode as its source, cause, occurrences and whether it is open."""
    return [(e.source, e.cause, e.occurrences, e.is_open) for e in emotions.state().episodes]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, patience=PATIENCE):
    """Wait until `condition()` is true, and return it."""
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never became true"
        time.sleep(0.02)
    return result


def python(*arguments, cwd=None, env=None, check=True, **options):
    """Run this interpreter in a process of its own."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    if check:
        assert done.returncode == 0, done.stdout + done.stderr
    return done


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


def run_page(page, directory, env=None):
    """Run a page's `python` blocks, each as a program, and its `pycon` blocks as one doctest.

    A block that defines tests runs under pytest. Returns what each printed.
    """
    env = {"OMP_EMOTIONS_DIR": str(directory / "emotions")} | (env or {})
    printed = []
    for text in blocks(page, "toml"):
        (directory / "keeper.toml").write_text(text, encoding="utf-8")
    for number, code in enumerate(blocks(page, "python")):
        path = directory / f"example_{number}.py"
        path.write_text(code, encoding="utf-8")
        runner = ["-m", "pytest", "-q"] if re.search(r"^(def test_|class Test)", code, re.M) else []
        printed.append(python(*runner, path, cwd=directory, env=env).stdout)
    if session := "\n".join(blocks(page, "pycon")):
        path = directory / "session.txt"
        path.write_text(session, encoding="utf-8")
        printed.append(
            python("-m", "doctest", "-o", "ELLIPSIS", path, cwd=directory, env=env).stdout
        )
    return printed


def places(data, prefix=()):
    """The path to every value inside JSON data, with the value."""
    items = (
        data.items()
        if isinstance(data, dict)
        else enumerate(data)
        if isinstance(data, list)
        else ()
    )
    for key, value in items:
        yield (*prefix, key), value
        yield from places(value, (*prefix, key))


def assert_whole(new, old):
    """Everything in a document of an older format is in the new one, in the same place."""
    found = dict(places(new))
    for place, value in places(old):
        if isinstance(value, list):
            assert len(found[place]) == len(value), place
        elif not isinstance(value, dict) and place != ("version",):
            assert found[place] == value, place


def with_value(data, place, value):
    """A copy of JSON data with another value in one place, or with none there for `...`."""
    key, *rest = place
    changed = data.copy()
    if rest:
        changed[key] = with_value(data[key], rest, value)
    elif value is ...:
        del changed[key]
    else:
        changed[key] = value
    return changed
