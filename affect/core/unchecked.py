"""Copies of records with some fields changed, made without the records' checks.

Transitions use these in place of `attrs.evolve`, which would take several times as long as the
model's arithmetic. They check their input first, and law 16 checks what they build.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import attrs

from affect.core.records import Affect, Dimensions, Episode, Feeling, Mood, bounded
from affect.core.sessions import Session
from affect.core.state import State
from affect.core.ties import Tie

R = TypeVar("R", bound=attrs.AttrsInstance)


def editor(cls: type[R]) -> Callable[..., R]:
    """`edit(record, field=value, ...)`, compiled for one class as attrs compiles `__init__`.

    It fills in a thawed subclass by plain assignment, and then makes that the frozen class.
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
edit_tie = editor(Tie)
edit_state = editor(State)
_edit_point = editor(Dimensions)


def point(v: float, a: float, g: float, w: float, c: float) -> Dimensions:
    """Dimensions from the model's arithmetic, which rounding alone can carry just past an end."""
    if (
        -1.0 <= v <= 1.0
        and 0.0 <= a <= 1.0
        and -1.0 <= g <= 1.0
        and 0.0 <= w <= 1.0
        and 0.0 <= c <= 1.0
    ):
        return _edit_point(None, v, a, g, w, c)
    return bounded((v, a, g, w, c))
