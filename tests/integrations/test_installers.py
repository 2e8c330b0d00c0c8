"""Both installers offer the reader's model. The hosts are stand-ins, and the hub refuses."""

import os
import pty
import subprocess
import sys

import pytest

from tests.integrations.omp.harness import write_script
from tests.support import PATIENCE, free_port

SAVED = {
    "omp": (".omp/agent/.env", '\ufeffA=1\r\nexport OMP_EMOTIONS_HEAR="On"\r\n'),
    "claude": (".claude/settings.json", '{"env": {"OMP_EMOTIONS_HEAR": "true"}}'),
}


def install(host, home, typed=None, **settings):
    """Return the exit status and all that was printed. With `typed`, the input is a terminal."""
    write_script(home / "bin" / host, "true")
    env = {"HOME": str(home), "PATH": str(home / "bin")}
    env["HF_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, (typed or "").encode())
        done = subprocess.run(
            [sys.executable, "-m", "affect", host, "install"],
            env=env | settings,
            stdin=terminal if typed else subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
    finally:
        os.close(keyboard)
        os.close(terminal)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("host", SAVED)
def test_the_offer_follows_the_hosts_own_settings(host, tmp_path):
    name, text = SAVED[host]
    (file := tmp_path / name).parent.mkdir(parents=True)
    file.write_text(text.replace("export", "#").replace("true", "off"))
    status, printed = install(host, tmp_path, "y\n")
    assert status == 0 and "Hearing" not in printed

    file.write_text(text)
    status, printed = install(host, tmp_path, "\n")
    assert status == 1 and "Fetch it now?" in printed and "cannot fetch" in printed


@pytest.mark.parametrize("typed", [None, "no\n", "\x04"], ids=["no terminal", "no", "Ctrl-D"])
def test_without_a_yes_it_names_the_command(typed, tmp_path):
    status, printed = install("omp", tmp_path, typed, OMP_EMOTIONS_HEAR="on")
    assert status == 0 and "affect fetch" in printed and "cannot fetch" not in printed
    assert ("Fetch it now?" in printed) == bool(typed)


def test_a_model_that_is_there_is_not_offered(tmp_path, reader_env):
    assert install("omp", tmp_path, "y\n", OMP_EMOTIONS_HEAR="on", **reader_env) == (0, "")
