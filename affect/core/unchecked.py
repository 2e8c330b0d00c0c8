"""Copies of records with some fields changed, made without the records' checks.

Transitions use these in place of `attrs.evolve`, which would take several times as long as the
model's arithmetic. They check their input first, and law 16 checks what they build.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import attrs

from affect.core.bonds import StoredBond
from affect.core.records import Affect, Dimensions, Episode, Feeling, Mood, bounded
from affect.core.sessions import Session
from affect.core.state import State

R = TypeVar("R", bound=attrs.AttrsInstance)


def editor(cls: type[R]) -> Callable[..., R]:
    """Compile `edit(record, field=value, ...)` for one class, as attrs compiles `__init__`.

    `edit` fills in a mutable subclass by plain assignment, then gives it the frozen class.
    """
    names = list(attrs.fields_dict(cls))
    thawed = {name: getattr(object, name) for name in ("__init__", "__setattr__", "__delattr__")}
    scope: dict[str, Any] = {
        "cls": cls,
        "Thawed": type("Thawed", (cls,), thawed | {"__slots__": ()}),
    }
    lines = [
        f"def edit(old, {', '.join(f'{name}=...' for name in names)}):",
        "    new = Thawed()",
        *(f"    new.{name} = old.{name} if {name} is ... else {name}" for name in names),
        "    new.__class__ = cls",
        "    return new",
    ]
    exec(compile("\n".join(lines), f"<editor of {cls.__name__}>", "exec"), scope)
    edit: Callable[..., R] = scope["edit"]
    return edit


edit_affect = editor(Affect)
edit_episode = editor(Episode)
edit_feeling = editor(Feeling)
edit_mood = editor(Mood)
edit_session = editor(Session)
edit_bond = editor(StoredBond)
edit_state = editor(State)
_edit_point = editor(Dimensions)


def point(v: float, a: float, g: float, w: float, c: float) -> Dimensions:
    """Build dimensions from the model's arithmetic. Rounding can carry one just out of range."""
    if (
        -1.0 <= v <= 1.0
        and 0.0 <= a <= 1.0
        and -1.0 <= g <= 1.0
        and 0.0 <= w <= 1.0
        and 0.0 <= c <= 1.0
    ):
        return _edit_point(None, v, a, g, w, c)
    return bounded((v, a, g, w, c))
