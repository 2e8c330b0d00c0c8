import os

import pytest
from hypothesis import HealthCheck, Phase, settings

from affect import Emotions
from affect.stores import FileStore
from affect.testing import ManualClock

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "thorough", settings.get_profile("seeded"), derandomize=False, max_examples=2000
)
settings.register_profile("quick", settings.get_profile("seeded"), phases=[Phase.generate])
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.fixture(autouse=True)
def _away_from_home(monkeypatch, tmp_path):
    monkeypatch.setenv("OMP_EMOTIONS_DIR", str(tmp_path / "default-store"))
    monkeypatch.delenv("OMP_EMOTION_CONTEXT", raising=False)


def _no_skipping(report):
    """`.ci/run` provides everything, so there a skip means that something went untested."""
    if report.skipped and os.environ.get("AFFECT_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, where nothing may be: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skipping((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skipping((yield))


@pytest.fixture
def store(tmp_path):
    return FileStore(tmp_path / "store")


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def agent(store, clock):
    """An agent in a file, with one episode."""
    emotions = Emotions("agent", store=store, clock=clock)
    emotions.feel({"joy": 0.5}, cause="a first episode")
    return emotions


@pytest.fixture
def path(agent, store):
    return store.path(agent.key)
