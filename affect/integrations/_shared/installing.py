"""Install a plugin that runs on this Python, which need not be on its host's PATH."""

import hashlib
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from affect import AffectError
from affect.stores.file.atomic import replacing


def write_files(parent: Path, files: Mapping[str, str]) -> Path:
    """Write a plugin into this Python environment's own directory under `parent`, and return it."""
    directory = parent / hashlib.sha256(os.fsencode(sys.prefix)).hexdigest()[:12]
    try:
        for name, text in files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            with replacing(directory / name) as file:  # the host may be reading it right now
                file.write(os.fsencode(text))
    except OSError as error:
        raise AffectError(f"cannot write the plugin to {directory}: {error}") from error
    return directory


def run_commands(*commands: list[str]) -> None:
    """Run the host's own commands, which print their answers. Stop at the first that fails."""
    try:
        for command in commands:
            subprocess.run(command, stdin=subprocess.DEVNULL, check=True)
    except OSError as error:
        script = " && ".join(map(shlex.join, commands))
        raise AffectError(
            f"cannot run {commands[0][0]} ({error.strerror}); where you can, run: {script}"
        ) from error
    except subprocess.CalledProcessError as error:
        raise AffectError(
            f"`{shlex.join(error.cmd)}` failed with exit code {error.returncode}"
        ) from error
