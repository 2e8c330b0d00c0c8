"""`affect omp` where omp is absent or fails."""

import json
import subprocess
import sys
from pathlib import Path

from tests.integrations.omp.harness import write_script


def affect_omp(action, home):
    command = [Path(sys.executable).with_name("affect"), "omp", action]
    env = {"HOME": str(home), "PATH": str(home / "bin")}
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_path_writes_the_same_plugin_each_time(tmp_path):
    home = tmp_path / 'a "home" $(with) spaces'
    [line] = {affect_omp("path", home).stdout for _ in range(2)}
    directory = Path(line.rstrip("\n"))
    assert sorted(path.name for path in directory.iterdir()) == ["index.ts", "package.json"]
    assert json.loads((directory / "package.json").read_text())["name"] == "omp-emotions"
    assert json.dumps(str(Path(sys.executable).parent))[:-1] in (directory / "index.ts").read_text()


def test_install_without_omp_says_what_to_run(tmp_path):
    done = affect_omp("install", tmp_path)
    assert done.returncode != 0
    assert f"omp plugin link {affect_omp('path', tmp_path).stdout}" in done.stderr
    assert "Traceback" not in done.stderr


def test_install_reports_a_failure_of_omp(tmp_path):
    write_script(tmp_path / "bin/omp", "exit 7")
    done = affect_omp("install", tmp_path)
    assert done.returncode != 0
    assert "exit code 7" in done.stderr


def test_a_home_that_cannot_be_written(tmp_path):
    (tmp_path / ".omp").write_text("a file")
    done = affect_omp("path", tmp_path)
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert "cannot write the plugin" in done.stderr
