"""Copies of records with some fields changed, made without the records' checks.

Transitions use these in place of `attrs.evolve`, which would take several times as long as the
model's arithmetic. They check their input first, and law 16 checks what they build.
"""

from affect._util.editors import editor
from affect.core.bonds import StoredBond
from affect.core.records import DIMENSIONS, Affect, Dimensions, Episode, Feeling, Mood, bounded
from affect.core.sessions import Session
from affect.core.state import State

edit_affect = editor(Affect)
edit_episode = editor(Episode)
edit_feeling = editor(Feeling)
edit_session = editor(Session)
edit_bond = editor(StoredBond)
edit_state = editor(State)
new_affect = editor(Affect, "context", "dimensions", "_columns", keeps=False)
with_dimensions = editor(Mood, "dimensions")
_new_point = editor(Dimensions, *DIMENSIONS)


def point(v: float, a: float, g: float, w: float, c: float) -> Dimensions:
    """Build dimensions from the model's arithmetic. Rounding can carry one just out of range."""
    if (
        -1.0 <= v <= 1.0
        and 0.0 <= a <= 1.0
        and -1.0 <= g <= 1.0
        and 0.0 <= w <= 1.0
        and 0.0 <= c <= 1.0
    ):
        return _new_point(None, v, a, g, w, c)
    return bounded((v, a, g, w, c))
