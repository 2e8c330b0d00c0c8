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


@pytest.mark.parametrize("behind", [{"hours": 1}, {"days": 365}, {"days": 20_000}])
@pytest.mark.parametrize("is_long_lived", [False, True])
@pytest.mark.parametrize("write", [fail, Emotions.reset, lambda e: e.restore(e.state())])
def test_a_clock_that_is_behind_ages_nothing_once_it_is_mended(
    store, clock, behind, is_long_lived, write
):
    def start():
        return Emotions("agent", store=store, clock=lambda: clock() - error)

    error, emotions = timedelta(), start()
    emotions.introduce("ann", liking=0.9, trust=0.9)
    emotions.introduce("bob", liking=-0.9)
    bonds = emotions.bonds()
    error = timedelta(**behind)
    write(emotions if is_long_lived else start())
    error = timedelta()
    write(emotions if is_long_lived else start())
    assert (start().bonds(), start().state().at) == (bonds, clock())


@pytest.mark.parametrize("behind", [{"minutes": 3}, {"hours": 1}, {"days": 365}])
def test_time_passes_at_the_rate_of_a_clock_that_is_behind(ahead, clock, behind):
    ahead(**behind).feel({"joy": 0.8}, cause="c")
    for _ in range(12):
        ahead().observe(tool="poll", ok=True, arguments={}, output="queued")
        clock.advance(minutes=1)
        assert ahead().inspect().stuck is None
    assert ahead().inspect().feelings["joy"] == pytest.approx(0.8 * 0.5 ** (12 / 420))


def test_machines_whose_clocks_disagree_do_not_age_a_state_between_them(store, clock, monkeypatch):
    for _ in range(20):
        for hours in (2, 0, 1):
            monkeypatch.setenv("OMP_EMOTION_CONTEXT", str(hours))
            late = timedelta(hours=hours)
            fail(Emotions("agent", store=store, clock=lambda late=late: clock() + late))
    assert store.load("agent").at == clock() + timedelta(hours=2)


@pytest.mark.parametrize("write", [fail, Emotions.reset])
@pytest.mark.parametrize("days", [(20_000, 3000), (365, 365.01), (3000, 20_000)])
def test_two_wrong_clocks_in_a_row_age_no_bond(ahead, write, days):
    ahead().introduce("bob", liking=-0.9)
    write(ahead(days=-days[0]))
    fail(ahead(days=-days[1]))
    assert ahead().bond("bob").liking == pytest.approx(-0.9, abs=1e-3)


def test_a_users_state_that_is_dated_ahead_fades_without_a_write(ahead, clock):
    ahead(days=365).user("ann").feel({"anger": 0.9}, cause="c")
    keeper = ahead()
    assert keeper.user("ann").inspect().feelings == {"anger": 0.9}
    clock.advance(days=3)
    assert keeper.user("ann").inspect().feelings == {}
