"""`affect.testing`, as a user's project meets it."""

from datetime import timedelta

import pytest
from hypothesis import Phase, find, given, settings

import affect
from affect.testing import assert_close
from affect.testing.strategies import events
from tests.support import python


def pytest_on(tmp_path, code):
    (tmp_path / "test_theirs.py").write_text(code)
    env = {"HOME": str(tmp_path / "home"), "OMP_EMOTIONS_DIR": ""}
    return python("-m", "pytest", "-q", "--tb=line", cwd=tmp_path, env=env, check=False).stdout


def test_the_plugin_loads_nothing_until_asked_and_stays_out_of_home(tmp_path):
    code = """import sys
def test_unused():
    assert "_affect_pytest" in sys.modules and "affect" not in sys.modules
def test_used(emotions, emotions_clock):
    emotions.feel({"joy": 0.8}, cause="c")
    emotions_clock.advance(hours=7)
    assert emotions.inspect().feelings == {"joy": 0.4}
def test_fresh(emotions):
    assert emotions.status_line() == "steady"
"""
    assert "3 passed" in pytest_on(tmp_path, code)
    assert not (tmp_path / "home" / ".omp").exists()


def test_the_contract_catches_a_store_that_loses_changes(tmp_path):
    code = """import contextlib, pytest
from affect.stores import MemoryStore
from affect.testing.contract import StoreContract
class TestUnlocked(StoreContract):
    @pytest.fixture
    def store(self):
        store = MemoryStore()
        store._lock = contextlib.nullcontext
        return store
"""
    printed = pytest_on(tmp_path, code)
    assert "60 changes were made, but these were kept" in printed
    assert "1 failed" in printed


@given(events(people=True))
def test_logs_are_records_that_replay(log):
    assert all(isinstance(event, affect.events.Event) for event in log)
    assert len(affect.replay(log)) == len(log) <= 20


@pytest.mark.parametrize(
    "action", ["restore", "switch_temperament", "verdict", "mark_stopped", "resolve", "witness"]
)
def test_logs_have_events_of_many_kinds(action):
    def has_one(log):
        return any(event.action == action and getattr(event, "by", True) for event in log)

    search = settings(max_examples=5000, phases=[Phase.generate])
    assert find(events(people=True), has_one, settings=search)


def test_a_false_property_shrinks_to_what_can_be_read(tmp_path):
    (tmp_path / "test_it.py").write_text("""import affect
from hypothesis import HealthCheck, given, settings
from affect.testing.strategies import events, states
steady = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(events())
@steady
def test_log(log):
    assert all(affect.inspect(state).primary.intensity < 0.5 for state in affect.replay(log))
@given(states())
@steady
def test_state(state):
    assert not state.episodes
""")
    printed = python("-m", "pytest", "-q", "--tb=short", cwd=tmp_path, check=False).stdout
    log, state = (part.split("E   )")[0] for part in printed.split("test case: test_")[1:3])
    assert (log.count("Feel(at="), "cause='a failed build'" in log) == (1, True)
    assert max(log.count("\n"), state.count("\n")) < 15


def test_assert_close_names_each_difference():
    state = affect.feel(affect.State(), {"joy": 0.8, "relief": 0.1}, cause="c")
    with pytest.raises(AssertionError) as caught:
        assert_close(state, affect.decay(state, timedelta(hours=7)))
    lines = str(caught.value).splitlines()
    assert "  state.affects['default'].feelings['joy' of ep-1].intensity: 0.8 != 0.4" in lines
    assert "feelings['relief' of ep-1]: Feeling('relief', 0.1, 'ep-1') != None" in str(caught.value)
    assert not any("episodes" in line for line in lines)


def test_assert_close_heeds_its_tolerance():
    one, other = (affect.feel(affect.State(), {"joy": x}, cause="c") for x in (0.5, 0.500001))
    assert_close(one, other, tolerance=1e-5)
    with pytest.raises(AssertionError):
        assert_close(one, other)


def test_pytest_shows_which_text_differs_between_two_episodes(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import affect\n"
        "def test_it():\n"
        "    a, b = (affect.feel(affect.State(), {'joy': 1}, cause=c) for c in ('rain', 'snow'))\n"
        "    assert a.episodes[0] == b.episodes[0]\n"
    )
    options = ("-p", "no:affect", "-p", "affect.testing._plugin", "--tb=line", "-q")
    done = python("-m", "pytest", *options, cwd=tmp_path, check=False)
    assert "Episode.cause: 'rain' != 'snow'" in done.stdout
