"""Persistent computational affect for AI agents.

Frozen records go through pure transitions, and `Emotions` keeps the result between processes.
Affect may colour attention and tone. It never overrides instructions, permissions or evidence.

The public API is the names below, `affect.testing` and `affect.integrations`.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from affect import events, stores
    from affect.analysis.population import Population
    from affect.analysis.scan import Scan, ScannedLog, Stretch, scan
    from affect.analysis.trajectory import Trajectory, replay
    from affect.core.appraisal import appraise
    from affect.core.audiences import switch_audience
    from affect.core.bonds import Bond, bond, bonds, introduce
    from affect.core.circles import intervene, switch_session
    from affect.core.decay import decay
    from affect.core.errors import (
        AffectError,
        CorruptState,
        ForeignState,
        InvalidInput,
        StoreBusy,
        StoreError,
    )
    from affect.core.events import Step
    from affect.core.expression import expression
    from affect.core.goals import expect
    from affect.core.outcomes import observe
    from affect.core.people import forget_person, witness
    from affect.core.reading import Reading, inspect
    from affect.core.records import Affect, Appraisal, Dimensions, Episode, Feeling, Mood
    from affect.core.regulation import regulate, reset
    from affect.core.state import State
    from affect.core.temperament import HalfLives, Temperament
    from affect.core.transitions import feel, forget, reappraise, resolve, switch_context
    from affect.core.vocabulary import Prototype, canonical
    from affect.formats.character import read_character
    from affect.formats.codec import from_dict
    from affect.formats.lines import step, to_dict
    from affect.formats.logs import read_log
    from affect.formats.tool import ToolResult, call, tool_schema
    from affect.runtime.change import Change
    from affect.runtime.emotions import Emotions
    from affect.runtime.letta import import_letta
    from affect.views.explanation import Explanation, Reason, explain
    from affect.views.prompt import prompt_block
    from affect.views.report import report, status_line

__all__ = [
    "Affect",
    "AffectError",
    "Appraisal",
    "Bond",
    "Change",
    "CorruptState",
    "Dimensions",
    "Emotions",
    "Episode",
    "Explanation",
    "Feeling",
    "ForeignState",
    "HalfLives",
    "InvalidInput",
    "Mood",
    "Population",
    "Prototype",
    "Reading",
    "Reason",
    "Scan",
    "ScannedLog",
    "State",
    "Step",
    "StoreBusy",
    "StoreError",
    "Stretch",
    "Temperament",
    "ToolResult",
    "Trajectory",
    "appraise",
    "bond",
    "bonds",
    "call",
    "canonical",
    "decay",
    "events",
    "expect",
    "explain",
    "expression",
    "feel",
    "forget",
    "forget_person",
    "from_dict",
    "import_letta",
    "inspect",
    "intervene",
    "introduce",
    "observe",
    "prompt_block",
    "read_character",
    "read_log",
    "reappraise",
    "regulate",
    "replay",
    "report",
    "reset",
    "resolve",
    "scan",
    "status_line",
    "step",
    "stores",
    "switch_audience",
    "switch_context",
    "switch_session",
    "to_dict",
    "tool_schema",
    "witness",
]

# Each name loads on first use, so a hook or a command pays only for the layers that it needs.
_HOMES = {
    "core.appraisal": "appraise",
    "core.audiences": "switch_audience",
    "core.bonds": "Bond bond bonds introduce",
    "core.circles": "intervene switch_session",
    "core.decay": "decay",
    "core.errors": "AffectError CorruptState ForeignState InvalidInput StoreBusy StoreError",
    "core.events": "Step",
    "core.expression": "expression",
    "core.goals": "expect",
    "core.outcomes": "observe",
    "core.people": "forget_person witness",
    "core.reading": "Reading inspect",
    "core.records": "Affect Appraisal Dimensions Episode Feeling Mood",
    "core.regulation": "regulate reset",
    "core.state": "State",
    "core.temperament": "HalfLives Temperament",
    "core.transitions": "feel forget reappraise resolve switch_context",
    "core.vocabulary": "Prototype canonical",
    "views.explanation": "Explanation Reason explain",
    "views.prompt": "prompt_block",
    "views.report": "report status_line",
    "formats.character": "read_character",
    "formats.codec": "from_dict",
    "formats.lines": "step to_dict",
    "formats.logs": "read_log",
    "formats.tool": "ToolResult call tool_schema",
    "runtime.change": "Change",
    "runtime.emotions": "Emotions",
    "runtime.letta": "import_letta",
    "analysis.population": "Population",
    "analysis.scan": "Scan ScannedLog Stretch scan",
    "analysis.trajectory": "Trajectory replay",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name in ("events", "stores"):
            return import_module(f"affect.{name}")
        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f"affect.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'affect' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


# Pickles name a class's module. These have moved, and all their classes are found here.
for _former in ("core.explanation", "emotions", "tool", "trajectory"):
    sys.modules[f"affect.{_former}"] = sys.modules[__name__]
