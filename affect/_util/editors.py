"""Copies of frozen records with some fields changed, made without the records' checks."""

from collections.abc import Callable
from typing import Any, TypeVar

import attrs

R = TypeVar("R", bound=attrs.AttrsInstance)


def editor(cls: type[R], *changed: str, keeps: bool = True) -> Callable[..., R]:
    """Compile `edit(record, field=value, ...)` for one class, as attrs compiles `__init__`.

    `edit` fills in a mutable subclass by plain assignment, then gives it the frozen class. If
    fields are named as `changed`, it takes just those, in order, which is twice as fast. Without
    `keeps`, it sets only those, and copies nothing.
    """
    names = [*attrs.fields_dict(cls)] if keeps else changed
    thawed = {name: getattr(object, name) for name in ("__init__", "__setattr__", "__delattr__")}
    scope: dict[str, Any] = {
        "cls": cls,
        "Thawed": type("Thawed", (cls,), thawed | {"__slots__": ()}),
    }
    if changed:
        parameters, values = changed, [n if n in changed else f"old.{n}" for n in names]
    else:
        parameters = tuple(f"{name}=..." for name in names)
        values = [f"old.{name} if {name} is ... else {name}" for name in names]
    lines = [
        f"def edit(old, {', '.join(parameters)}):",
        "    new = Thawed()",
        *(f"    new.{name} = {value}" for name, value in zip(names, values, strict=True)),
        "    new.__class__ = cls",
        "    return new",
    ]
    exec(compile("\n".join(lines), f"<editor of {cls.__name__}>", "exec"), scope)
    edit: Callable[..., R] = scope["edit"]
    return edit
