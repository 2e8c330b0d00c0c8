"""The public surface, read from the code.

python -m tests.surface  # rewrites docs/api.md
"""

import importlib.util
import inspect
import pkgutil
import re
from pathlib import Path

import affect
import affect.integrations

PAGE = Path(__file__).parent.parent / "docs" / "api.md"

INTRODUCTION = """\
# API reference

Every public name, with its docstring. A program that uses them keeps working in later releases;
any other module is private. Records are frozen, hashable and picklable, and check their fields:
vary one with `attrs.evolve`. Bad input is an `InvalidInput`, and nothing is clamped, cut or dropped
instead. A file that cannot be opened raises `OSError`, as usual.

This page is written by `python -m tests.surface`.
"""

# The names of `affect` itself, in the order in which a reader needs them.
GROUPS = {
    "Emotions": "Emotions Change import_letta",
    "Transitions": "feel observe intervene expect reappraise resolve regulate reset forget "
    "introduce witness forget_person decay switch_context switch_session switch_audience step Step",
    "Reading": "inspect Reading prompt_block report status_line expression bond bonds Bond explain "
    "Explanation Reason canonical appraise",
    "The tool": "tool_schema call ToolResult",
    "Records": "State Temperament read_character Dimensions HalfLives Prototype Mood Affect "
    "Feeling Episode Appraisal to_dict from_dict",
    "Logs and trajectories": "",  # and whatever has no other place
    "Errors": "AffectError InvalidInput StoreError CorruptState ForeignState StoreBusy",
}


def modules():
    """Each public module's name, and its public names with their values."""
    hosts = [m.name for m in pkgutil.iter_modules(affect.integrations.__path__) if m.name[0] != "_"]
    names = ["", ".events", ".stores", ".testing", ".testing.strategies", ".testing.contract"]
    for name in [*names, ".integrations", *(f".integrations.{host}" for host in hosts)]:
        if importlib.util.find_spec(f"affect{name}"):
            module = importlib.import_module(f"affect{name}")
            public = [*getattr(module, "__all__", ()), *["PostgresStore"] * (name == ".stores")]
            values = {each: getattr(module, each) for each in public}
            if values := {k: v for k, v in values.items() if not inspect.ismodule(v)}:
                yield module.__name__, values


def members(value):
    """A class's own public methods and properties; not those that a framework calls."""
    if not isinstance(value, type):
        return {}
    inherited = {name for base in value.__mro__[1:] for name in vars(base)}
    return {
        name: getattr(value, name)
        for name, member in vars(value).items()
        if not name.startswith(("_", "test_"))
        and name not in inherited
        and (inspect.isfunction(member) or isinstance(member, property | classmethod))
    }


def signature(value):
    if isinstance(value, property) or (isinstance(value, type) and issubclass(value, Exception)):
        return ""
    if getattr(value, "_is_protocol", False):
        return ""
    parts = []
    for each in inspect.signature(value).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(part[0] == "*" for part in parts):
            parts.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        is_simple = isinstance(each.default, str | int | float | None) or each.default == ()
        default = repr(each.default) if is_simple else "..."
        parts.append(stars + each.name + ("" if each.default is each.empty else f"={default}"))
    return f"({', '.join(part for part in parts if part != 'self')})"


def prose(value):
    """A docstring as Markdown paragraphs."""
    for paragraph in inspect.cleandoc(value.__doc__).split("\n\n"):
        if paragraph.startswith(("Args:", "Attributes:")):
            entries = re.split(r"\n    (?=\S)", paragraph)[1:]
            pairs = (" ".join(entry.split()).split(": ", 1) for entry in entries)
            yield "\n".join(f"- `{name}`: {text}" for name, text in pairs)
        elif paragraph.startswith("    "):
            yield paragraph
        else:
            yield " ".join(paragraph.split())


def entry(name, value):
    head, (first, *rest) = f"**`{name}`**", prose(value)
    if arguments := signature(value):
        head += f"`{arguments}`"
    yield f"{head}  \n{first}".replace("**`(", "** `(")
    yield from rest
    if found := members(value):
        rows = (
            f"| `{key}{signature(member)}` | {' '.join(prose(member))} |"
            for key, member in found.items()
        )
        yield "\n".join(["| member | |", "|---|---|", *(row.replace("\n", " ") for row in rows)])


def page():
    parts = [INTRODUCTION.strip()]
    (_, top), *others = modules()
    rest = [name for name in top if name not in " ".join(GROUPS.values()).split()]
    sections = [
        (title, {name: top[name] for name in names.split() or rest})
        for title, names in GROUPS.items()
    ]
    for title, values in [*sections, *others]:
        parts.append(f"## {title}")
        parts += [part for name, value in values.items() for part in entry(name, value)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
