"""The providers' real SDKs, under each framework, against a server that enforces their rules."""

import asyncio
import json
import re
from contextlib import closing

import agents
import anthropic
import openai
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt, wrap_model_call
from langchain.agents.structured_output import ProviderStrategy
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.messages import messages_from_dict, messages_to_dict
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI
from pydantic_ai.capabilities import WebSearch
from pydantic_ai.messages import ModelMessagesTypeAdapter, sanitize_messages
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.ui.ag_ui import AGUIAdapter
from pydantic_ai.ui.vercel_ai import VercelAIAdapter

from affect import Emotions, Stuck
from affect._util import warn_once
from affect.integrations.langchain import EmotionsMiddleware
from affect.integrations.openai_agents import with_emotions
from affect.integrations.pydantic_ai import EmotionsCapability
from affect.stores import FileStore
from tests.integrations.frameworks.drivers import (
    SYSTEM,
    Call,
    FourMethods,
    Verdict,
    builds,
    feel,
    flaky,
)
from tests.integrations.frameworks.providers import BOUND, Provider, Search
from tests.support import ROOT, outcomes, python

PLACEMENTS = pytest.mark.parametrize("placement", ["history", "system"])


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setattr(pydantic_ai.models, "ALLOW_MODEL_REQUESTS", True)
    with closing(Provider()) as server:
        yield server


@pytest.fixture
def other():
    """Another provider."""
    with closing(Provider()) as server:
        yield server


def build() -> str:
    """Build the project."""
    return "built"


def client(kind, url):
    return kind(api_key="none", base_url=url, max_retries=0)


# Each of these makes a new agent, as a new process would, and returns the history as JSON.


def pydantic_turn(
    url, emotions, history=None, *, model=None, through=None, chat=None, settings=None, **options
):
    claude = AnthropicProvider(anthropic_client=client(anthropic.AsyncAnthropic, url))
    agent = pydantic_ai.Agent(
        model or AnthropicModel(BOUND, provider=claude),
        instructions=SYSTEM,
        tools=[build],
        model_settings=settings or {"max_tokens": 1000},
        capabilities=[EmotionsCapability(emotions, **options), *([] if model else [WebSearch()])],
    )
    messages = ModelMessagesTypeAdapter.validate_json(history or "[]")
    if through:
        messages = sanitize_messages(through.load_messages(through.dump_messages(messages)))
    result = agent.run_sync("Go on.", message_history=messages, conversation_id=chat)
    return result.all_messages_json()


def langchain_turn(url, emotions, history=None, *, model=None, prompt="Go on.", own=(), **options):
    model = model or ChatAnthropic(model=BOUND, api_key="none", base_url=url, max_tokens=1000)
    agent = create_agent(
        model,
        [build],
        system_prompt=SYSTEM,
        response_format=options.pop("response_format", None),
        middleware=[*own, EmotionsMiddleware(emotions, **options)],
    )
    messages = [*messages_from_dict(json.loads(history or "[]")), *filter(None, [prompt])]
    return json.dumps(messages_to_dict(agent.invoke({"messages": messages})["messages"]))


def agents_turn(url, emotions, history=None, *, model=None, agent=None, run=None, **options):
    model = model or agents.OpenAIResponsesModel(BOUND, client(openai.AsyncOpenAI, url))
    tools = [agents.function_tool(build)]
    plain = agents.Agent("builder", instructions=SYSTEM, model=model, tools=tools, **agent or {})
    items = [*json.loads(history or "[]"), {"role": "user", "content": "Go on."}]
    running = agents.Runner.run(with_emotions(plain, emotions, **options), items, **run or {})
    return json.dumps(asyncio.run(running).to_input_list())


def blocks(provider):
    """The blocks that the model last read."""
    found = re.findall(r"<emotions>.*?</emotions>", provider.seen[-1])
    return [json.loads(f'"{block}"') for block in found]


def converse(provider, emotions, turn, **options):
    """Three runs, with the block changing within one and between two. Nothing may be refused."""
    history, shown = None, [emotions.prompt_block()]

    def look():
        shown.append(emotions.prompt_block())

    provider.script = [feel(), look, Call("build"), "one"]
    history = turn(provider.url, emotions, history, **options)
    emotions.feel({"fear": 1}, cause="a bad deploy")
    provider.script = [look, "two"]
    history = turn(provider.url, emotions, history, **options)
    provider.script = [feel("a rude review", "anger", 1), look, "three"]
    turn(provider.url, emotions, history, **options)
    assert provider.refusals == []
    assert len(set(shown)) == 4 and blocks(provider) == shown
    return shown


# The prefix


def test_the_server_does_refuse_an_edited_prefix(provider, emotions):
    counting = dynamic_prompt(lambda request: f"Turn {len(request.messages)}.")
    provider.script = [Call("build"), "done"]
    with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
        langchain_turn(provider.url, emotions, own=[counting])


@PLACEMENTS
@pytest.mark.parametrize("turn", [pydantic_turn, langchain_turn, agents_turn])
def test_claude_keeps_its_reasoning_while_the_block_changes(provider, emotions, turn, placement):
    converse(provider, emotions, turn, placement=placement)
    last = provider.requests[-1]
    system = json.dumps(last.get("system") or last["instructions"])
    assert system.count("<emotions>") == (placement == "system")


@pytest.mark.parametrize("turn", [pydantic_turn, langchain_turn, agents_turn])
def test_claude_keeps_its_reasoning_while_a_character_changes(provider, emotions, turn):
    provider.script = [feel(), Call("build"), "done"]
    turn(provider.url, emotions, mode="character")
    assert provider.refusals == []
    assert json.dumps(emotions.prompt_block(mode="character"))[1:-1] in provider.seen[-1]


def chat_model(turn, url, name, settings=None):
    sdk = client(openai.AsyncOpenAI, url)
    if turn is pydantic_turn:
        return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=sdk), settings=settings)
    if turn is langchain_turn:
        return ChatOpenAI(model=name, api_key="none", base_url=url)
    return agents.OpenAIChatCompletionsModel(name, sdk)


@pytest.mark.parametrize("turn", [pydantic_turn, langchain_turn, agents_turn])
def test_a_reader_a_judge_and_an_escalation_each_reach_their_model(provider, emotions, turn):
    roles = "model", "hear", "judge", "escalate_to"
    provider.script = ["thanks 0.5", Call("build"), Call("build"), "Yes.", "done"]
    turn(provider.url, emotions, **{role: chat_model(turn, provider.url, role) for role in roles})
    asked = [request["model"] for request in provider.requests]
    assert asked == ["hear", "model", "model", "judge", "escalate_to"]
    assert emotions.state().episodes[0].act == "thanks"


@PLACEMENTS
@pytest.mark.parametrize("through", [VercelAIAdapter, AGUIAdapter])
def test_a_history_may_pass_through_a_browser(provider, emotions, through, placement):
    converse(provider, emotions, pydantic_turn, through=through, placement=placement)


def test_answers_without_ids_or_reasoning_get_their_reminders_back_too(provider, emotions):
    def turn(url, *arguments):
        gpt = OpenAIProvider(openai_client=client(openai.AsyncOpenAI, url))
        model = OpenAIChatModel("local", provider=gpt)
        return pydantic_turn(url, *arguments, model=model, through=VercelAIAdapter, chat="one")

    converse(provider, emotions, turn)


def test_reasoning_may_lose_its_ids(provider, emotions):
    def turn(url, *arguments):
        config = agents.RunConfig(reasoning_item_id_policy="omit")
        return agents_turn(url, *arguments, run={"run_config": config})

    converse(provider, emotions, turn)
    thoughts = [item for item in provider.requests[-1]["input"] if item.get("type") == "reasoning"]
    assert thoughts and not any("id" in item for item in thoughts)


ELSEWHERE = """
import asyncio, sys, agents, openai, affect
from affect.integrations.openai_agents import with_emotions

agents.set_tracing_disabled(True)
url, name, session, store = sys.argv[1:]
model = agents.OpenAIResponsesModel(name, openai.AsyncOpenAI(api_key="none", base_url=url))
emotions = affect.Emotions("tester", store=affect.stores.FileStore(store))
agent = with_emotions(agents.Agent("builder", model=model), emotions)
asyncio.run(agents.Runner.run(agent, "Go on.", session=agents.SQLiteSession("one", session)))
"""


def test_another_process_carries_a_session_on(provider, tmp_path):
    provider.script = [feel(), "one", "two"]
    for _ in range(2):
        python("-c", ELSEWHERE, provider.url, BOUND, tmp_path / "db", tmp_path / "store", cwd=ROOT)
    assert provider.refusals == []
    assert len(blocks(provider)) == 2

    store = FileStore(tmp_path / "store")
    assert store.notes("tester") and "Go on" not in str(store.notes("tester"))
    Emotions("tester", store=store).delete()
    assert store.notes("tester") == {}


def test_a_store_of_four_methods_has_its_notes_kept_in_the_process(provider):
    emotions = Emotions("tester", store=FourMethods())
    model = agents.OpenAIResponsesModel(BOUND, client(openai.AsyncOpenAI, provider.url))
    agent = with_emotions(agents.Agent("builder", model=model), emotions)

    async def talk():
        with closing(agents.SQLiteSession("one")) as session:
            for _ in range(2):
                await agents.Runner.run(agent, "Go on.", session=session)

    provider.script = [feel(), "one", "two"]
    asyncio.run(talk())
    assert provider.refusals == [] and len(blocks(provider)) == 2


@PLACEMENTS
def test_claude_given_by_name_gets_reminders(provider, emotions, placement):
    def turn(url, *arguments):
        gateway = agents.OpenAIProvider(openai_client=client(openai.AsyncOpenAI, url))
        run = {"run_config": agents.RunConfig(model_provider=gateway)}
        return agents_turn(url, *arguments, model=BOUND, run=run, placement=placement)

    converse(provider, emotions, turn)


@PLACEMENTS
def test_a_history_that_the_server_keeps_gets_the_news(provider, emotions, placement):
    options = {"api_key": "none", "base_url": provider.url, "use_previous_response_id": True}
    model = ChatOpenAI(model="gpt-5", **options)
    converse(provider, emotions, langchain_turn, model=model, placement=placement)
    assert provider.requests[-1]["previous_response_id"]


# Escalating and resuming

KEY = "sk-FIRST-1234"
EXTRAS = {"extra_headers": {"X-Key": KEY}, "extra_body": {"key": KEY}}


@pytest.fixture
def stuck(emotions):
    """Options under which a run is stuck from its first request: a prompt would ease the alarm."""

    def fail(text):
        for _ in range(3):
            own.observe(tool="deploy", ok=False, output="no space left")

    own = emotions.within(session="own")
    return {"emotions": own, "hear": fail}


def escalate(turn, first, second, stuck):
    """Give the agent a temperature and extras, as its framework would, and let it escalate."""
    settings = EXTRAS | {"temperature": 0.25}

    @wrap_model_call
    def configure(request, handler):
        return handler(request.override(model_settings=settings))

    if turn is agents_turn:
        extras = {"extra_query": {"key": KEY}, "extra_args": {"user": KEY}}
        options = {"agent": {"model_settings": agents.ModelSettings(**settings, **extras)}}
    else:
        options = {"settings": settings} if turn is pydantic_turn else {"own": [configure]}
    second.script = ["done"]
    model, strong = chat_model(turn, first.url, "weak"), chat_model(turn, second.url, "strong")
    turn(first.url, model=model, escalate_to=strong, **stuck, **options)
    assert [(each["model"], each["temperature"]) for each in second.requests] == [("strong", 0.25)]
    return second.received[0]


@pytest.mark.parametrize("turn", [pydantic_turn, langchain_turn, agents_turn])
def test_another_server_gets_the_agents_settings_but_no_extras(provider, other, stuck, turn):
    assert KEY not in escalate(turn, provider, other, stuck)


@pytest.mark.parametrize("turn", [pydantic_turn, agents_turn])
def test_the_same_server_gets_the_extras_too(provider, stuck, turn):
    assert f"x-key: {KEY}".lower() in escalate(turn, provider, provider, stuck).lower()


def test_each_model_has_its_own_settings_alone(provider, other, emotions):
    theirs = {"extra_headers": {"X-Other": "sk-SECOND"}, "top_p": 0.5}
    model = chat_model(pydantic_turn, provider.url, "weak", EXTRAS | {"max_tokens": 77})
    strong = chat_model(pydantic_turn, other.url, "strong", theirs)
    capability = EmotionsCapability(emotions, escalate_to=strong)
    agent = pydantic_ai.Agent(
        model, tools=[flaky(3, pydantic_ai.ModelRetry("no"))], retries=9, capabilities=[capability]
    )
    provider.script, other.script = [*builds(3), "done"], builds(1)
    assert agent.run_sync("Go.").output == "done"
    assert [KEY in each and "SECOND" not in each for each in provider.received] == [True] * 4
    assert "sk-SECOND" in other.received[0] and KEY not in other.received[0]
    assert other.requests[0].keys() - {"stream", "tool_choice"} == {
        "model",
        "messages",
        "tools",
        "top_p",
    }


def test_claudes_cache_settings_do_not_reach_another_provider(provider, other, stuck):
    other.script, strong = ["done"], chat_model(langchain_turn, other.url, "strong")
    own = [AnthropicPromptCachingMiddleware()]
    langchain_turn(provider.url, own=own, escalate_to=strong, **stuck)
    assert "cache_control" not in other.received[0]


ON_THE_SERVER = pytest.mark.parametrize(
    "kept_by", ["auto_previous_response_id", "previous_response_id", "conversation_id"]
)


def on_the_server(provider, kept_by, failures, emotions, **options):
    """Return a function that runs the agent on a conversation which has had one exchange."""
    model = agents.OpenAIResponsesModel("weak", client(openai.AsyncOpenAI, provider.url))
    plain = agents.Agent("builder", model=model, tools=[agents.function_tool(flaky(failures))])
    agent, arguments = with_emotions(plain, emotions, **options), {kept_by: True}
    if kept_by != "auto_previous_response_id":
        provider.script = ["Hello."]
        first = asyncio.run(agents.Runner.run(plain, "Hi.", conversation_id="conv_1"))
        arguments[kept_by] = "conv_1" if kept_by == "conversation_id" else first.last_response_id

    def run(input):
        return asyncio.run(agents.Runner.run(agent, input, **arguments)).final_output

    return run


@ON_THE_SERVER
def test_a_stopped_run_resumes_a_conversation_that_the_server_keeps(provider, emotions, kept_by):
    run = on_the_server(provider, kept_by, 7, emotions, stop=True)
    provider.script = [*builds(8), "done"]
    with pytest.raises(Stuck) as caught:
        run("Build it.")
    assert run(caught.value.history) == "done"
    seen = provider.seen[-1]
    assert (seen.count("Build it."), seen.count("function_call_output")) == (1, 8)
    assert seen.count('"Hi."') == (kept_by != "auto_previous_response_id")


@ON_THE_SERVER
@pytest.mark.parametrize("api", [agents.OpenAIChatCompletionsModel, agents.OpenAIResponsesModel])
def test_a_model_that_lacks_the_conversation_is_not_escalated_to(
    provider, other, stuck, caplog, kept_by, api
):
    warn_once.cache_clear()
    url = other.url if api is agents.OpenAIResponsesModel else provider.url
    strong = api("strong", client(openai.AsyncOpenAI, url))
    run = on_the_server(provider, kept_by, 9, escalate_to=strong, **stuck)
    provider.script = [Call("build"), "done"]
    assert run("Build it.") == "done"
    assert {request["model"] for request in provider.requests} == {"weak"} and not other.received
    assert caplog.text.count("the server keeps this conversation") == 1


@ON_THE_SERVER
def test_a_model_on_the_same_server_is_escalated_to(provider, emotions, kept_by):
    strong = agents.OpenAIResponsesModel("strong", client(openai.AsyncOpenAI, provider.url))
    run = on_the_server(provider, kept_by, 3, emotions, escalate_to=strong)
    provider.script = [*builds(4), "done"]
    assert run("Build it.") == "done"
    assert [request["model"] for request in provider.requests[-3:]] == ["weak", "strong", "weak"]
    assert "Build it." in provider.seen[-2]


# Tools


@PLACEMENTS
@pytest.mark.parametrize("turn", [pydantic_turn, langchain_turn])
def test_a_reminder_waits_for_a_server_tools_result(provider, emotions, turn, placement):
    provider.script = [[Search(), feel()], Call("build"), "done"]
    turn(provider.url, emotions, placement=placement)
    assert provider.refusals == []
    assert ["server_tool_use" in seen for seen in provider.seen] == [False, True, True]
    assert [seen.count("<emotions>") for seen in provider.seen] == [1, 1, 2]


@pytest.mark.parametrize("turn", [pydantic_turn, langchain_turn])
def test_a_paused_turn_goes_on_without_a_reminder(provider, emotions, turn):
    def news():
        emotions.feel({"joy": 0.9}, cause="merged")

    provider.script = [news, Search(), Call("build"), "done"]
    history = turn(provider.url, emotions)
    if turn is langchain_turn:  # which leaves it to its caller to go on
        turn(provider.url, emotions, history, prompt=None)
    assert provider.refusals == []
    assert [seen.count("<emotions>") for seen in provider.seen] == [1, 1, 2]


def test_our_tool_does_not_use_up_a_required_choice(provider, emotions):
    provider.script = [feel(), feel(), [feel(), Call("build")], feel(), "done"]
    settings = agents.ModelSettings(tool_choice="required")
    agents_turn(provider.url, emotions, agent={"model_settings": settings})
    choices = [request.get("tool_choice") for request in provider.requests]
    assert choices == ["required"] * 3 + [None] * 2


@pytest.mark.parametrize("how", ["provider strategy", "bare schema", "agents", "pydantic"])
def test_optional_arguments_stay_optional_on_chat_completions(provider, emotions, how):
    provider.script = [feel(), '{"passed": true}']
    gpt = client(openai.AsyncOpenAI, provider.url)
    if how == "agents":
        model = agents.OpenAIChatCompletionsModel("gpt-4.1", gpt)
        agents_turn(provider.url, emotions, model=model, agent={"output_type": Verdict})
    elif how == "pydantic":
        model = OpenAIChatModel("gpt-4.1", provider=OpenAIProvider(openai_client=gpt))
        pydantic_turn(provider.url, emotions, model=model)
    else:
        model = ChatOpenAI(model="gpt-4.1", api_key="none", base_url=provider.url)
        wanted = Verdict if how == "bare schema" else ProviderStrategy(Verdict)
        langchain_turn(provider.url, emotions, model=model, response_format=wanted)
        assert all(tool["function"]["strict"] for tool in provider.requests[0]["tools"])
    assert outcomes(emotions) == [("felt", "a clean diff", 1, True)]


@pytest.mark.parametrize("turn", [pydantic_turn, langchain_turn])
def test_gemini_may_judge_on_one_scale_alone(provider, emotions, turn):
    options = {"api_key": "none", "base_url": provider.url}
    if turn is langchain_turn:
        model = ChatGoogleGenerativeAI(model="gemini-2.5-pro", vertexai=False, **options)
    else:
        model = GoogleModel("gemini-2.5-pro", provider=GoogleProvider(**options))
    call = Call("emotions", feel().arguments | {"appraisal": {"control": 0.5}})
    provider.script = [call, "done"]
    turn(provider.url, emotions, model=model)
    assert emotions.state().episodes[0].appraisal.control == 0.5


@pytest.mark.parametrize("turn", [pydantic_turn, langchain_turn, agents_turn])
def test_the_tool_can_be_left_out(provider, emotions, turn):
    provider.script = ["done"]
    turn(provider.url, emotions, tool=False)
    assert {tool["name"] for tool in provider.requests[0]["tools"]} - {"web_search"} == {"build"}
    assert blocks(provider) == [emotions.prompt_block()]
