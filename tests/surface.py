"""The public surface, read from the code.

python -m tests.surface  # rewrites docs/api.md
"""

import importlib.util
import inspect
import pkgutil
import re
from pathlib import Path
from typing import get_args

import affect
import affect.integrations
from affect.runtime.observation import Observation

PAGE = Path(__file__).parent.parent / "docs" / "api.md"

INTRODUCTION = """\
# API reference

Most programs need only these twelve names:

| name | is for |
|---|---|
| [`Emotions`](#a-lasting-agent) | An agent whose state is saved after each change |
| [`State`, `Temperament`](#state-and-temperament) | The frozen state, and its character |
| [`feel`, `decay`, `regulate`, `resolve`, `observe`](#the-main-transitions) | Changing a state |
| [`inspect`, `prompt_block`](#reading-a-state) | Reading it, in your code and in a prompt |
| [`replay`, `scan`](#logs-and-trajectories) | Playing events back, and finding loops in logs |

Every public name follows; any other module is private. Records are frozen, hashable and picklable,
and check their fields: vary one with `attrs.evolve`. Bad input is an `InvalidInput`, and is never
clamped, cut or dropped. A file that cannot be opened raises `OSError`, as usual.

This page is written by `python -m tests.surface`.
"""

# The names of `affect` itself, in the order in which a reader needs them.
GROUPS = {
    "A lasting agent": "Emotions Observation",
    "State and temperament": "State Temperament read_character switch_temperament",
    "The main transitions": "feel decay regulate resolve observe",
    "Reading a state": "inspect prompt_block Reading status_line report explain expression",
    "More transitions": "reappraise expect reset forget restore follow_clock switch_context "
    "step Step",
    "Being stuck": "Loop Stage switch_session intervene mark_stuck mark_stopped end_session "
    "judge_prompt judge_reply",
    "People": "bond bonds Bond introduce forgive witness switch_audience export_person "
    "forget_person",
    "Hearing": "react Act local_reader model_reader",
    "The tool": "tool_schema call ToolResult",
    "Logs and trajectories": "",  # and whatever has no other place
    "Words": "canonical appraise Prototype",
    "More records": "Episode Feeling Appraisal Dimensions HalfLives Mood Affect Explanation Reason "
    "Change to_dict from_dict import_letta",
    "Errors": "AffectError InvalidInput StoreError CorruptState ForeignState StoreBusy "
    "ArchiveError Stuck",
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
    if isinstance(value, property) or (
        isinstance(value, type) and issubclass(value, Exception | dict)
    ):
        return ""
    if getattr(value, "_is_protocol", False) or value is Observation:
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
    if choices := get_args(value):
        yield f"**`{name}`**  \nThe type of {' and '.join(f'`{each!r}`' for each in choices)}."
        return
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
    top["Observation"] = Observation  # which `observing` returns, and nobody imports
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
