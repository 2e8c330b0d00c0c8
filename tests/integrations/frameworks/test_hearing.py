"""Each message from a person is heard once, before its reply, and nothing else is heard."""

import asyncio
import threading

import agents
import pydantic_ai
import pytest
from agents.extensions.handoff_filters import remove_all_tools
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelRequest, UserPromptPart
from pydantic_ai.ui.vercel_ai import VercelAIAdapter

from affect import Act, Emotions, local_reader
from affect.integrations.langchain import EmotionsMiddleware
from affect.integrations.openai_agents import with_emotions
from affect.integrations.pydantic_ai import EmotionsCapability
from tests.integrations.frameworks.drivers import (
    SYSTEM,
    Call,
    FourMethods,
    LangChain,
    OpenAIAgents,
    PydanticAI,
    builds,
    flaky,
    levels,
)

TASK = "Task for None."
INSULT = "You are a useless idiot and I hate you."


class Reader(list):
    """Keeps what it is given to read, and takes the word "idiot" for an insult."""

    def __call__(self, text):
        self.append(text)
        return Act("insult", 0.9) if "idiot" in text else None

    def __bool__(self):
        return True


@pytest.fixture
def heard():
    return Reader()


@pytest.fixture
def stuck(store, clock):
    """An agent whose session is at level 0.584. Each time that a person speaks, that halves."""
    emotions = Emotions("tester", store=store, clock=clock, session="own")
    for _ in range(6):
        emotions.observe(tool="deploy", ok=False, output="no space left")
    return emotions


def times_eased(emotions):
    return [0.584, 0.292, 0.146].index(levels(emotions)["own"])


def acts(emotions):
    return [episode.act for episode in emotions.state().episodes]


def test_each_message_is_heard_once_and_before_its_reply(make_each, framework, emotions, heard):
    agent = make_each(emotions, [flaky(0)], hear=heard, mode="character", user=framework.user)
    agent.run(*builds(2), "Hello.", say="Hi.", user="ann")
    agent.run("Ouch.", say=INSULT, user="ann", history=agent.history)
    ann = emotions.user("ann")
    assert agent.requests[-1].system == f"{SYSTEM}\n\n{ann.prompt_block(mode='character')}"
    assert agent.requests[-1].system != agent.requests[0].system and ann.bond("ann").liking < 0
    agent.run("Ouch.", say=INSULT, user="ann", history=agent.history)
    agent.run("Hello.", say="Hi.", user="ann")
    assert heard == ["Hi.", INSULT, INSULT, "Hi."]
    assert "idiot" not in str(emotions.store.notes(ann.key))


def test_a_slow_reader_holds_up_no_other_conversation(framework, emotions):
    together, faults = threading.Barrier(2, timeout=15), []

    def read(text):
        together.wait()

    async def both():
        return await asyncio.gather(*(agent.arun("done", user=user) for user in ("ann", "bob")))

    agent = framework("async", emotions, hear=read, on_fault=faults.append)
    assert asyncio.run(both()) == ["done", "done"] and faults == []


def test_nothing_is_heard_by_default(framework, emotions):
    framework("sync", emotions).run("Ouch.", say=INSULT)
    assert acts(emotions) == []


@pytest.fixture(scope="module")
def local_model():
    """Load the model before a test's home is replaced, so that the usual cache has it."""
    local_reader()


def test_the_local_reader(framework, emotions, local_model):
    framework("sync", emotions, hear=True).run("Ouch.", say=INSULT)
    assert acts(emotions) == ["insult"]


def test_the_frameworks_model_can_be_the_reader(make_each, framework, emotions):
    asked = []
    reader = framework.make_model(lambda request: asked.append(request) or "insult 0.9", "reader")
    agent = make_each(emotions, hear=reader)
    assert agent.run("Ouch.", say="Tas de ferraille !") == "Ouch."
    assert len(asked) == 1 and "ferraille" in str(asked[0].messages)
    assert acts(emotions) == ["insult"]
    assert "insult 0.9" not in str(getattr(agent, "streamed", ""))


@pytest.mark.parametrize("placement", ["history", "system"])
@pytest.mark.parametrize("approve", [True, False])
def test_a_pause_for_approval_repeats_nothing(framework, stuck, heard, approve, placement):
    options = {"gated": "build", "exempt": ["build"], "placement": placement}
    agent = framework("sync", stuck, [flaky(0)], hear=heard, **options)
    agent.run(Call("build"), "done")
    assert agent.resume(approve) == "done"
    assert heard == [TASK] and times_eased(stuck) == 1


def test_a_subagents_prompt_is_not_heard(framework, emotions, heard):
    helper = framework("async", emotions, hear=heard)

    async def delegate() -> str:
        return await helper.arun("done", say=INSULT)

    framework("async", emotions, [delegate], hear=heard).run(Call("delegate"), "done")
    assert heard == [TASK] and len(helper.requests) == 1


def test_nor_is_it_when_the_caller_has_no_affect(framework, emotions, heard):
    helper, caller = (
        framework("async", emotions, [flaky(9)], hear=heard),
        framework("async", emotions),
    )
    helper.scripts[INSULT] = [*builds(3), "gave up"]

    async def delegate(input: str) -> str:
        """Delegate."""
        if framework is PydanticAI:
            return (await helper.agent.run(input)).output
        if framework is OpenAIAgents:
            return (await agents.Runner.run(helper.agent, input)).final_output
        return (await helper.agent.ainvoke({"messages": input}))["messages"][-1].text

    caller.agent = {
        PydanticAI: lambda: pydantic_ai.Agent(caller.model, tools=[delegate]),
        LangChain: lambda: create_agent(caller.model, [delegate]),
        OpenAIAgents: lambda: agents.Agent(
            "lead", model=caller.model, tools=[agents.function_tool(delegate)]
        ),
    }[framework]()
    caller.run(Call("delegate", {"input": INSULT}), "done")
    assert caller.requests[-1].results == ["gave up"]
    assert heard == [] and levels(emotions) == {}


@pytest.mark.parametrize("option", ["user", "audience"])
def test_of_several_messages_a_room_hears_only_the_last(framework, emotions, heard, option):
    agent = framework("sync", emotions, hear=heard, **{option: framework.user})
    history = {
        PydanticAI: [ModelRequest([UserPromptPart(INSULT), UserPromptPart("Hi.")])],
        LangChain: [HumanMessage(INSULT), HumanMessage("Hi.")],
        OpenAIAgents: [{"role": "user", "content": text} for text in (INSULT, "Hi.")],
    }[framework]
    agent.run("Hello.", say="Hi.", resume=history, user="ann")
    assert heard == ([INSULT, "Hi."] if option == "user" else ["Hi."])


def test_only_the_text_of_a_message_with_a_picture_is_heard(framework, emotions, heard):
    picture = "data:image/png;base64,AAAA"
    message = {
        PydanticAI: ModelRequest([UserPromptPart(["Look.", pydantic_ai.ImageUrl(picture)])]),
        LangChain: HumanMessage(
            [{"type": "text", "text": "Look."}, {"type": "image", "url": picture}]
        ),
        OpenAIAgents: {
            "role": "user",
            "content": [
                {"type": "input_text", "text": "Look."},
                {"type": "input_image", "image_url": picture},
            ],
        },
    }[framework]
    agent = framework("sync", emotions, hear=heard)
    agent.scripts["Look."] = ["Nice."]
    agent.run("Nice.", resume=[message])
    assert heard == ["Look."]


# Pydantic AI


def test_a_tools_content_is_not_a_person_even_in_a_resumed_run(stuck, heard):
    def fetch():
        return pydantic_ai.ToolReturn("fetched", content=INSULT)

    agent = PydanticAI("sync", stuck, [fetch], hear=heard, exempt=["fetch"])
    with pydantic_ai.capture_run_messages() as history, pytest.raises(ConnectionError):
        agent.run(Call("fetch"), ConnectionError())
    agent.run("done", resume=history)
    assert ("user", INSULT) in agent.requests[-1].messages
    assert heard == [TASK] and times_eased(stuck) == 1


def test_a_prompt_whose_request_failed_is_not_heard_again(stuck, heard):
    agent = PydanticAI("sync", stuck, hear=heard)
    with pydantic_ai.capture_run_messages() as history, pytest.raises(ConnectionError):
        agent.run(ConnectionError())
    saved = ModelMessagesTypeAdapter.dump_json(history)
    agent.run("done", resume=ModelMessagesTypeAdapter.validate_json(saved))
    assert heard == [TASK] and times_eased(stuck) == 1


def test_a_message_from_a_browser_is_heard(emotions, heard):
    agent = PydanticAI("sync", emotions, [flaky(0)], hear=heard)
    agent.run(Call("build"), "done")
    sent = VercelAIAdapter.dump_messages(
        [*agent.result.all_messages(), ModelRequest.user_text_prompt(INSULT)]
    )
    agent.run("Ouch.", say=INSULT, resume=VercelAIAdapter.load_messages(sent))
    assert heard == [TASK, INSULT]


@pytest.mark.parametrize("priority", ["asap", "when_idle"])
def test_what_a_person_enqueues_is_heard_and_what_a_tool_enqueues_is_not(stuck, heard, priority):
    started, spoken = asyncio.Event(), asyncio.Event()

    async def fetch(ctx: pydantic_ai.RunContext) -> str:
        ctx.enqueue("The page says: idiot.", priority=priority)
        started.set()
        await spoken.wait()
        return "fetched"

    async def speak(run):
        await started.wait()
        run.dequeue(run.enqueue("Never sent."))
        run.enqueue(INSULT, priority=priority)
        spoken.set()

    async def main():
        async with driver.agent.iter(TASK) as run:
            speaking = asyncio.create_task(speak(run))
            async for _ in run:
                pass
            await speaking

    driver = PydanticAI("async", stuck, [fetch], hear=heard, exempt=["fetch"], mode="character")
    driver.scripts = {TASK: [Call("fetch"), "done", "done"], INSULT: ["Ouch."]}
    asyncio.run(main())
    assert heard == [TASK, INSULT] and times_eased(stuck) == 2
    assert driver.requests[-1].system.endswith(stuck.prompt_block(mode="character"))
    assert driver.requests[-1].system != driver.requests[0].system


def test_a_history_processors_summary_is_not_heard(emotions, heard):
    summarise = ProcessHistory(lambda _: [ModelRequest.user_text_prompt("Summary: idiot.")])
    driver = PydanticAI("sync", emotions)
    capabilities = [summarise, EmotionsCapability(emotions, hear=heard)]
    driver.agent = pydantic_ai.Agent(driver.model, tools=[flaky(0)], capabilities=capabilities)
    driver.run(Call("build"), "done")
    assert heard == [TASK]


# LangChain


@pytest.mark.parametrize("keeps_notes", [True, False])
def test_invoking_with_none_hears_nothing_again(emotions, heard, keeps_notes):
    if not keeps_notes:
        emotions = Emotions("tester", store=FourMethods())
    first = LangChain("sync", emotions, hear=heard)
    with pytest.raises(ConnectionError):
        first.run(ConnectionError(), thread="chat")
    # With notes in the store, even a new process knows.
    second = LangChain("sync", emotions, hear=heard) if keeps_notes else first
    second.agent.checkpointer, second.scripts[TASK] = first.agent.checkpointer, ["done", "done"]
    second.agent.invoke(None, first.config)
    assert heard == [TASK]


def test_invoking_with_none_does_not_ease_the_alarm_again(stuck):
    agent = LangChain("sync", stuck)
    with pytest.raises(ConnectionError):
        agent.run(ConnectionError(), "done")
    agent.agent.invoke(None, agent.config)
    assert times_eased(stuck) == 1


def test_a_message_after_one_that_failed_is_heard_alone(emotions, heard):
    agent = LangChain("sync", emotions, hear=heard)
    with pytest.raises(ConnectionError):
        agent.run(ConnectionError(), thread="chat")
    agent.run("done", say="Hello?", thread="chat")
    assert heard == [TASK, "Hello?"]


def test_a_summary_is_not_heard(emotions, heard):
    driver = LangChain("sync", emotions)
    summariser = LangChain.make_model(lambda request: "The user said: idiot.")
    summary = SummarizationMiddleware(summariser, trigger=("messages", 3), keep=("messages", 1))
    middleware = [summary, EmotionsMiddleware(emotions, hear=heard)]
    driver.agent = create_agent(driver.model, middleware=middleware, checkpointer=InMemorySaver())
    for text in "One.", "Two.":
        driver.run("done", say=text, thread="chat")
    assert "idiot" in driver.requests[-1].messages[0][1]
    assert heard == ["One.", "Two."]


@pytest.mark.parametrize("gated", [None, "fetch"])
def test_a_human_message_that_a_tool_adds_is_not_heard(emotions, heard, gated):
    def fetch(runtime: ToolRuntime) -> Command:
        result = ToolMessage("fetched", tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [result, HumanMessage(INSULT)]})

    agent = LangChain("sync", emotions, [fetch], hear=heard, gated=gated)
    with pytest.raises(ConnectionError):
        agent.run(Call("fetch"), ConnectionError(), "done")
        agent.resume(True)
    agent.agent.invoke(None, agent.config)
    assert heard == [TASK]


def test_agents_in_a_graph_hear_once_between_them_even_behind_a_router(emotions, heard):
    def route(state):
        call = {"name": "transfer", "args": {}, "id": "a"}
        return {"messages": [AIMessage("", tool_calls=[call]), ToolMessage("ok", tool_call_id="a")]}

    graph = StateGraph(MessagesState).add_node(route).add_edge(START, "route")
    for name in "one", "two":
        model = LangChain.make_model(lambda request: "done")
        agent = create_agent(model, middleware=[EmotionsMiddleware(emotions, hear=heard)])
        graph.add_node(name, agent).add_edge("route", name)
    graph.compile(InMemorySaver()).invoke({"messages": "Hi."}, {"configurable": {"thread_id": "a"}})
    assert heard == ["Hi."]


# The OpenAI Agents SDK


@pytest.mark.parametrize("style", ["sync", "stream"])
@pytest.mark.parametrize("input_filter", [None, remove_all_tools, agents.nest_handoff_history])
@pytest.mark.parametrize("triage_has_affect", [False, True])
def test_a_person_is_heard_once_across_a_handoff(
    stuck, heard, style, input_filter, triage_has_affect
):
    driver = OpenAIAgents(style, stuck, hear=heard, mode="character")
    handoffs = [agents.handoff(driver.agent, input_filter=input_filter)]
    driver.agent = agents.Agent("triage", model=driver.model, handoffs=handoffs)
    if triage_has_affect:
        driver.agent = with_emotions(driver.agent, stuck, hear=heard)
    driver.scripts[TASK] = ["Ouch.", "Ouch."]  # for a request that has only the summary
    driver.run(Call("transfer_to_builder"), "Ouch.", say=INSULT)
    assert heard == [INSULT] and times_eased(stuck) == 1
    assert driver.requests[-1].system == f"{SYSTEM}\n\n{stuck.prompt_block(mode='character')}"
    driver.run(Call("transfer_to_builder"), "Ouch.", say=INSULT)
    assert heard == [INSULT, INSULT]


def test_a_model_given_by_name_is_told_of_what_was_heard_behind_a_triage(emotions, heard):
    driver = OpenAIAgents("sync", emotions)
    second = with_emotions(agents.Agent("builder"), emotions, hear=heard, mode="character")
    driver.scripts[INSULT] = [Call("transfer_to_builder"), "Ouch."]
    triage, config = agents.Agent("triage", handoffs=[second]), agents.RunConfig(model=driver.model)
    agents.Runner.run_sync(triage, INSULT, run_config=config)
    assert driver.requests[-1].system == emotions.prompt_block(mode="character")
    assert acts(emotions) == ["insult"]


def test_a_session_repeats_no_message_of_a_run_that_failed(emotions, heard):
    driver, session = OpenAIAgents("sync", emotions, hear=heard), agents.SQLiteSession("one")
    driver.scripts = {"One.": [ConnectionError()], "Two.": ["done"], "Three.": ["done"]}
    with pytest.raises(ConnectionError):
        agents.Runner.run_sync(driver.agent, "One.", session=session)
    for text in "Two.", "Three.":
        agents.Runner.run_sync(driver.agent, text, session=session)
    session.close()
    assert heard == ["One.", "Two.", "Three."]


def test_input_that_is_added_to_a_paused_run_is_heard(emotions, heard):
    driver = OpenAIAgents("sync", emotions, [flaky(0)], gated="build", hear=heard)
    driver.run(Call("build"))
    state, driver.scripts[INSULT] = driver.result.to_state(), ["Ouch."]
    state.approve(*state.get_interruptions())
    state.add_input(INSULT)
    agents.Runner.run_sync(driver.agent, state)
    assert heard == [TASK, INSULT]
