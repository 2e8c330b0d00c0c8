"""Clocks that disagree."""

from datetime import timedelta

import pytest

from affect import Emotions


@pytest.fixture
def ahead(store, clock):
    def ahead(**lead):
        return Emotions("agent", store=store, clock=lambda: clock() + timedelta(**lead))

    return ahead


def fail(emotions, times=1):
    for _ in range(times):
        emotions.observe(tool="t", ok=False)


@pytest.mark.parametrize("lead", [{"minutes": 5}, {"hours": 24}, {"days": 6}])
def test_a_lead_is_told_once_and_reset_cures_it(ahead, clock, caplog, lead):
    ahead(**lead).feel({"joy": 0.5}, cause="c")
    emotions = ahead()
    assert emotions.status_line() == emotions.status_line() == "joy 0.50"
    assert len(caplog.messages) == 1
    assert emotions.reset().at == clock()
    assert ahead().state().at == emotions.state().at == clock()
    fail(ahead(**lead))
    emotions.state()
    assert len(caplog.messages) == 2


def test_after_one_write_from_next_week_daily_failures_are_no_streak(ahead, clock):
    ahead(days=6).feel({"joy": 0.5}, cause="c")
    for _ in range(5):
        clock.advance(days=1)
        fail(ahead())
        assert ahead().inspect().stuck is None


@pytest.mark.parametrize("session", [None, "s"])
def test_workers_a_few_hours_apart_share_a_streak(ahead, clock, session):
    for _ in range(3):
        for hours in (5, 0):
            clock.advance(seconds=10)
            fail(ahead(hours=hours).within(session=session))
    assert ahead().inspect().stuck == "stop_and_report"


@pytest.mark.parametrize("session", [None, "s"])
@pytest.mark.parametrize("is_long_lived", [False, True])
def test_failures_from_next_year_fade(ahead, clock, session, is_long_lived):
    fail(ahead(days=365).within(session=session), 6)
    reader = ahead()
    assert reader.inspect().stuck == "stop_and_report"
    if not is_long_lived:
        ahead().observe(tool="another", ok=True)
    clock.advance(hours=4)
    assert (reader if is_long_lived else ahead()).inspect().stuck is None


def test_a_reader_whose_own_clock_is_wrong_harms_nothing(agent, ahead, path):
    before = path.read_bytes()
    assert not ahead(days=-9000).call({"action": "inspect"}).is_error
    assert path.read_bytes() == before


def test_bonds_are_restamped_too(ahead, clock):
    ahead(days=365).introduce("ann", liking=-0.8)
    ahead().reset()
    clock.advance(days=90)
    assert ahead().bond("ann").liking == pytest.approx(-0.4)
