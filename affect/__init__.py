"""Persistent computational affect for AI agents.

Frozen records go through pure transitions, and `Emotions` keeps the result between processes.
Affect may colour attention and tone. It never overrides instructions, permissions or evidence.

The public API is the names in `__init__.pyi`, `affect.testing` and `affect.integrations`.
"""

import sys
from importlib import import_module
from types import ModuleType

__version__ = "0.3.0"

# The stub lists each name once, for type checkers and for us: "from MODULE import NAME as NAME".
_STUB = __loader__.get_data(__path__[0] + "/__init__.pyi").decode().splitlines()
_MODULES = {line.split()[3]: line.split()[1] for line in _STUB if line.startswith("from ")}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    """Load a name on first use, so that a hook or a command pays only for the layers it needs."""
    if name not in _MODULES:
        raise AttributeError(f"module 'affect' has no attribute {name!r}")
    if _MODULES[name] == __name__:
        return import_module(f"affect.{name}")
    globals()[name] = getattr(import_module(_MODULES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def _pickled(record: object) -> tuple[object, tuple[str, object]]:
    """Say how to pickle a public record: by its name, and data that later releases read."""
    data = import_module("affect.formats").as_data(record)
    return _unpickled, (type(record).__name__, data)


def _unpickled(name: str, data: object) -> object:
    kind = __getattr__(name) if name in _MODULES else getattr(import_module("affect.events"), name)
    return import_module("affect.formats").from_data(data, kind)


def _moved(former: str, name: str, home: str, new_name: str) -> None:
    module = sys.modules.setdefault(former, ModuleType(former))
    moves = vars(module).setdefault("_moves", {})
    moves[name] = home, new_name

    def find(wanted: str) -> object:
        if wanted not in moves:
            raise AttributeError(wanted)
        return getattr(import_module(moves[wanted][0]), moves[wanted][1])

    module.__getattr__ = find


# A stored pickle names each class as it was called then.
_moved("affect.trajectory", "Trajectory", "affect", "Trajectory")
_moved("affect.core.vocabulary", "Prototype", "affect", "Prototype")
_moved("affect.core.ties", "Tie", "affect.core.bonds", "StoredBond")
_moved("affect.analysis.scan", "Scan", "affect", "Scan")
_moved("affect.analysis.scan", "ScannedLog", "affect", "ScannedLog")
_moved("affect.analysis.scan", "Stretch", "affect", "Stretch")
_moved("affect.analysis.stretches", "Stretch", "affect", "Stretch")
