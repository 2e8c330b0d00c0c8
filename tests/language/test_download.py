"""Fetching the local reader's model, with the real client, from a hub on a loopback port."""

import hashlib
import os
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import affect
from affect.integrations._shared.late_reader import LateReader
from affect.language import download
from tests.support import python

FILES = {"tokenizer.json": b"{}", "model.safetensors": b"weights " * 1000}

# The command, for a model that is small enough to serve here.
FETCH = f"""
import sys
from affect.cli import main
from affect.language import download
download._SHA256 = { {name: hashlib.sha256(data).hexdigest() for name, data in FILES.items()} }
sys.exit(main(["fetch", *sys.argv[1:]]))
"""


@pytest.fixture
def hub(tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append(self.path)
            data = server.files.get(self.path.rpartition("/")[2], b"")
            self.send_response(200 if data else 404)
            self.send_header("X-Repo-Commit", download._REVISION)
            self.send_header("ETag", hashlib.sha256(data).hexdigest())
            self.send_header("Content-Length", len(data))
            self.end_headers()
            return data

        def do_GET(self):
            data = self.do_HEAD()
            if data:
                server.flowing.wait(30)
                self.wfile.write(data)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.flowing = dict(FILES), [], threading.Event()
        server.flowing.set()
        server.env = environment(server.server_port, tmp_path)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.flowing.set()
        server.shutdown()


def environment(port, tmp_path):
    return {
        "HF_ENDPOINT": f"http://127.0.0.1:{port}",
        "HF_HOME": str(tmp_path / "hf"),
        "HF_HUB_CACHE": str(tmp_path / "hf" / "hub"),
        "HF_HUB_OFFLINE": "0",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


@pytest.mark.parametrize("to_folder", [False, True])
def test_fetch_downloads_once_and_repairs_a_damaged_file(hub, tmp_path, to_folder):
    arguments = ["--folder", tmp_path / "my model"] if to_folder else []
    done = python("-c", FETCH, *arguments, env=hub.env)
    assert done.stderr == ""  # progress is for a terminal
    (path,) = tmp_path.rglob("model.safetensors")
    assert done.stdout.endswith(f"{path.parent}\n")
    assert download.is_fetched(path.parent)
    hub.requests.clear()
    python("-c", FETCH, *arguments, env=hub.env)
    assert hub.requests == []
    path.write_bytes(b"damaged")
    python("-c", FETCH, *arguments, env=hub.env)
    assert path.read_bytes() == FILES["model.safetensors"]


def test_a_file_that_arrives_damaged_is_not_kept(hub, tmp_path):
    hub.files["model.safetensors"] = b"something else"
    done = python("-c", FETCH, env=hub.env, check=False)
    assert (done.returncode, "arrived damaged" in done.stderr) == (1, True)
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and b"something" in p.read_bytes()]


@pytest.mark.skipif(os.name == "nt", reason="needs a terminal and signals")
def test_a_terminal_shows_progress_and_a_stopped_fetch_leaves_no_partial_file(hub, tmp_path):
    import termios

    hub.flowing.clear()
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command, env = [sys.executable, "-c", FETCH], os.environ | hub.env
    with open(screen, "rb", 0) as shown, subprocess.Popen(command, env=env, stderr=terminal) as run:
        os.close(terminal)
        while b"0%" not in shown.read(1000):
            pass
        assert list(tmp_path.rglob("*.incomplete"))
        run.terminate()
        assert run.wait(30) == 130
    assert not list(tmp_path.rglob("*.incomplete"))


def test_a_hub_that_never_answers_is_waited_for_once(tmp_path):
    program = """
import affect
from affect.language import download
download._HUB_TIMEOUT = 0.2
for _ in range(2):
    try:
        affect.Emotions("a", store=affect.stores.MemoryStore()).hear("Thanks!")
    except affect.AffectError as error:
        print(error)
"""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = environment(silent.getsockname()[1], tmp_path)
        lines = [x for _ in range(2) for x in python("-c", program, env=env).stdout.splitlines()]
        assert ["the last try" in line for line in lines] == [False, True, True, True]
        assert all("-m affect fetch" in line for line in lines)
        (mark,) = tmp_path.rglob(".failed-*")
        os.utime(mark, (time.time() - 3601,) * 2)
        assert python("-c", program, env=env).stdout.startswith("cannot fetch")


def test_a_late_reader_never_asks_the_hub(hub, tmp_path):
    program = "from affect.integrations._shared.late_reader import LateReader; LateReader(60).get()"
    done = python("-c", program, env=hub.env, check=False)
    assert "hearing is not ready yet" in done.stderr
    assert "-m affect fetch" in done.stderr
    assert hub.requests == []
    assert not (tmp_path / "hf").exists()


def test_a_late_reader_hears_once_the_model_has_been_fetched(monkeypatch, tmp_path):
    reader, late = affect.local_reader(), LateReader(60)
    with monkeypatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
        with pytest.raises(affect.AffectError, match="not ready yet"):
            late.get()
    assert late.get() is reader
