"""The terminal UI, which is also the only mode of omp that has goals."""

import pytest

import affect
from tests.integrations.omp.model_server import call
from tests.support import eventually

pytestmark = pytest.mark.omp


def test_the_footer_and_the_commands(omp):
    omp.emotions().feel({"curiosity": 0.6}, cause="a \x1b[8m*flaky* test")
    with omp.terminal() as terminal:
        eventually(lambda: terminal.last_line().startswith("curiosity 0."))
        terminal.enter("/feelings")
        terminal.wait_for(r'"a \u001b[8m*flaky* test"')
        terminal.enter("/emotion-reset new project")
        eventually(lambda: terminal.last_line() == "steady")
    assert omp.model.requests == []


@pytest.mark.parametrize("mode", ["full", "character"])
def test_a_fork_has_its_own_block_in_place_of_the_inherited_one(omp, mode):
    omp.env["OMP_EMOTIONS_MODE"] = mode
    omp.emotions().feel({"joy": 0.6}, cause="merged")
    with omp.terminal() as terminal:
        terminal.wait_for("joy 0.")
        terminal.enter("Hello.")
        terminal.wait_for("Done.")
        omp.model.script.append(call("bash", command="false"))
        terminal.enter("/tan look around")
        eventually(lambda: omp.emotions("omp/tan").state().episodes)
    parent, fork, *_ = omp.model.requests
    assert parent.system[-1] == omp.emotions().prompt_block(mode=mode)
    assert parent.system[-1] not in fork.system
    assert affect.prompt_block(affect.State(), mode=mode) in fork.system


def test_goals_are_appraised_mildly_and_once_by_id(omp):
    emotions = omp.emotions()

    def goals():
        episodes = [e for e in emotions.state().episodes if e.source == "goal"]
        return [(e.occurrences, e.is_open, {f.name for f in e.feelings}) for e in episodes]

    def wait_for(*expected):
        eventually(lambda: goals() == list(expected))

    with omp.terminal() as terminal:
        terminal.wait_for("steady")
        steps = [call("bash", command="true"), call("bash", command="touch started; sleep 60")]
        omp.model.script.extend(steps)
        terminal.enter("/goal SECRET objective")
        eventually((omp.project / "started").exists)
        wait_for((1, True, {"hope"}))

        terminal.tmux("send-keys", "Escape")
        wait_for((2, True, {"hope", "concern"}))

        terminal.enter("/goal drop")
        terminal.wait_for("Drop goal?")
        terminal.tmux("send-keys", "Enter")
        wait_for(dropped := (3, False, {"hope", "concern", "disappointment"}))

        omp.model.script.append(call("goal", op="complete"))
        terminal.enter("/goal SECRET second objective")
        wait_for(dropped, (2, False, {"hope", "satisfaction"}))

    state = emotions.state()
    assert [episode.source for episode in state.episodes] == ["goal", "goal"]
    assert max(f.intensity for episode in state.episodes for f in episode.feelings) < 0.4
    assert "SECRET" not in emotions.store.path(emotions.key).read_text()
