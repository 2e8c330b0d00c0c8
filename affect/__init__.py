"""Persistent computational affect for AI agents.

Frozen records go through pure transitions, and `Emotions` keeps the result between processes.
Affect may colour attention and tone. It never overrides instructions, permissions or evidence.

The public API is the names below, `affect.stores`, `affect.testing` and `affect.integrations`.
"""

from affect import stores
from affect.analysis.trajectory import Trajectory, replay
from affect.core.appraisal import appraise
from affect.core.decay import decay
from affect.core.errors import (
    AffectError,
    CorruptState,
    ForeignState,
    InvalidInput,
    StoreBusy,
    StoreError,
)
from affect.core.goals import expect
from affect.core.outcomes import observe
from affect.core.reading import Reading, inspect
from affect.core.records import Affect, Appraisal, Dimensions, Episode, Feeling, Mood
from affect.core.regulation import regulate, reset
from affect.core.state import State
from affect.core.temperament import HalfLives, Temperament
from affect.core.transitions import feel, forget, reappraise, resolve, switch_context
from affect.core.vocabulary import Prototype, canonical
from affect.formats.codec import from_dict, to_dict
from affect.formats.tool import ToolResult, call, tool_schema
from affect.runtime.emotions import Change, Emotions
from affect.runtime.letta import import_letta
from affect.views.explanation import Explanation, Reason, explain
from affect.views.prompt import prompt_block
from affect.views.report import report, status_line

__all__ = [
    "Affect",
    "AffectError",
    "Appraisal",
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
    "Prototype",
    "Reading",
    "Reason",
    "State",
    "StoreBusy",
    "StoreError",
    "Temperament",
    "ToolResult",
    "Trajectory",
    "appraise",
    "call",
    "canonical",
    "decay",
    "expect",
    "explain",
    "feel",
    "forget",
    "from_dict",
    "import_letta",
    "inspect",
    "observe",
    "prompt_block",
    "reappraise",
    "regulate",
    "replay",
    "report",
    "reset",
    "resolve",
    "status_line",
    "stores",
    "switch_context",
    "to_dict",
    "tool_schema",
]
