"""The core and the views reach no clock, file, environment or random source, by any route."""

import ast
import json

import pytest
from hypothesis import given, settings

import affect
from affect.testing.strategies import events
from tests.support import ROOT, python

PACKAGE = ROOT / "affect"
PURE = sorted([*PACKAGE.glob("core/**/*.py"), *PACKAGE.glob("views/*.py")])
PURE += [PACKAGE / "_util/__init__.py", PACKAGE / "_util/checks.py", PACKAGE / "_util/editors.py"]

MODULES = {"attrs", "collections", "contextlib", "datetime", "functools", "hashlib", "html"}
MODULES |= {"itertools", "json", "math", "numbers", "operator", "re", "reprlib", "typing"}
MODULES |= {"bisect", "types", "unicodedata"}
INNER = ("affect.core", "affect.views", "affect.errors", "affect._util")
BUILT_INS = {"open", "input", "print", "eval", "exec", "__import__", "__builtins__", "id"}
ATTRIBUTES = {"now", "today", "utcnow", "fromtimestamp", "timestamp", "environ", "sys", "os"}


def impurities(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=names):
                yield from (
                    n.name for n in names if n.name.split(".")[0] not in {*MODULES, "affect"}
                )
            case ast.ImportFrom(module=module) if module.split(".")[0] not in MODULES:
                if not module.startswith(INNER):
                    yield module
            case ast.Name(id=name, ctx=ast.Load()) if name in BUILT_INS:
                yield name
            case ast.Attribute(attr=name) if name in ATTRIBUTES:
                yield name
            case ast.Call(func=ast.Attribute(attr="astimezone"), args=[]):
                yield "the local zone"


def test_the_source_names_nothing_that_reaches_the_world():
    found = [(path.name, name) for path in PURE for name in impurities(path.read_text())]
    # A warning changes no result, and the code that is executed is the module's own template.
    assert found == [("__init__.py", "logging"), ("editors.py", "exec")]


WATCHED = """if True:
    import json, os, sys
    import affect
    from affect.core.transitions import feel

    logs = json.load(sys.stdin)
    exec(sys.argv[1])
    views = (affect.prompt_block, affect.report, affect.explain, affect.expression, affect.bonds)

    def work():
        for log in logs:
            state = affect.State(temperament=affect.Temperament.preset("warm", lifelike=True))
            for line in log:
                try:
                    state = affect.step(state, line).after
                except affect.InvalidInput:  # the log was made for another temperament
                    pass
            for view in (*views, repr, affect.State._repr_svg_):
                str(view(state))

    def watch(frame, event, function):
        if event == "call" and frame.f_globals.get("__name__") in ("os", "random", "platform"):
            seen.add(frame.f_globals["__name__"])
        elif event == "c_call":
            owner = function.__module__ or type(function.__self__).__module__
            if owner in ("time", "posix", "io", "_io", "_random", "_socket"):
                seen.add(owner)
            elif function.__name__ in ("now", "today", "utcnow"):
                seen.add("datetime")

    work()  # so that all has been imported
    seen = set()
    sys.setprofile(watch)
    work()
    sys.setprofile(None)
    print(*seen)
"""


@pytest.fixture(scope="module")
def logs():
    found = []

    @given(events(max_size=25, people=True))
    @settings(max_examples=25)
    def collect(log):
        found.append([affect.to_dict(event) for event in log])

    collect()
    return json.dumps(found)


def test_at_work_it_calls_nothing_that_reaches_the_world(logs):
    assert python("-c", WATCHED, "", input=logs).stdout.split() == []


@pytest.mark.parametrize(
    ("route", "owner"),
    [
        ("getattr(feel.checks.datetime, 'no' + 'w')()", "datetime"),
        ("__import__('time').monotonic()", "time"),
        ("sys.modules['os'].getenv('HOME')", "os"),
        ("open(os.devnull).close()", "io"),
    ],
)
def test_the_watch_would_see_it(logs, route, owner):
    spoil = f"real = feel.given_levels; feel.given_levels = lambda *a: ({route}, real(*a))[1]"
    assert owner in python("-c", WATCHED, spoil, input=logs).stdout
