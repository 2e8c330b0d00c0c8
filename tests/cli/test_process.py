"""The command line as a process: its streams, and what it loads."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from importlib import import_module

import pytest

from affect import Emotions
from affect.cli import _MODULES
from affect.stores import FileStore
from tests.support import ROOT, blocks, python

DEMO = ROOT / "affect" / "cli" / "demo.jsonl"
# One for each way of reading or printing. `mcp` has these tests beside its others.
COMMANDS = [
    "--help",
    "replay -",
    "scan log.jsonl",
    "feel a joy=1 --cause c",
    "copy default-store b",
]


@pytest.fixture
def shell(tmp_path):
    Emotions("a").feel({"joy": 0.5}, cause="c")
    shutil.copy(DEMO, tmp_path / "log.jsonl")
    env = {"HOME": str(tmp_path), "OMP_EMOTIONS_DIR": os.environ["OMP_EMOTIONS_DIR"]}

    def shell(command, **streams):
        line = ["/bin/sh", "-c", f'exec "$0" -m affect {command}', sys.executable]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.run(line, cwd=tmp_path, env=env, text=True, timeout=120, **streams)

    return shell


@pytest.mark.parametrize("command", COMMANDS)
def test_closed_input_and_output(shell, command):
    done = shell(f"{command} <&- >&-")
    if command == "replay -":  # as with any empty log
        assert (done.returncode, done.stderr) == (
            (empty := shell("replay - </dev/null")).returncode,
            empty.stderr,
        )
    else:
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("command", [*COMMANDS, "list --watch"])
def test_a_reader_that_has_gone(shell, command):
    reader, writer = os.pipe()
    os.close(reader)
    done = shell(command, stdout=writer, input=DEMO.read_text())
    os.close(writer)
    assert (done.returncode, done.stderr) == (command != "--help", "")


def test_with_every_stream_closed_the_work_is_done_and_no_error_goes_astray(shell):
    assert shell("feel a awe=1 --cause new <&- >&- 2>&-").returncode == 0
    assert FileStore().load("a").episodes[-1].cause == "new"
    done = shell("show nobody 2>&-")
    assert (done.returncode, done.stdout) == (1, "")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_one_line(shell):
    done = shell("show a >/dev/full")
    assert (done.returncode, done.stderr) == (1, "affect: [Errno 28] No space left on device\n")


@pytest.mark.parametrize("command", ["show a", "list"])
def test_a_look_loads_no_plotting_scanning_or_integration(command):
    Emotions("a").feel({"joy": 0.5}, cause="c")
    code = f"import sys, affect.cli; affect.cli.main({command.split()})"
    code += "; print(*(name for name, m in sys.modules.items() if hasattr(m, '__file__')))"
    loaded = python("-c", code).stdout.splitlines()[-1].split()
    heavy = ("affect.analysis", "affect.integrations", "affect.logs", "psycopg", "asyncio")
    assert "affect.stores.file" in loaded
    assert [name for name in loaded if name.startswith(heavy)] == []


@pytest.mark.parametrize("module", _MODULES)
def test_each_command_is_in_the_table_of_modules_and_in_the_manual(module):
    commands = argparse.ArgumentParser().add_subparsers()
    import_module(f"affect.cli.{module}").add_commands(commands)
    assert tuple(commands.choices) == _MODULES[module]
    page = (ROOT / "docs" / "command-line.md").read_text()
    assert [name for name in commands.choices if f"\n| `{name}" not in page] == []


def test_the_commands_at_the_top_of_the_page():
    [script] = blocks("docs/command-line.md", "sh")
    printed = [
        python("-m", *shlex.split(line, comments=True)).stdout for line in script.splitlines()
    ]
    assert ["paid early" in each for each in printed] == [False, True, False, True, False]
    assert printed[2::2] == ["No agent is stuck.\n", 'Forgot "ann".\n']
