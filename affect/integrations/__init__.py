"""Affect inside other programs. Each module stands alone, and most need an extra.

The names here are what those modules use beside `affect` itself, and so all that an adapter of
your own needs.
"""

from affect._util import read_json
from affect.runtime.advice import advice, goal_event, stop_notice
from affect.runtime.host import Host
from affect.runtime.options import Options, OptionsDict
from affect.views.report import recollection

__all__ = [
    "Host",
    "Options",
    "OptionsDict",
    "advice",
    "goal_event",
    "read_json",
    "recollection",
    "stop_notice",
]
