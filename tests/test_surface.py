"""The public names: pinned, documented, and cheap to import."""

import ast
import re

import pytest

import affect
from tests import surface
from tests.support import ROOT, python


def released(version):
    return (ROOT / "tests" / "fixtures" / f"surface-{version}.txt").read_text().splitlines()


def parsed(lines):
    """For each name: its positional arguments, all its arguments, and those that are required."""
    found = {}
    for line in lines:
        name, _, arguments = line.removesuffix(")").partition("(")
        positional = re.findall(r"\w+", arguments.split("*")[0])
        required = {part for part in arguments.split(", ") if part.isidentifier()}
        found[name] = (positional, set(re.findall(r"\w+", arguments)), required)
    return found


def test_no_name_is_added_or_changed_by_accident():
    assert list(surface.pinned()) == released(4)


def test_every_call_that_format_3s_release_took_is_still_taken():
    present = parsed(surface.pinned())
    for name, (positional, arguments, required) in parsed(released(3)).items():
        now = present[name]
        assert now[0][: len(positional)] == positional, name
        assert now[1] >= arguments, name
        assert now[2] <= required, name


def test_the_reference_is_what_the_code_says():
    """This also fails for a public name without a docstring."""
    assert surface.PAGE.read_text(encoding="utf-8") == surface.page(), "run python -m tests.surface"


def test_type_checkers_see_the_names_that_load_on_first_use():
    tree = ast.parse((ROOT / "affect" / "__init__.py").read_text())
    typed = {
        name.name: node.module
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("affect")
        for name in node.names
    }
    homes = {
        name: f"affect.{home}" for home, names in affect._HOMES.items() for name in names.split()
    }
    assert typed == homes | {"events": "affect", "stores": "affect"}
    assert sorted(typed) == sorted(affect.__all__) == dir(affect)
    with pytest.raises(AttributeError, match="no attribute 'fell'"):
        affect.fell  # noqa: B018


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import affect", "attrs affect.core"),
        ("from affect import feel", "affect.views affect.formats affect.core.translations json"),
        ("from affect import Emotions", "affect.analysis tomllib"),
        ("from affect import *", ""),
    ],
)
def test_importing_loads_nothing_heavy(statement, unwanted):
    loaded = python("-c", f"import sys; {statement}; print(*sys.modules)").stdout.split()
    heavy = {"portalocker", "asyncio", "socket", "pandas", "matplotlib", *unwanted.split()}
    assert not heavy & set(loaded)
