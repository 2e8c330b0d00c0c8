"""Tie the extension to this Python, which need not be on omp's PATH."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from affect import AffectError

_SOURCE = Path(__file__).parent
_ENTRY = """\
// Written by `affect omp`. It ties the extension to one Python environment.
import {{ extension }} from {source};

export default extension({python});
"""


def write_plugin() -> Path:
    """Write this environment's plugin directory, and return it.

    The directory refers to the installed TypeScript instead of copying it, so that upgrading the
    package upgrades both halves. It is outside the package, which may be read-only.
    """
    entry = _ENTRY.format(
        source=json.dumps(str(_SOURCE / "index.ts")), python=json.dumps(sys.executable)
    )
    environment = hashlib.sha256(os.fsencode(sys.prefix)).hexdigest()[:12]
    directory = Path.home() / ".omp" / "omp-emotions" / environment
    try:
        directory.mkdir(parents=True, exist_ok=True)
        _replace(directory / "package.json", (_SOURCE / "package.json").read_bytes())
        _replace(directory / "index.ts", entry.encode())
    except OSError as error:
        raise AffectError(f"cannot write the plugin to {directory}: {error}") from error
    return directory


def link_plugin(directory: Path) -> None:
    """Have omp load `directory` from now on. omp prints its own answer."""
    command = ["omp", "plugin", "link", str(directory)]
    try:
        subprocess.run(command, stdin=subprocess.DEVNULL, check=True)
    except OSError as error:
        raise AffectError(
            f"cannot run omp ({error.strerror}); where you can, run: {shlex.join(command)}"
        ) from error
    except subprocess.CalledProcessError as error:
        raise AffectError(
            f"`{shlex.join(command)}` failed with exit code {error.returncode}"
        ) from error


def _replace(path: Path, content: bytes) -> None:
    # Another omp may be loading the file at this moment.
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
    os.replace(file.name, path)
