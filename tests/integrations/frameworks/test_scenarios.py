"""What holds for every adapter, on its framework's sync, async and streaming run loop."""

import asyncio
import functools
import itertools
import re
import threading

import pytest

import affect
from affect import Emotions, InvalidInput
from affect.stores import FileStore, MemoryStore
from tests.integrations.frameworks.drivers import (
    SYSTEM,
    Call,
    LangChain,
    OpenAIAgents,
    PydanticAI,
    Verdict,
    builds,
    feel,
    flaky,
)
from tests.support import outcomes, python

MARKER = "sk-MARKER-1234"


@pytest.fixture(params=["async", "stream"])
def make_async(request, framework):
    return functools.partial(framework, request.param)


def assert_each_extends_the_last(requests):
    assert len(requests) > 1
    for earlier, later in itertools.pairwise(requests):
        assert later.extends(earlier)


# The tool


def test_the_model_errs_and_mends_its_call(make_each, emotions):
    agent = make_each(emotions)
    assert agent.run(feel(intensity=8), feel(), "done") == "done"
    refusal, answer = agent.requests[-1].results
    assert "intensity" in refusal and "8" in refusal
    assert "ep-1" in answer
    assert outcomes(emotions) == [("felt", "a clean diff", 1, True)]
    assert "joy" in agent.requests[-1].blocks[-1]


def test_no_number_of_bad_calls_ends_the_run_or_counts_as_a_failure(make, emotions):
    bad = [{}, {"action": "sulk"}, {"self": 1}, {"action": "inspect", "config": 1, "ctx": 2}]
    agent = make(emotions)
    assert agent.run(*(Call("emotions", each) for each in bad), "done") == "done"
    assert agent.requests[-1].results[1] == emotions.call({"action": "sulk"}).text
    assert len(agent.requests[-1].results) == len(bad)
    assert outcomes(emotions) == []


@pytest.mark.parametrize("framework", [PydanticAI, OpenAIAgents])  # LangChain parses them itself
def test_arguments_that_are_no_json_object_are_refused(make, emotions):
    agent = make(emotions)
    bad = ['{"action": ', "[1]", "3"]
    assert agent.run(*(Call("emotions", each) for each in bad), "done") == "done"
    assert ["JSON" in r or "object" in r for r in agent.requests[-1].results] == [True] * 3


def test_the_model_is_offered_every_argument(make, emotions):
    agent = make(emotions)
    agent.run("done")
    schema = agent.requests[0].tools["emotions"]
    assert schema.get("properties", schema).keys() == affect.tool_schema()["properties"].keys()


# Outcomes


def test_three_failures_suggest_a_change_and_a_success_resolves_them(make_each, emotions):
    agent = make_each(emotions, [flaky(3)])
    agent.run(*builds(4), "done")
    suggested = ["change_approach" in request.blocks[-1] for request in agent.requests]
    assert suggested == [False, False, False, True, False]
    assert outcomes(emotions) == [("tool", "build", 3, False)]


def test_a_failure_that_the_model_is_told_of_is_no_recovery(make, emotions):
    emotions.observe(tool="build", ok=False)
    agent = make(emotions, [flaky(1)])
    agent.run(Call("build"), "done")
    assert agent.requests[-1].results == ["failed: no space left"]
    assert outcomes(emotions) == [("tool", "build", 2, True)]


def test_bad_arguments_are_a_failure_of_that_tool(make, emotions):
    def fetch(page: int) -> str:
        return "fetched"

    make(emotions, [fetch]).run(Call("fetch", {"page": "first"}), "done")
    assert outcomes(emotions) == [("tool", "fetch", 1, True)]


def test_calls_to_a_made_up_tool_are_failures_and_its_name_is_not_stored(make_each, emotions):
    agent = make_each(emotions, retries=9)
    assert agent.run(*(Call(MARKER, {"page": 1}) for _ in range(7)), "done") == "done"
    assert outcomes(emotions) == [("tool", "unknown tool", 7, True)]
    assert "stop_and_report" in agent.requests[-1].blocks[-1]
    assert MARKER not in emotions.store.path(emotions.key).read_text()


# The Agents SDK, and Pydantic AI's `run_stream`, end the run instead.
@pytest.mark.parametrize(
    ("framework", "style"), [(PydanticAI, "async"), (LangChain, "sync"), (LangChain, "stream")]
)
def test_invalid_structured_output_is_a_failure_until_it_is_valid(framework, style, emotions):
    agent = framework(style, emotions, output=Verdict, retries=9)
    wrong = [agent.answer(passed="perhaps") for _ in range(3)]
    assert agent.run(*wrong, agent.answer(passed=True)) == Verdict(passed=True)
    assert "change_approach" in agent.requests[-1].blocks[-1]
    assert outcomes(emotions) == [("tool", wrong[0].name, 3, False)]
    assert emotions.inspect().stuck is None


def test_parallel_calls_are_each_recorded(make, emotions):
    def lint() -> str:
        return "clean"

    emotions.observe(tool="lint", ok=False)
    agent = make(emotions, [flaky(3), lint])
    agent.run([*builds(3), Call("lint"), feel()], "done")
    assert sorted(outcomes(emotions)) == [
        ("felt", "a clean diff", 1, True),
        ("tool", "build", 3, True),
        ("tool", "lint", 1, False),
    ]
    # Providers refuse a message between a call and its result.
    assert [role for role, _ in agent.requests[-1].messages[-6:-1]] == ["tool"] * 5
    assert "joy" in agent.requests[-1].messages[-1][1]


def test_an_exempt_tool_is_not_appraised(make, emotions):
    make(emotions, [flaky(3)], exempt=iter(["Build"])).run(*builds(3), "done")
    assert outcomes(emotions) == []


def test_a_model_error_is_recorded_and_passes_through(make_each, emotions):
    agent, error = make_each(emotions), ConnectionError("overloaded")
    with pytest.raises(ConnectionError) as caught:
        agent.run(error)
    assert caught.value is error
    assert outcomes(emotions) == [("model", agent.model_name, 1, True)]
    agent.run(Call("emotions", {"action": "inspect"}), "done")
    assert outcomes(emotions) == [("model", agent.model_name, 1, False)]
    with pytest.raises(ConnectionError):
        agent.run(error)
    agent.run("done")
    assert [is_open for *_, is_open in outcomes(emotions)] == [False, False]


def test_a_tool_error_that_ends_the_run_is_recorded_and_passes_through(make_each, emotions):
    error = KeyError("gone")
    with pytest.raises(Exception, match="gone") as caught:
        make_each(emotions, [flaky(1, error)], fatal=True).run(Call("build"))
    assert error in (caught.value, caught.value.__cause__)  # the Agents SDK wraps it
    assert outcomes(emotions) == [("tool", "build", 1, True)]


def test_an_errors_text_reaches_neither_the_file_nor_the_block(make, emotions):
    agent = make(emotions, [flaky(3, RuntimeError(MARKER))])
    with pytest.raises(ConnectionError):
        agent.run(*builds(3), ConnectionError(MARKER))
    assert MARKER in agent.requests[-1].results[0]
    assert len(outcomes(emotions)) == 2
    assert MARKER not in emotions.store.path(emotions.key).read_text()
    assert MARKER not in "".join([*agent.requests[-1].blocks, emotions.prompt_block()])


@pytest.mark.parametrize("approve", [True, False])
def test_a_pause_for_approval_is_no_outcome(make, emotions, approve):
    emotions.observe(tool="build", ok=False)
    agent = make(emotions, [flaky(0)], gated="build")
    agent.run(Call("build"), "done")
    assert agent.paused
    assert outcomes(emotions) == [("tool", "build", 1, True)]
    assert agent.resume(approve) == "done"
    assert outcomes(emotions) == [("tool", "build", 1, not approve)]
    assert_each_extends_the_last(agent.requests)


def test_cancellation_is_no_outcome(make_async, emotions):
    entered, release = threading.Event(), threading.Event()

    def build() -> str:
        entered.set()
        release.wait(30)
        return "built"

    async def cancelled():
        agent = make_async(emotions, [build])
        run = asyncio.create_task(agent.arun(Call("build"), "done"))
        assert await asyncio.to_thread(entered.wait, 30)
        run.cancel()
        # A thread cannot be cancelled, and some frameworks wait for it.
        await asyncio.wait([run], timeout=0.2)
        release.set()
        with pytest.raises(asyncio.CancelledError):
            await run

    asyncio.run(cancelled())
    assert outcomes(emotions) == []


# The block


def test_over_fifty_turns_each_request_extends_the_last(make, emotions):
    verdicts = itertools.cycle([False] * 4 + [True] * 6)

    def build() -> str:
        if not next(verdicts):
            raise RuntimeError("no space left")
        return "built"

    agent = make(emotions, [build])
    agent.run(*builds(50), "done")
    assert len(agent.requests) == 51
    assert_each_extends_the_last(agent.requests)
    assert agent.requests[0].system == SYSTEM
    blocks = agent.requests[-1].blocks
    assert 10 <= len(blocks) <= 30
    assert all(a != b for a, b in itertools.pairwise(blocks))


def test_an_unchanged_block_is_sent_once_and_not_as_the_users_words(make, emotions):
    agent = make(emotions, [flaky(0)])
    agent.run(*builds(3), "done")
    assert agent.requests[-1].blocks == [emotions.prompt_block()]
    prompt, (_, reminder) = agent.requests[0].messages
    assert prompt == ("user", "Task for None.")
    assert "not from the user" in reminder


def test_a_block_that_returns_to_an_earlier_value_is_sent_again(make, emotions):
    agent = make(emotions, [flaky(0)])
    agent.run(feel(), emotions.delete, Call("build"), "done")
    first, second, third = agent.requests[-1].blocks
    assert first == third != second


def test_a_history_carried_to_the_next_run_keeps_its_prefix(make_each, emotions):
    agent = make_each(emotions, [flaky(1)])
    agent.run(feel(), *builds(2), "done")
    sent = len(agent.requests[-1].blocks)
    agent.run("again", history=agent.history)
    assert len(agent.requests[-1].blocks) == sent
    emotions.feel({"fear": 1}, cause="a bad deploy")
    agent.run("better", history=agent.history)
    assert agent.requests[-1].blocks[sent:] == [emotions.prompt_block()]
    assert_each_extends_the_last(agent.requests)


def test_a_new_conversation_gets_the_current_block_alone(make, emotions):
    agent = make(emotions)
    agent.run(feel(), "done")
    agent.run("done")
    assert agent.requests[-1].blocks == [emotions.prompt_block()]


def test_a_block_that_was_trimmed_away_comes_back(make, emotions):
    agent = make(emotions, [flaky(0)], keep=2, exempt=["build"])
    agent.run(feel(), *builds(7), "done")
    assert len(agent.requests[-1].results) == 2
    assert {request.blocks[-1] for request in agent.requests[1:]} == {emotions.prompt_block()}
    assert {request.system for request in agent.requests} == {SYSTEM}


def test_another_process_is_heard_in_the_next_request(make, emotions, tmp_path):
    def elsewhere():
        code = "import affect; affect.Emotions('tester').feel({'pride': 0.9}, cause='shipped')"
        python("-c", code, env={"OMP_EMOTIONS_DIR": str(tmp_path / "store")})

    agent = make(emotions, [flaky(0)])
    agent.run(elsewhere, Call("build"), "done")
    assert ["pride" in request.blocks[-1] for request in agent.requests] == [False, True]


def test_the_block_can_go_in_the_system_prompt_instead(make, emotions):
    at_rest = emotions.prompt_block()
    agent = make(emotions, placement="system")
    agent.run(feel(), "done")
    systems = [f"{SYSTEM}\n\n{block}" for block in (at_rest, emotions.prompt_block())]
    assert [request.system for request in agent.requests] == systems
    assert agent.requests[-1].blocks == []


@pytest.mark.parametrize("placement", [None, "history"])
def test_the_character_block_ends_the_system_prompt_by_default(make, emotions, placement):
    agent = make(emotions, mode="character", placement=placement)
    agent.run(feel(), "done")
    last, block = agent.requests[-1], emotions.prompt_block(mode="character")
    assert last.system == (SYSTEM if placement else f"{SYSTEM}\n\n{block}")
    assert (block in last.messages[-1][1]) == bool(placement)


def test_tendencies_mode_leaves_the_feeling_words_out(make, emotions):
    agent = make(emotions, mode="tendencies")
    agent.run(feel(), "done")
    assert agent.requests[-1].blocks[-1] == emotions.prompt_block(mode="tendencies")


@pytest.mark.parametrize("placement", ["history", "system"])
def test_with_the_block_off_the_rest_goes_on(make, emotions, placement):
    agent = make(emotions, [flaky(1)], mode="off", placement=placement)
    agent.run(feel(), Call("build"), "done")
    assert (agent.requests[-1].system, agent.requests[-1].blocks) == (SYSTEM, [])
    assert len(outcomes(emotions)) == 2


def test_without_the_tool_the_rest_goes_on_and_its_name_is_free(make, emotions):
    agent = make(emotions, [flaky(3)], tool=False)
    agent.run(*builds(3), "done")
    assert list(agent.requests[-1].tools) == ["build"]
    assert "change_approach" in agent.requests[-1].blocks[-1]

    def theirs() -> str:
        return "theirs"

    theirs.__name__ = "emotions"
    agent = make(emotions, [theirs], tool=False)
    agent.run(Call("emotions"), "done")
    assert agent.requests[-1].results == ["theirs"]


# Many users


@pytest.mark.parametrize(("style", "placement"), [("sync", "history"), ("stream", "system")])
def test_concurrent_runs_keep_their_users_apart(framework, style, placement):
    store = MemoryStore()
    together = threading.Barrier(2, timeout=30)

    def of(user):
        return Emotions("helper", profile=user, store=store)

    def build(user: str) -> str:
        together.wait()
        if user == "ann":
            raise RuntimeError("no space left")
        return "built"

    def script(user, feeling, end):
        tried = Call("build", {"user": user})
        look = Call("emotions", {"action": "inspect"})
        return agent.arun(tried, feel(f"secret of {user}", feeling), look, end, user=user)

    async def both():
        runs = script("ann", "pride", "done"), script("bob", "sadness", ConnectionError())
        return await asyncio.gather(*runs, return_exceptions=True)

    agent = framework(
        style, lambda context: of(framework.user(context)), [build], placement=placement
    )
    done, error = asyncio.run(both())
    assert done == "done" and isinstance(error, ConnectionError)
    assert [cause for _, cause, *_ in outcomes(of("ann"))] == ["build", "secret of ann"]
    assert [cause for _, cause, *_ in outcomes(of("bob"))] == ["secret of bob", agent.model_name]
    for user, own, other in [("ann", "pride", "sadness"), ("bob", "sadness", "pride")]:
        seen = "".join(str(r) for r in agent.requests if f"Task for {user}." in str(r))
        assert f"feeling: {own}" in seen and other not in seen
        assert set(re.findall(r"secret of (\w+)", seen)) == {user}


def test_a_function_that_picks_no_emotions_stops_the_run(make):
    with pytest.raises(InvalidInput, match="must return an Emotions, got NoneType"):
        make(lambda context: None).run("done")


# Faults


@pytest.mark.parametrize(("style", "placement"), [("sync", "history"), ("stream", "system")])
def test_a_store_fault_is_logged_and_the_run_goes_on(framework, tmp_path, caplog, style, placement):
    (tmp_path / "taken").write_text("a file, where a directory should be")
    emotions = Emotions("tester", store=FileStore(tmp_path / "taken"))
    agent = framework(style, emotions, [flaky(1)], placement=placement)
    assert agent.run(feel(), *builds(2), "done") == "done"
    refusal, *results = agent.requests[-1].results
    assert "unavailable" in refusal and str(tmp_path) not in refusal
    assert results == ["failed: no space left", "built"]
    assert any(r.name == "affect" and "taken" in r.getMessage() for r in caplog.records)


def test_on_fault_is_told_of_each_fault(framework, tmp_path):
    (tmp_path / "taken").write_text("a file, where a directory should be")
    emotions, faults = Emotions("tester", store=FileStore(tmp_path / "taken")), []
    assert framework("sync", emotions, on_fault=faults.append).run(feel(), "done") == "done"
    assert faults and all(isinstance(fault, affect.StoreError) for fault in faults)


def test_an_archive_is_asked_for_this_conversation_alone(framework, emotions):
    class Archive:
        def recall(self, query, *, audience, session):
            return f"{query}, for {audience} in {session}"

    agent = framework("sync", emotions, archive=Archive())
    agent.run(Call("emotions", {"action": "recall", "query": "deploys"}), "done", thread="chat")
    assert agent.requests[-1].results == ["deploys, for None in chat"]


def test_a_passing_fault_keeps_the_prefix(make, emotions):
    emotions.feel({"joy": 0.8}, cause="merged")
    path = emotions.store.path(emotions.key)
    good = path.read_bytes()

    def put(data):
        return lambda: path.write_bytes(data) and None

    agent = make(emotions, [flaky(0)], details=False)  # a write would set the damaged file aside
    agent.run(put(b"{"), Call("build"), put(good), Call("build"), "done")
    assert_each_extends_the_last(agent.requests)
    assert agent.requests[-1].blocks == [emotions.prompt_block()]


def test_a_damaged_file_in_mid_run_keeps_the_prefix(make, emotions):
    def damage():
        emotions.store.path(emotions.key).write_bytes(b"{")

    agent = make(emotions, [flaky(0)])
    assert agent.run(feel(), damage, Call("build"), "done") == "done"
    assert_each_extends_the_last(agent.requests)


@pytest.mark.parametrize(("style", "placement"), [("async", "history"), ("stream", "system")])
def test_the_store_is_never_used_on_the_event_loop(framework, style, placement):
    threads = set()

    class Watched(MemoryStore):
        def load(self, agent):
            threads.add(threading.current_thread())
            return super().load(agent)

        def update(self, agent, change):
            threads.add(threading.current_thread())
            return super().update(agent, change)

        def keep_notes(self, agent, notes):
            threads.add(threading.current_thread())
            super().keep_notes(agent, notes)

    agent = framework(style, Emotions("tester", store=Watched()), [flaky(1)], placement=placement)
    with pytest.raises(ConnectionError):
        agent.run(feel(), *builds(2), ConnectionError())
    assert threads and threading.current_thread() not in threads
    # Nor on its default executor, which calls that wait for one agent's lock would fill.
    assert {thread.name for thread in threads} == {"affect"}


# Options


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "loud"},
        {"placement": "user"},
        {"exempt": "build"},
        {"emotions": "ann"},
        {"details": "no"},
        {"people": 1},
        {"audience": "ann"},
        {"tool": None},
        {"user": "ann"},
        {"escalate_to": "gpt-5"},
        {"judge": "gpt-5"},
        {"hear": "yes"},
        {"stop": 1},
    ],
)
def test_a_bad_option_is_refused_at_once(emotions, options):
    for framework in PydanticAI, LangChain, OpenAIAgents:
        with pytest.raises(InvalidInput, match=f"^{next(iter(options))} must"):
            framework("sync", **{"emotions": emotions} | options)


@pytest.mark.parametrize(
    ("module", "package", "extra"),
    [
        ("pydantic_ai", "pydantic_ai", "pydantic-ai"),
        ("langchain", "langchain", "langchain"),
        ("openai_agents", "agents", "openai-agents"),
        ("mcp", "mcp", "mcp"),
    ],
)
def test_a_missing_extra_says_what_to_install(module, package, extra):
    code = f"import sys; sys.modules[{package!r}] = None; import affect.integrations.{module}"
    assert f'pip install ".[{extra}]"' in python("-c", code, check=False).stderr
