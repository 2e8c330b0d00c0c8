"""The pure core in the situations that the real hosts are tested in too."""

import subprocess
from datetime import timedelta

import affect
from tests.scenarios import check_state, each_scenario, first_told, write_project


def perform(state, project, batch, tool, arguments):
    if tool == "emotions":
        return affect.call(state, arguments)[0]
    if tool == "edit":
        (project / "app.sh").write_text(arguments["new_string"] + "\n")
        ok, output = True, "Edited app.sh"
    else:
        done = subprocess.run(arguments["command"], shell=True, cwd=project, capture_output=True)
        ok, output = done.returncode == 0, (done.stdout + done.stderr).decode()
    return affect.observe(state, tool=tool, ok=ok, arguments=arguments, output=output, batch=batch)


@each_scenario
def test_scenario(scenario, tmp_path):
    write_project(tmp_path)
    state, stages = affect.State(session="chat"), []
    for batch, turn in enumerate(scenario.turns):
        state = affect.decay(state, timedelta(seconds=scenario.pause or 2))
        for call in turn:
            state = perform(state, tmp_path, batch, *call)
        stages.append(affect.inspect(state).stuck)
    assert (first_told(stages), stages[-1]) == (scenario.told, scenario.stage)
    assert not scenario.told or "relief" not in affect.inspect(state).feelings
    check_state(scenario, state)
