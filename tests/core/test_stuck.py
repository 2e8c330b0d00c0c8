"""Being stuck, by the situations that coding agents get into, and by each row of the rule."""

import json
import uuid
from datetime import timedelta

import pytest
from pytest import approx

import affect
from affect import InvalidInput, State, Temperament
from affect._util import warn_once
from benchmarks import loops
from tests.support import outside_data

CHANGE, STOP = "change_approach", "stop_and_report"
FAILING = "FAILED tests/test_cart.py::test_total - assert 330 == 410\n{} failed in 0.{}s"


class Run:
    """An agent in a session. Each call takes two seconds."""

    def __init__(self, **temperament):
        self.state = affect.switch_session(State(temperament=Temperament(**temperament)), "chat")

    def wait(self, **time):
        self.state = affect.decay(self.state, timedelta(**time))

    def call(self, command, output, ok=True, tool="bash", batch=None):
        self.wait(seconds=2)
        self.state = affect.observe(
            self.state, tool=tool, ok=ok, arguments={"command": command}, output=output, batch=batch
        )
        return self.stuck

    def fail(self, times=1, command="make", output="make: *** No rule to make target"):
        return [self.call(command, output, ok=False) for _ in range(times)]

    def switch(self, session):
        self.state = affect.switch_session(self.state, session)

    @property
    def stuck(self):
        return affect.inspect(self.state).stuck

    @property
    def level(self):
        return next(each.level for each in self.state.sessions if each.name == self.state.session)

    @property
    def feelings(self):
        return affect.inspect(self.state).feelings


@pytest.fixture
def run():
    return Run()


def rounds(run, failures, *, file_changes):
    for number, failed in enumerate(failures):
        run.call(f"attempt {number}", "Edited cart.py", tool="edit")
        run.call("pytest", FAILING.format(failed, 40 + number), ok=False)
        yield run.call("cat cart.py", f"total = {number * file_changes}")


@pytest.mark.parametrize("file_changes", [False, True])
def test_editing_around_the_same_failing_test(run, file_changes):
    stages = []
    for stage in rounds(run, [1] * 10, file_changes=file_changes):
        stages.append(stage)
        assert len(stages) == 1 or "relief" not in run.feelings
    assert (stages[0], stages[3], stages[9]) == (None, CHANGE, STOP)
    assert run.call("pytest", "1 passed in 0.4s") is None
    assert list(run.feelings) == ["relief"]


def test_searches_that_find_nothing(run):
    for word in "abcde":
        assert run.call(f"grep {word}", "(no output)\n\nCommand exited with code 1", False) is None
    assert (run.level, run.feelings) == (0, {"frustration": approx(0.2)})
    assert affect.prompt_block(run.state).splitlines()[1] == "feeling: steady"


def test_six_different_calls_fail_in_one_reply(run):
    for name in "abcdef":
        assert run.call(f"cat {name}", f"cat: {name}: No such file", False, batch=1) is None
    assert run.level == approx(0.1)


def test_one_look_again_and_again(run):
    assert [run.call("cat a", "text") for _ in range(8)] == [None] * 3 + [CHANGE] * 5
    assert (run.state.episodes, affect.inspect(run.state).streaks) == ((), {})
    assert "tendencies: change_approach (" in affect.prompt_block(run.state)
    assert "Stuck:      change_approach in this session" in affect.report(run.state)


@pytest.mark.parametrize("checks", [["status"], ["status", "log"]])
@pytest.mark.parametrize(("seconds", "is_stuck"), [(28, False), (18, False), (17, True)])
def test_polling(run, checks, seconds, is_stuck):
    for turn in range(20):
        run.wait(seconds=seconds)
        for check in checks:
            run.call(check, "queued", batch=turn)
    assert bool(run.stuck) == is_stuck


@pytest.mark.parametrize(
    "call",
    [{"action": "regulate", "strategy": "distance"}, {"action": "resolve", "episodeId": "ep-1"}],
)
def test_the_model_cannot_talk_itself_out_of_it(run, call):
    run.fail(6)
    state, result = affect.call(run.state, call)
    assert (result.is_error, affect.inspect(state).streaks) == (False, {"ep-1": STOP})
    assert "stop_and_report" in affect.prompt_block(state)


def test_subagents_share_no_streak(run):
    for name in "abc":
        run.switch(name)
        assert run.fail(2) == [None, None]
    for name in ("chat", None):
        run.switch(name)
        assert run.stuck is None


def test_a_new_session_starts_clear_and_keeps_the_mood(run):
    run.fail(6)
    mood = run.state.mood
    run.switch("another project")
    assert (run.stuck, run.state.mood) == (None, mood)
    assert mood != State().mood
    assert "stop_and_report" not in affect.prompt_block(run.state)
    run.switch(None)
    assert run.stuck == STOP
    assert 'stop_and_report in a session: tool "bash" repeated 6 times in 10 s\n' in affect.report(
        run.state
    )
    assert affect.inspect(affect.switch_context(run.state, "laptop")).stuck is None


# The rule, row by row


def levels(run, calls):
    reached = []
    for call in calls:
        run.call(*call)
        reached.append(run.level)
    return reached


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([("a", "x", False), ("b", "x", False), ("c", "x", False)], [0.1, 0.35, 0.475]),
        ([("a", "", False), ("a", "", False), ("b", "", False)], [0, 0.3, 0.3]),
        (
            [(name, f"{name}\nerror: e", False) for name in "abcde"],
            [0.1, 0.35, 0.475, 0.48, 0.48],
        ),
        ([("a", "x", False), ("b", "y", False), ("a", "z", False)], [0.1, 0.6 - 2.5 / 6, 1.1 / 6]),
        ([("a", "x"), ("a", "y", False)], [0, 0]),
        ([("a", "x", False), ("b", "y", False, "edit"), ("a", "z")], [0.1, 1.1 / 6, 0]),
        ([("a", "x", False), ("b", "y", True, "read"), ("c", "z")], [0.1, 0.095, 0]),
        ([("a", "x", False), ("b", "y", None), ("c", "z")], [0.1, 0.095, 0.09025]),
        ([("a", "x", False), ("a", "y", None)], [0.1, 0.095]),
        ([("a", "x", False)] * 2 + [("b", "y"), ("a", "x", False)], [0.1, 0.35, 0, 0.475]),
        ([("a", "x", None), ("a", "x", None), ("a", "y")], [0, 0.2, 0.19]),
        ([("build", "ok"), ("one", "ok", True, "edit"), ("build", "ok")], [0, 0, 0]),
        ([("a", "x"), ("b", "y"), ("a", "x"), ("b", "y")], [0, 0, 0, 0.2]),
        ([("a", "x"), ("b", "", False, "edit"), ("a", "x")], [0, 0, 0.2]),
        ([("a", None), ("a", None)], [0, 0]),
    ],
)
def test_levels(run, calls, expected):
    assert levels(run, calls) == approx(expected)


def test_unlike_failures_never_say_stop_nor_lower_a_level(run):
    assert levels(run, [(n, f"no {n}", False) for n in range(20)])[-1] == 0.48
    run.fail(6)
    before = run.level
    assert levels(run, [("new", "another", False)]) == [before]


def test_stop_stands_until_the_level_is_under_the_first_stage(run):
    run.fail(6)
    stages = [run.call(number, "text", tool="read") for number in range(8)]
    assert stages == [STOP] * 7 + [None]


def test_only_the_last_24_calls_count(run):
    def after(others):
        run.switch(str(others))
        run.fail(output="")
        for number in range(others):
            run.call(number, "text", tool="read")
        run.fail(output="")
        return run.level

    assert (after(23), after(24)) == (0.3, 0)


def test_a_batch_is_judged_against_what_came_before_it_in_any_order(run):
    run.fail(2)
    start = run.state
    calls = [("make", "make: *** No rule to make target", False)] * 3
    calls += [(number, "text", True) for number in range(30)]
    for order in (calls, calls[::-1]):
        run.state = start
        for call in order:
            run.call(*call, batch="turn")
        assert run.level == approx(0.475)


def test_a_person_halves_the_level_and_a_reset_clears_it(run):
    run.fail(6)
    run.switch("other")
    run.fail(3)
    run.switch("chat")
    before, stuck = run.level, run.state
    run.state = affect.intervene(stuck)
    assert (run.level, run.stuck) == (before / 2, None)
    run.state = affect.reset(stuck)
    assert run.fail(2) == [None, None]
    run.switch(None)
    assert affect.intervene(run.state) is run.state
    assert (run.stuck, affect.inspect(affect.reset(run.state)).stuck) == (CHANGE, None)


@pytest.mark.parametrize(("patience", "failures"), [(0.25, 2), (1, 6), (2, 11)])
def test_patience(patience, failures):
    def until_stop(session):
        state = State(temperament=Temperament(patience=patience), session=session)
        for number in range(1, 50):
            state = affect.observe(state, tool="bash", ok=False)
            if affect.inspect(state).stuck == STOP:
                return number
        return None

    assert (until_stop(None), until_stop("chat")) == (failures, failures)


def test_frustration_does_not_pass_the_sessions_level(run):
    felt = []
    for number in range(4):
        run.call(number, f"no {number}", False)
        felt.append(run.feelings["frustration"])
    assert felt == approx([0.2, 0.2, 0.6 * (1 - (5 / 6) ** 3), 0.6 * (1 - (5 / 6) ** 4)])


def test_an_unknown_outcome_recovers_nothing(run):
    run.fail()
    run.call("make", "built", ok=None)
    assert run.state.episodes[0].is_open
    with pytest.raises(InvalidInput, match="ok must be true or false"):
        affect.observe(run.state, tool="bash", ok=None, arguments={})


def outcomes(state, *calls, **options):
    """Outcomes without details. "make" fails, and "make!" succeeds."""
    for call in calls:
        state = affect.observe(state, tool=call.rstrip("!"), ok=call.endswith("!"), **options)
    return state


def stuck(state):
    return affect.inspect(state).stuck


@pytest.mark.parametrize("session", [None, "chat"])
class TestWithoutDetails:
    def test_a_success_with_nothing_to_record_returns_the_state(self, session):
        for state in (State(session=session), outcomes(State(session=session), "make")):
            assert outcomes(state, "read!") is state

    def test_a_person_clears_it_and_the_model_cannot(self, session):
        state = outcomes(State(session=session), *["make"] * 6)
        assert stuck(affect.call(state, {"action": "resolve", "episodeId": "ep-1"})[0]) == STOP
        assert (stuck(affect.intervene(state)), stuck(affect.end_session(state))) == (None, None)

    def test_failures_an_hour_apart_add_up(self, session):
        state = State(session=session)
        for _ in range(6):
            state = outcomes(affect.decay(state, timedelta(hours=1)), "make")
        assert stuck(state) == STOP

    def test_a_success_starts_its_own_names_count_again(self, session):
        state = State(session=session)
        for _ in range(20):
            state = outcomes(state, "make", "make")
            assert stuck(state) is None
            state = outcomes(state, "make!")
        state = outcomes(state, *["make"] * 6)
        assert stuck(outcomes(state, "grep", "grep!")) == STOP
        assert stuck(outcomes(state, "grep", "make!")) is None


def test_a_success_without_details_ends_a_stop_unless_the_failures_had_arguments():
    for details, stage in (({"output": "refused"}, None), ({"arguments": "all"}, STOP)):
        assert stuck(outcomes(outcomes(State(), *["make"] * 7, **details), "make!")) == stage


def model(state, *oks):
    for ok in oks:
        state = affect.observe(state, model="x/y", ok=ok, output="" if ok else "overloaded")
    return state


def test_a_models_failures_stay_in_their_session():
    state = model(State(session="a"), *[False] * 6)
    assert affect.inspect(state).loop == affect.Loop(STOP, "a", "x/y", 6, timedelta())
    assert (stuck(model(state, True)), stuck(affect.intervene(state))) == (None, None)
    other = affect.switch_session(state, "b")
    assert (stuck(other), "open episode" in affect.prompt_block(other)) == (None, False)


def test_a_models_outcomes_move_nothing_of_the_tools():
    def tools(is_flaky):
        run = Run()
        for turn in range(8):
            for seconds in (15, 15 * (turn < 4)):
                run.wait(seconds=seconds)
                run.state = model(run.state, False, True) if is_flaky else run.state
                run.call("status", "queued", batch=turn)
            run.fail()
        (session,) = run.state.sessions
        return session.level, session.calls, session.batch, run.stuck

    assert tools(is_flaky=True) == tools(is_flaky=False)
    assert tools(is_flaky=True)[-1] == STOP


def test_a_healthy_run_without_details_never_reaches_a_stop():
    states = affect.replay(outside_data("runs/pi-long-a.jsonl"))
    assert STOP not in map(stuck, states)


@pytest.mark.parametrize("ok", [True, None])
@pytest.mark.parametrize(
    "output",
    [
        "exit code 1, FAILED test_total",
        "Traceback (most recent call last):\n  File 'a.py'\nKeyError: 'total'",
        "\x1b[31m2 failed\x1b[0m, 7 passed in {}s",
        "make: *** [all] Error 2\n\n\n",
        {"stdout": "", "exit_code": 127},
        {"error": "no such bucket"},
    ],
    ids=str,
)
def test_a_returned_error_that_repeats_is_a_failure_however_slow(run, ok, output):
    stages = []
    for number in range(10):
        run.wait(seconds=25)
        text = output.format(number) if isinstance(output, str) else output
        stages.append(run.call("pytest", text, ok))
        assert number or run.state.episodes == ()  # the first is still a success
    assert stages[-1] == STOP
    assert affect.inspect(run.state).loop.repeats == 10
    assert (run.call("pytest", "FAILED test_other", ok), "relief" in run.feelings) == (STOP, False)
    assert run.call("pytest", "9 passed", True) is None


@pytest.mark.parametrize(
    "output",
    [
        *("queued", "exit code 0", "0 failed, 9 passed", "RUNNING: 3, FAILED: 0", "0 FAILED"),
        *({"state": "running", "error": nothing} for nothing in (None, "", False, [], {})),
        {"isError": False},
        '{"error": null, "exit_code": 0}',
        "try:\n    go()\nexcept ValueError:\n    pass",
        "Error: old\n" + "running\n" * 5,
    ],
)
def test_patient_polling_stays_quiet(run, output):
    for _ in range(30):
        run.wait(seconds=25)
        assert run.call("status", output) is None


def test_at_a_stop_another_calls_success_is_no_recovery(run):
    run.call("ls", "ls: no such directory", False)
    run.fail(6)
    assert run.call("ls", "a b") == run.call("pwd", "/") == STOP
    assert "relief" not in run.feelings
    assert run.fail(output="another error") == [STOP]
    assert (run.call("make", "built"), "relief" in run.feelings) == (None, True)


@pytest.mark.parametrize(
    "output",
    [
        lambda n: str(uuid.UUID(int=n * 7919**9)),
        lambda n: f"job {n * 7919**4:016x}",
        lambda n: f"best of 5: {900 - 7 * n} ms",
        lambda n: f"{9 - n / 10:.2f}s",
    ],
)
def test_in_a_success_new_ids_and_durations_are_progress(run, output):
    assert {run.call("next", output(n)) for n in range(1, 30)} == {None}
    assert [run.call("again", f"Error: {output(n)}") for n in range(1, 8)][-1] == STOP


@pytest.mark.parametrize(("turns", "stage"), [(1, None), (0, STOP)])
@pytest.mark.parametrize("steps", [["click"], ["click", "wait"]])
@pytest.mark.parametrize("tool", [None, "computer"])
def test_an_acknowledgement_is_idle_only_if_nothing_new_is_seen(run, turns, stage, steps, tool):
    for number in range(20):
        for step in steps:
            run.call(step, "ok", tool=tool or step)
        run.call("look", f"page {number * turns}", tool=tool or "look")
    assert run.stuck == stage


def test_another_tools_recovery_does_not_end_a_stop_that_it_did_not_cause():
    assert stuck(outcomes(affect.mark_stuck(State(), STOP), "grep", "grep!")) == STOP


# The evidence


def test_a_loop_says_what_repeated_how_often_and_since_when(run):
    run.call("ls", "a")
    for _ in range(40):
        run.call("cat a", "text", tool="read")
    run.call("new", "news", tool="search")
    run.call("cat b", "no such file", False, tool="read")
    loop = affect.inspect(run.state).loop
    assert loop == affect.Loop(STOP, "chat", "read", 40, timedelta(seconds=4), must_stop=True)
    for view in (affect.explain, affect.report):
        assert 'tool "read" repeated 40 times in 1 min' in str(view(run.state))
    assert "read" not in affect.prompt_block(run.state)


def test_a_listener_sees_a_loops_names_only_in_their_own_session():
    state = outcomes(State(session="hers", audience="ann"), *["make"] * 3)
    state = affect.switch_session(state, None)
    hers, his = (affect.inspect(affect.switch_audience(state, n)).loop for n in ("ann", "bob"))
    assert (hers.session, hers.tool, his.session, his.tool) == ("hers", "make", None, None)
    assert "make" not in affect.report(affect.switch_audience(state, "bob"))
    assert stuck(affect.reset(affect.switch_audience(state, "bob"))) == CHANGE


def test_a_mark_lasts_about_five_calls_and_never_lowers_a_stage(run):
    run.call("a", "text", batch=1)
    run.state = affect.mark_stuck(run.state, CHANGE)
    assert [run.call(n, f"text {n}", batch=n) for n in range(1, 7)] == [CHANGE] * 5 + [None]
    assert stuck(affect.mark_stuck(affect.mark_stuck(State(), STOP), CHANGE)) == STOP
    with pytest.raises(InvalidInput, match="stage must be one of"):
        affect.mark_stuck(State(), "panic")


def test_a_sessions_block_counts_only_its_own_failures(run):
    run.fail(8)
    run.switch("healthy")
    assert "failure" not in affect.prompt_block(run.state)
    run.fail(2)
    assert "open episode: ep-1, 2 tool failures" in affect.prompt_block(run.state)


def test_details_without_a_session_go_to_one_of_the_context(run):
    run.switch(None)
    assert run.fail(2) == [None, None]
    run.state = affect.switch_context(run.state, "laptop")
    assert run.fail(3) == [None, None, CHANGE]
    assert affect.inspect(affect.intervene(run.state)).stuck is None
    run.switch("chat")
    assert run.stuck is None


def test_a_session_goes_when_idle_whatever_the_pace():
    run = Run(pace=1000)
    run.fail(3)
    run.wait(hours=3, seconds=-1)
    assert run.stuck == CHANGE
    run.wait(seconds=1)
    assert run.state.sessions == ()


@pytest.mark.parametrize("details", [{}, {"output": "error"}])
def test_a_crowd_that_takes_turns_does_not_evict_itself(details):
    state = State()
    for _ in range(6):
        for name in range(400):
            state = outcomes(affect.switch_session(state, str(name)), "make", **details)
    assert sum(each.stopped for each in state.sessions) > 250


@pytest.mark.parametrize("apart", [timedelta(), timedelta(seconds=10)])
def test_sessions_that_ended_on_one_failure_make_room(apart):
    state = State()
    for name in range(300):
        state = affect.decay(outcomes(affect.switch_session(state, str(name)), "make"), apart)
    state = affect.switch_session(state, "new")
    for _ in range(3):
        state = outcomes(state, "make")
    assert affect.inspect(state).stuck == CHANGE


def test_when_all_sessions_are_stuck_a_newcomer_goes_unjudged(caplog):
    warn_once.cache_clear()
    state = State()
    for name in range(257):
        state = affect.mark_stuck(affect.switch_session(state, str(name)), CHANGE)
    assert ([each.name for each in state.sessions], len(caplog.messages)) == (
        [*map(str, range(256))],
        1,
    )


def polled(times, tools=("status",), state=State(), seconds=20):  # noqa: B008
    stages = []
    for number in range(times):
        state = affect.decay(state, timedelta(seconds=seconds))
        state = affect.observe(state, tool=tools[number % len(tools)], ok=True, output="pending")
        stages.append(affect.inspect(state).stuck)
    return state, stages


@pytest.mark.parametrize("tools", [("status",), ("search", "grep")])
def test_polling_has_an_end_but_gives_no_stop(tools):
    state, stages = polled(141, tools)
    quiet = 49 + len(tools)  # the first answers were news
    assert stages == [None] * quiet + [CHANGE] * (141 - quiet)
    loop = affect.inspect(state).loop
    assert (loop.repeats, loop.must_stop) == (141 - len(tools), False)
    news = affect.observe(state, tool="status", ok=True, output="done")
    assert affect.inspect(news).stuck is None
    assert polled(40, tools, affect.intervene(state))[1] == [None] * 40


def test_a_failure_with_a_rising_count_of_tries_is_stuck_but_fewer_failed_tests_are_not():
    tries = tests = State()
    for n in range(6):
        tries = outcomes(tries, "up", output=f"worker[{4113 + n}]: Error: refused, attempt {n}")
        tests = outcomes(tests, "pytest", output=f"{9 - n} failed, {n} passed")
    assert [affect.inspect(each).stuck for each in (tries, tests)] == ["stop_and_report", None]


@pytest.mark.parametrize(
    "tool",
    ["emotions", "Emotions", "mcp__affect__emotions", "mcp__affect_emotions", "affect.emotions"],
)
def test_our_own_tools_outcomes_are_ignored(run, tool):
    run.fail(3)
    for ok in (True, False):
        assert affect.observe(run.state, tool=tool, ok=ok, output="Recorded") is run.state


def test_a_pause_is_between_two_calls_own_times():
    parent = affect.decay(State(), timedelta(hours=2))
    for n in range(12):
        poll = {"tool": "status", "ok": True, "output": "pending", "session": "subagent"}
        parent = affect.step(parent, poll | {"at": timedelta(minutes=5 * n)}).after
    assert affect.inspect(parent).stuck is None


def test_a_run_must_stop_once_for_each_repeat_after_the_stop(run):
    def must_stop():
        return affect.inspect(run.state).loop.must_stop

    run.fail(6)
    assert (run.stuck, must_stop()) == ("stop_and_report", False)
    for _ in range(2):
        run.fail(1)
        assert must_stop()
        run.state = affect.mark_stopped(run.state)
        assert (run.stuck, must_stop()) == ("stop_and_report", False)
    run.fail(1)
    spoken_to = affect.mark_stuck(affect.intervene(run.state), "stop_and_report")
    assert not affect.inspect(spoken_to).loop.must_stop


def test_healthy_sessions_never_evict_a_stuck_one(run):
    run.fail(6)
    for name in range(300):
        run.switch(str(name))
        run.call("ls", "a")
    run.switch("chat")
    assert (run.stuck, len(run.state.sessions), run.state.sessions[-1].name) == (STOP, 256, "299")


def test_on_real_runs():
    ours = loops.score(loops.by_session, loops.read(outside_data("loops/runs.jsonl")))
    assert (ours["found"] >= 21, ours["false alarms"] <= 6, ours["false stops"]) == (True, True, 0)
    assert ours["F1"] >= 0.67


def test_on_pairs_of_outputs():
    lines = outside_data("loops/digest-pairs.jsonl").read_text().splitlines()
    assert len(lines) - len(loops.misjudged(map(json.loads, lines))) >= 42


@pytest.mark.parametrize(
    ("between", "again", "recovers"),
    [
        (("look", "text"), ("a", "x", False), False),
        (("look", "text", True, "read"), ("a", "x", False), True),
        (("look", "text"), ("b", "y", False), True),
        (("look", "text"), ("b", "x", False), False),
    ],
)
def test_which_successes_have_proved_nothing(run, between, again, recovers):
    *_, level = levels(run, [("a", "x", False), between, again, ("another look", "text")])
    assert (level == 0, "relief" in run.feelings) == (recovers, recovers)


@pytest.mark.parametrize(("command", "has_returned"), [("a", True), ("b", False)])
def test_only_a_failure_that_returns_ends_the_relief(run, command, has_returned):
    levels(run, [("a", "", False), ("look", "text"), (command, "", False)])
    assert ("relief" not in run.feelings) == has_returned


def test_a_wait_counts_only_since_the_last_such_call(run):
    run.call("b", "text")
    run.wait(minutes=1)
    assert levels(run, [("a", "text"), ("a", "text")]) == approx([0, 0.2])
    run.switch("known")
    levels(run, [("a", "x"), ("b", "y"), ("a", "z")])
    run.wait(minutes=1)
    assert levels(run, [("b", "w"), ("a", "z")]) == [0, 0]
