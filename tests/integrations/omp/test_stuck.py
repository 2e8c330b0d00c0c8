"""Going in circles, in real omp with its real tools, live and from the session's file."""

import itertools
import struct
import zlib
from functools import partial
from pathlib import Path

import pytest

import affect
from tests.integrations.omp.harness import Omp
from tests.integrations.omp.model_server import call, say, together
from tests.scenarios import CHANGE, STOP, FastClock, check_state, each_scenario, write_project
from tests.support import eventually

pytestmark = pytest.mark.omp

_intents = itertools.count()


def bash(command, **more):
    """A model words its intent anew each time."""
    return call("bash", i=f"Trying for time {next(_intents)}", command=command, **more)


def make(**more):
    return bash("echo 'make: *** No rule to make target all'; exit 2", **more)


def stage_in(text):
    return "[emotions]" in text and (STOP if "fine to stop" in text else CHANGE)


class Run:
    """One omp for the whole file, since its start takes longer than most of these tests."""

    def __init__(self, omp, session, clock):
        self.omp, self.session, self.clock = omp, session, clock

    def begin(self):
        self.session.ask("new_session")
        self.session.slash("/feelings")  # which waits for all that Python was sent
        for agent in ("omp", "omp/task"):
            self.omp.emotions(agent).delete()
        self.omp.model.script.clear()
        self.clock.set(0)
        write_project(self.omp.project)

    def told(self, *replies):
        """Run a prompt. Returns the stages that the model was told, by the number of the call."""
        *_, last = self.session.prompt("Go on.", *replies)
        return {n: s for n, text in enumerate(last.tool_results, 1) if (s := stage_in(text))}

    def stuck(self):
        """The conversation's stage, after a check that its file, replayed, gives the same."""
        self.session.slash("/feelings")
        about = self.session.ask("get_state")
        replayed = affect.replay(affect.read_log(about["sessionFile"]))[-1]
        assert levels(replayed) == pytest.approx(levels(self.omp.emotions().state()))
        return self.omp.emotions().within(session=about["sessionId"]).inspect().stuck


def levels(state):
    return {session.name: session.level for session in state.sessions}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    directory = tmp_path_factory.mktemp("circles")
    clock = FastClock(directory / "clock")
    config = {"async": {"enabled": True}, "edit": {"mode": "replace"}}
    config["compaction"] = {"enabled": False, "supersedeReads": False}  # which rewrite the file
    with Omp(directory, config=config, env=clock.env) as omp, omp.rpc() as session:
        yield Run(omp, session, clock)


@pytest.fixture
def run(running):
    running.begin()
    return running


@each_scenario
def test_scenario(run, scenario):
    tools = {
        "bash": bash,
        "edit": partial(call, "edit", path="app.sh"),
        "emotions": partial(call, "emotions"),
    }
    replies = [together(*(tools[name](**fields) for name, fields in x)) for x in scenario.turns]
    told = run.told(*run.clock.spaced(scenario.pause, replies))
    assert {stage: turn for turn, stage in reversed(told.items())} == scenario.told
    if not scenario.pause:  # The session's file has the real times.
        assert run.stuck() == scenario.stage
    check_state(scenario, run.omp.emotions().store.load(run.omp.emotions().key))


def test_one_read_eight_times_although_omp_numbers_the_repeats(run):
    assert run.told(*(call("read", path="notes.txt") for _ in range(8))) == {4: CHANGE}
    assert run.stuck() == CHANGE


def test_a_person_who_speaks_eases_it(run):
    run.told(*(make() for _ in range(6)))
    [request] = run.session.prompt("Try the other makefile.")
    assert STOP in request.blocks[0]
    assert run.stuck() is None


def test_three_subagents_fail_twice_each(run):
    def act(request):
        if "yield" not in request.tools:
            return say("Waiting.")
        return make() if len(request.tool_results) < 2 else call("yield", data={"built": False})

    tasks = [{"name": name, "agent": "task", "task": "Build it."} for name in ("A", "B", "C")]
    delegate = call("task", context="None.", tasks=tasks)
    requests = run.session.prompt("Delegate.", delegate, *[act] * 30)
    assert not any("[emotions]" in request.text for request in requests)
    assert run.stuck() is None
    subagents = run.omp.emotions("omp/task")
    assert subagents.inspect().stuck is None
    assert subagents.state().episodes[0].occurrences == 6


def test_a_new_session_in_another_project_starts_clear_in_the_same_mood(run, tmp_path):
    run.told(*(make() for _ in range(6)))
    assert run.stuck() == STOP
    run.omp.run(*run.omp.command("--cwd", tmp_path, "-p", "Hello."))
    request = run.omp.model.requests[-1]
    assert tmp_path.name in request.text
    assert STOP not in request.blocks[0] and CHANGE not in request.blocks[0]
    assert "frustration" in request.blocks[0]
    assert request.blocks == [run.omp.emotions().within(session="another").prompt_block()]


def test_a_command_fails_in_the_background_four_times(run):
    started = 0

    def act(request):
        nonlocal started
        if started < 4 and request.text.count("has completed. Resume") == started:
            started += 1
            return bash("sleep 0.3; echo 'error: no rule'; exit 2", **{"async": True})
        return say("Waiting.")

    requests = run.session.prompt("Build it.", *[act] * 20)
    assert run.stuck() == CHANGE
    [episode] = run.omp.emotions().state().episodes
    assert (episode.cause, episode.occurrences, episode.is_open) == ("bash", 4, True)
    assert requests[-1].text.count("[emotions]") == 1


def test_a_job_that_the_model_waits_for(run):
    job = {"async": True}
    waits = [(bash(f"sleep 1; exit {code}", **job), call("hub", op="wait")) for code in (2, 0)]
    run.told(*itertools.chain(*waits))
    assert run.stuck() is None
    [episode] = run.omp.emotions().state().episodes
    assert (episode.cause, episode.occurrences, episode.is_open) == ("bash", 1, False)


def test_a_long_output_that_omp_cuts_is_the_same_each_time(run):
    assert run.told(*(bash("seq 300000; exit 1") for _ in range(3))) == {3: CHANGE}
    assert run.stuck() == CHANGE


def test_arguments_past_the_line_limit_count(run):
    def edit():
        return call("edit", path="missing.txt", old_string="\x01" * 200_000, new_string="")

    assert run.told(edit(), edit(), edit()) == {3: CHANGE}


def test_the_same_picture_is_a_repeat_and_another_is_not(run):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    def look(shade):
        def reply(request):
            header = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0)
            parts = (header, b"IDAT" + zlib.compress(bytes([0, shade]), 0), b"IEND")
            png = b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts))
            (run.omp.project / "screen.png").write_bytes(png)
            return call("read", path="screen.png")

        return reply

    run.session.ask("set_model", provider="mock", modelId="sighted")
    assert run.told(*(look(40 * n) for n in range(5))) == {}
    assert list(run.told(*(look(7) for _ in range(5))).values()) == [CHANGE]
    assert "image_url" in run.omp.model.requests[-1].text
    assert run.stuck() == CHANGE


def test_a_scan_of_the_file_finds_the_stretch(run):
    run.told(*(make() for _ in range(6)), bash("true"))
    about = run.session.ask("get_state")
    eventually(lambda: affect.scan(about["sessionFile"]).logs[0].tool_calls == 7)
    [log] = affect.scan(about["sessionFile"]).logs
    assert (log.format, log.failed, log.excused, log.unknown) == ("pi", 6, 0, 0)
    [stretch] = log.stretches
    assert (stretch.session, stretch.tool, stretch.stage) == (about["sessionId"], "bash", STOP)


def test_outputs_that_omp_has_pruned_from_its_file_are_no_repeats(omp):
    def look(request):
        (omp.project / "log.txt").write_text(f"{len(request.tool_results)} files done\n" * 50)
        return call("read", path="log.txt")

    with omp.rpc() as session:
        session.prompt("Watch it.", *[look] * 8)
        session.prompt("Thanks.")
        file = Path(session.ask("get_state")["sessionFile"])
    assert file.read_text().count("prunedAt") >= 5
    assert affect.scan(file).logs[0].stretches == ()
