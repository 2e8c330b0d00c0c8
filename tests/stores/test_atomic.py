"""The writer that the command line and the plugins' setup share with the file store."""

import os
import stat

import pytest

from affect.stores.file.atomic import replacing


def test_a_file_is_replaced_only_at_the_end_and_keeps_its_mode(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "result").write_bytes(b"old")
    path.chmod(0o640)
    with replacing("result") as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o640)
    assert os.listdir() == ["result"]


def test_an_error_leaves_the_old_file_and_no_other(tmp_path):
    (path := tmp_path / "result").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"old", ["result"])
