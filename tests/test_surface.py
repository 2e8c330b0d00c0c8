"""The public names: documented, and cheap to import."""

import pytest

import affect
from tests import surface
from tests.support import python


def test_the_reference_is_what_the_code_says():
    """This also fails for a public name without a docstring."""
    assert surface.PAGE.read_text(encoding="utf-8") == surface.page(), "run python -m tests.surface"


def test_every_public_name_loads_and_no_other():
    assert all(getattr(affect, name) is not None for name in affect.__all__)
    with pytest.raises(AttributeError, match="no attribute 'fell'"):
        affect.fell  # noqa: B018


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import affect", "attrs affect.core"),
        (
            "from affect import feel",
            "affect.views affect.formats json",
        ),
        ("from affect import Emotions", "affect.analysis tomllib"),
        ("from affect import *", ""),
    ],
)
def test_importing_loads_nothing_heavy(statement, unwanted):
    loaded = python("-c", f"import sys; {statement}; print(*sys.modules)").stdout.split()
    heavy = {
        "cattrs",
        "portalocker",
        "asyncio",
        "socket",
        "pandas",
        "matplotlib",
        *unwanted.split(),
    }
    assert not set(heavy) & set(loaded)
