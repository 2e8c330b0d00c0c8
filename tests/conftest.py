import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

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
