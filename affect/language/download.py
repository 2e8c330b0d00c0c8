"""The local reader's base model: finding its files on this machine, and fetching them."""

import hashlib
import os
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from affect._util import needs
from affect.errors import AffectError

MEGABYTES = 480
MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
_SHA256 = {
    "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
    "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
}

ALTERNATIVE = "Or let a model of your own read, with affect.model_reader."

_HUB_TIMEOUT = 10.0  # seconds
_RETRY_AFTER = 3600.0  # seconds


def is_fetched(folder: Path | None = None) -> bool:
    """Return whether the model is in `folder`, or else in the hub's cache. Uses no network."""
    return all(((folder or _cached()) / name).is_file() for name in _SHA256)


def fetch(folder: Path | None = None) -> Path:
    """Download the files that are missing or damaged, and return their folder.

    They go into `folder`, or else into the hub's cache. A terminal shows the progress.
    """
    with needs("hear"):
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    target = folder or _cached()
    try:
        target.mkdir(parents=True, exist_ok=True)
        for name, digest in _SHA256.items():
            if _sha256(path := target / name) == digest:
                continue
            # Ask once first: the download itself would retry an unreachable hub for minutes.
            get_hf_file_metadata(hf_hub_url(MODEL, name, revision=_REVISION), timeout=_HUB_TIMEOUT)
            hf_hub_download(
                MODEL, name, revision=_REVISION, local_dir=folder, force_download=path.exists()
            )
            if _sha256(path) != digest:
                path.resolve().unlink()  # the cache links to its files
                raise ValueError(f"{name} arrived damaged")
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise AffectError(f"cannot fetch {MODEL}: {error}. {advice(folder)}") from error
    return target


def fetch_on_first_use() -> Path:
    """Return the model's folder in the hub's cache. After a failure, leave the hub for an hour."""
    if is_fetched():
        return _cached()
    from huggingface_hub import constants

    # A file remembers the failure, since a program may start a process for each message.
    failed = _cached() / f".failed-{quote(constants.ENDPOINT, safe='')}"
    if failed.exists() and abs(time.time() - failed.stat().st_mtime) < _RETRY_AFTER:
        raise AffectError(f"the last try to fetch {MODEL} failed. {advice()}")
    try:
        return fetch()
    except AffectError:
        if not constants.HF_HUB_OFFLINE:
            with suppress(OSError):
                failed.touch()
        raise


def advice(folder: Path | None = None) -> str:
    """Say how to get the model. Under a plugin, `affect` may not be on the user's PATH."""
    options = ["--folder", os.fspath(folder)] if folder else []
    command = shlex.join([sys.executable, "-m", "affect", "fetch", *options])
    return (
        f"To fetch the model ({MEGABYTES} MB), run `{command}` where the hub can be reached. "
        + ALTERNATIVE
    )


def _cached() -> Path:
    """Return the folder in the hub's documented layout. Its own look-up is slow to import."""
    with needs("hear"):
        from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE, f"models--{MODEL.replace('/', '--')}", "snapshots", _REVISION)


def _sha256(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
