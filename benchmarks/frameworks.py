"""The CPU time that each adapter adds to its framework.

    python -m benchmarks.frameworks

A turn is one message, one tool call and one answer, on a file store. The model answers at once,
so the ratios are far above real ones. Agents with and without affect take turns, so that both
meet the same load.
"""

import argparse
import asyncio
import itertools
import statistics
import tempfile
import time

import agents
import pydantic_ai
from agents.testing import assistant_message, function_call
from langchain.agents import create_agent
from langchain_core import messages as lc
from langchain_core.language_models import GenericFakeChatModel
from pydantic_ai import messages as pai
from pydantic_ai.models.function import FunctionModel

import affect
from affect.integrations.langchain import EmotionsMiddleware
from affect.integrations.openai_agents import with_emotions
from affect.integrations.pydantic_ai import EmotionsCapability

ids = map(str, itertools.count())
ANSWER = "The parcel left the depot this morning. " * 10


def look_up(order: str) -> str:
    """Look up an order."""
    return f"order {order} has left"


def alternately(call, answer):
    while True:
        yield call(next(ids))
        yield answer(next(ids))


# Each returns a function from a history and a conversation's id to the history after one turn.


def pydantic_turn(emotions):
    replies = alternately(
        lambda id: pai.ToolCallPart("look_up", {"order": id}, id), lambda _: pai.TextPart(ANSWER)
    )

    async def reply(messages, info):
        return pai.ModelResponse([next(replies)])

    capabilities = [EmotionsCapability(emotions)] if emotions else []
    agent = pydantic_ai.Agent(FunctionModel(reply), tools=[look_up], capabilities=capabilities)

    async def turn(history, chat):
        result = await agent.run("Where is it?", message_history=history, conversation_id=chat)
        return result.all_messages()

    return turn


def langchain_turn(emotions):
    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

    def call(id):
        return lc.AIMessage("", tool_calls=[{"name": "look_up", "args": {"order": id}, "id": id}])

    middleware = [EmotionsMiddleware(emotions)] if emotions else []
    model = Model(messages=alternately(call, lambda _: ANSWER))
    agent = create_agent(model, [look_up], middleware=middleware)

    async def turn(history, chat):
        config = {"configurable": {"thread_id": chat}}
        return (await agent.ainvoke({"messages": [*history, "Where is it?"]}, config))["messages"]

    return turn


def agents_turn(emotions):
    replies = alternately(
        lambda id: function_call("look_up", {"order": id}, call_id=id),
        lambda id: assistant_message(ANSWER, item_id=id),
    )

    class Model(agents.Model):
        stream_response = None

        async def get_response(self, *_, **__):
            return agents.ModelResponse([next(replies)], agents.Usage(requests=1), None)

    agent = agents.Agent("clerk", model=Model(), tools=[agents.function_tool(look_up)])
    agent = with_emotions(agent, emotions) if emotions else agent

    async def turn(history, chat):
        items = [*history, {"role": "user", "content": "Where is it?"}]
        config = agents.RunConfig(group_id=chat, tracing_disabled=True)
        return (await agents.Runner.run(agent, items, run_config=config)).to_input_list()

    return turn


async def measure(make, earlier, is_full, rounds):
    """Return the median milliseconds of a turn, without affect and with it."""
    with tempfile.TemporaryDirectory() as directory:
        emotions = affect.Emotions("clerk", store=affect.stores.FileStore(directory))
        if is_full:
            emotions.store.keep_notes(emotions.key, {f"{n:032}": "x" * 40 for n in range(4096)})
        turns, histories, times = [make(None), make(emotions)], [[], []], [[], []]
        for _, i in itertools.product(range(earlier), range(2)):
            histories[i] = await turns[i](histories[i], "long")
        for _, i in itertools.product(range(rounds), range(2)):
            start = time.process_time()
            await turns[i](histories[i], "long" if earlier else next(ids))
            times[i].append(1000 * (time.process_time() - start))
    return map(statistics.median, times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    rounds = parser.parse_args().rounds
    agents.set_tracing_disabled(True)
    makers = {"Pydantic AI": pydantic_turn, "LangChain": langchain_turn, "Agents SDK": agents_turn}
    cases = {"first turn": (0, False), "first, full notes": (0, True), "31st turn": (30, False)}
    print("| framework | case | bare, ms | with affect, ms | ratio |\n|---|---|---|---|---|")
    for (name, make), (title, case) in itertools.product(makers.items(), cases.items()):
        bare, ours = asyncio.run(measure(make, *case, rounds))
        print(f"| {name} | {title} | {bare:.1f} | {ours:.1f} | {ours / bare:.2f} |")


if __name__ == "__main__":
    main()
