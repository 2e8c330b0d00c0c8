"""The files of the omp plugin, and the command that links them."""

import json
import sys
from pathlib import Path

from affect.integrations._shared.installing import run_commands, write_files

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
    files = {
        "package.json": (_SOURCE / "package.json").read_text(encoding="utf-8"),
        "index.ts": _ENTRY.format(
            source=json.dumps(str(_SOURCE / "index.ts")), python=json.dumps(sys.executable)
        ),
    }
    return write_files(Path.home() / ".omp" / "omp-emotions", files)


def link_plugin(directory: Path) -> None:
    """Have omp load `directory` from now on."""
    run_commands(["omp", "plugin", "link", str(directory)])
