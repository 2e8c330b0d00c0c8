"""One interface over the three frameworks' real run loops. Only the model is scripted.

A script is a list of steps: the model's final text, a `Call` or a list of them, an exception to
raise, or a function that gives one of those when its turn comes.
"""

import asyncio
import itertools
import json
import re
from dataclasses import dataclass, field

import agents
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    ToolErrorMiddleware,
)
from langchain.agents.structured_output import ToolStrategy
from langchain_core import messages as lc
from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel
from pydantic_ai import messages as pai
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from affect.integrations.langchain import EmotionsMiddleware
from affect.integrations.openai_agents import with_emotions
from affect.integrations.pydantic_ai import EmotionsCapability
from affect.stores import MemoryStore

SYSTEM = "You build things."
_ids = itertools.count()


@dataclass
class Call:
    name: str
    arguments: object = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"call-{next(_ids)}")

    @property
    def json(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass
class Request:
    """What the model was given. `messages` holds pairs of a role and a text."""

    system: str
    messages: list
    tools: dict

    @property
    def blocks(self):
        text = "\n".join(text for _, text in self.messages)
        return re.findall(r"<emotions>.*?</emotions>", text, re.DOTALL)

    @property
    def results(self):
        return [text for role, text in self.messages if role == "tool"]

    def extends(self, earlier):
        start = self.messages[: len(earlier.messages)]
        return (self.system, self.tools, start) == (earlier.system, earlier.tools, earlier.messages)


class Verdict(BaseModel):
    passed: bool


class Driver:
    """An agent with affect, whose tools are plain functions.

    `keep` trims the history to that many of the latest tool calls. `gated` names a tool that needs
    approval. With `fatal`, a tool's exception ends the run instead of going to the model.
    `output` is a class for structured output; `answer` makes the step that gives one.
    `retries` is Pydantic AI's limit on failures in a row.
    """

    def __init__(
        self,
        style,
        emotions,
        tools=(),
        *,
        keep=None,
        gated=None,
        fatal=False,
        output=None,
        retries=1,
        **options,
    ):
        self.style, self.output, self.retries = style, output, retries
        self.keep, self.gated, self.fatal = keep, gated, fatal
        self.scripts = {}
        self.requests = []
        self.agent = self.build(emotions, tools, options)

    def run(self, *script, **arguments):
        """Run to the end or to a pause. `history` continues an earlier run's, through JSON.

        `thread` is the framework's id of the conversation. `say` is the prompt. `resume` is a
        history in the framework's own form, to go on with and no prompt.
        """
        if self.style == "sync":
            return self.run_sync(*self._prepared(script, **arguments))
        return asyncio.run(self.arun(*script, **arguments))

    async def arun(self, *script, **arguments):
        if self.style == "sync":
            return await asyncio.to_thread(self.run, *script, **arguments)
        run = self.run_async if self.style == "async" else self.run_stream
        return await run(*self._prepared(script, **arguments))

    def _prepared(self, script, user=None, history=None, thread=None, say=None, resume=None):
        self.thread, prompt = thread, say or f"Task for {user}."
        self.scripts[prompt] = list(script)
        if resume:
            return None, user, resume, thread
        return prompt, user, json.loads(history) if history else [], thread

    def take_over(self, other):
        """Go on from another driver's pause, with this one's own agent and adapter."""
        vars(self).update({name: value for name, value in vars(other).items() if name != "agent"})

    def step(self, request):
        self.requests.append(request)
        prompts = [text for _, text in request.messages if text in self.scripts]
        script = self.scripts[prompts[-1] if prompts else "Task for None."]
        step = script.pop(0)
        while callable(step):
            step = step() or script.pop(0)
        if isinstance(step, BaseException):
            raise step
        return [step] if isinstance(step, Call) else step

    def answer(self, **fields):
        return json.dumps(fields)

    def trimmed(self, items, is_call):
        calls = [i for i, item in enumerate(items) if is_call(item)]
        return items if not self.keep or len(calls) <= self.keep else items[calls[-self.keep] :]


class PydanticAI(Driver):
    model_name = "function/scripted"

    @classmethod
    def make_model(cls, play, name="scripted"):
        def reply(messages, info):
            step = play(cls.request(messages, info))
            if isinstance(step, str):
                return pai.ModelResponse([pai.TextPart(step)])
            return pai.ModelResponse([pai.ToolCallPart(c.name, c.json, c.id) for c in step])

        async def stream(messages, info):
            step = play(cls.request(messages, info))
            if isinstance(step, str):
                yield step
            else:
                yield {
                    i: DeltaToolCall(c.name, c.json, tool_call_id=c.id) for i, c in enumerate(step)
                }

        return FunctionModel(reply, stream_function=stream, model_name=name)

    def answer(self, **fields):
        return Call("final_result", fields)

    def build(self, emotions, tools, options):
        class Recover(pydantic_ai.capabilities.AbstractCapability):
            async def on_tool_execute_error(self, ctx, *, error, **_):
                return f"failed: {error}"

        def trim(messages):
            kept = self.trimmed(messages, lambda m: isinstance(m, pai.ModelResponse))
            if len(kept) == len(messages):
                return messages
            return [pai.ModelRequest([pai.UserPromptPart("Earlier turns were cut.")]), *kept]

        self.model = self.make_model(self.step)
        return pydantic_ai.Agent(
            self.model,
            instructions=SYSTEM,
            retries=self.retries,
            output_type=[self.output or str, pydantic_ai.DeferredToolRequests],
            tools=[pydantic_ai.Tool(f, requires_approval=f.__name__ == self.gated) for f in tools],
            capabilities=[
                EmotionsCapability(emotions, **options),
                *([ProcessHistory(trim)] if self.keep else []),
                *([] if self.fatal else [Recover()]),
            ],
        )

    @staticmethod
    def user(context):
        return context.deps

    @staticmethod
    def request(messages, info):
        roles = {"user-prompt": "user", "tool-return": "tool", "retry-prompt": "tool"}
        return Request(
            info.instructions,
            [
                (roles.get(part.part_kind, part.part_kind), str(getattr(part, "content", part)))
                for message in messages
                for part in message.parts
            ],
            {tool.name: tool.parameters_json_schema for tool in info.function_tools},
        )

    def arguments(self, prompt, user, history, thread):
        return {
            "user_prompt": prompt,
            "deps": user,
            "conversation_id": thread,
            "message_history": pai.ModelMessagesTypeAdapter.validate_python(history),
            "usage_limits": pydantic_ai.UsageLimits(request_limit=100),
        }

    def finished(self, result, output):
        self.result, self.history = result, result.all_messages_json()
        self.paused = output if isinstance(output, pydantic_ai.DeferredToolRequests) else None
        return output

    def run_sync(self, *run):
        result = self.agent.run_sync(**self.arguments(*run))
        return self.finished(result, result.output)

    async def run_async(self, *run):
        result = await self.agent.run(**self.arguments(*run))
        return self.finished(result, result.output)

    async def run_stream(self, *run):
        async with self.agent.run_stream(**self.arguments(*run)) as result:
            output = await result.get_output()
        return self.finished(result, output)

    def resume(self, approve):
        decisions = {call.tool_call_id: approve for call in self.paused.approvals}
        result = self.agent.run_sync(
            message_history=self.result.all_messages(),
            deferred_tool_results=pydantic_ai.DeferredToolResults(approvals=decisions),
        )
        return self.finished(result, result.output)


class ChatScripted(BaseChatModel):
    step: object
    model: str = "one"
    _llm_type = property(lambda self: "scripted")

    def bind_tools(self, tools, **_):
        return self.bind(tools={each.name: each.args for each in tools})

    def _generate(self, messages, stop=None, run_manager=None, tools=None, **_):
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages, tools))])

    def _stream(self, messages, stop=None, run_manager=None, tools=None, **_):
        reply = self._reply(messages, tools)
        chunk = lc.AIMessageChunk(reply.content, tool_calls=reply.tool_calls)
        yield ChatGenerationChunk(message=chunk)

    def _reply(self, messages, tools):
        system = messages[0].text if messages[0].type == "system" else None
        pairs = [
            ("user" if m.type == "human" else m.type, m.text or str(getattr(m, "tool_calls", "")))
            for m in messages[system is not None :]
        ]
        step = self.step(Request(system, pairs, tools))
        if isinstance(step, str):
            return lc.AIMessage(step)
        calls = [{"name": c.name, "args": c.arguments, "id": c.id} for c in step]
        return lc.AIMessage("", tool_calls=calls)


class LangChain(Driver):
    model_name = "scripted/one"

    @staticmethod
    def make_model(play, name="one"):
        return ChatScripted(step=play, model=name)

    def answer(self, **fields):
        return Call(self.output.__name__, fields)

    def build(self, emotions, tools, options):
        def trim(request):
            return request.override(
                messages=self.trimmed(request.messages, lambda m: m.type == "ai")
            )

        class Trim(AgentMiddleware):
            def wrap_model_call(self, request, handler):
                return handler(trim(request))

            async def awrap_model_call(self, request, handler):
                return await handler(trim(request))

        self.model = self.make_model(self.step)
        return create_agent(
            self.model,
            [tool(f, description=f.__name__) for f in tools],
            system_prompt=SYSTEM,
            response_format=self.output and ToolStrategy(self.output),
            middleware=[
                *([Trim()] if self.keep else []),
                *([HumanInTheLoopMiddleware({self.gated: True})] if self.gated else []),
                *([] if self.fatal else [ToolErrorMiddleware(lambda e, _: f"failed: {e}")]),
                self.middleware(emotions, options),
            ],
            checkpointer=InMemorySaver(),
        )

    def take_over(self, other):
        super().take_over(other)
        self.agent.checkpointer = other.agent.checkpointer

    def middleware(self, emotions, options):
        return EmotionsMiddleware(emotions, **options)

    @staticmethod
    def user(runtime):
        return runtime.context

    def arguments(self, prompt, user, history, thread):
        self.config = {"configurable": {"thread_id": thread or str(next(_ids))}}
        messages = [*lc.messages_from_dict(history), lc.HumanMessage(prompt)] if prompt else history
        return {"input": {"messages": messages}, "config": self.config, "context": user}

    def finished(self, state):
        self.history = json.dumps(lc.messages_to_dict(state["messages"]))
        self.paused = state.get("__interrupt__")
        return state.get("structured_response") or state["messages"][-1].text

    def run_sync(self, *run):
        return self.finished(self.agent.invoke(**self.arguments(*run)))

    async def run_async(self, *run):
        return self.finished(await self.agent.ainvoke(**self.arguments(*run)))

    async def run_stream(self, *run):
        stream = self.agent.astream(**self.arguments(*run), stream_mode=["messages", "values"])
        self.streamed = [event async for event in stream]
        return self.finished([data for kind, data in self.streamed if kind == "values"][-1])

    def resume(self, approve):
        decisions = [{"type": "approve" if approve else "reject"}]
        return self.finished(
            self.agent.invoke(Command(resume={"decisions": decisions}), self.config)
        )


class OpenAIAgents(Driver):
    model_name = "ScriptedModel/one"

    def build(self, emotions, tools, options):
        self.model = self.make_model(self.step)
        agent = agents.Agent(
            "builder",
            instructions=SYSTEM,
            model=self.model,
            output_type=self.output,
            tools=[
                agents.function_tool(
                    f,
                    needs_approval=f.__name__ == self.gated,
                    failure_error_function=None if self.fatal else lambda _, e: f"failed: {e}",
                )
                for f in tools
            ],
        )
        return with_emotions(agent, emotions, **options)

    @classmethod
    def make_model(cls, play, name="one"):
        def reply(call):
            step = play(cls.request(call))
            if isinstance(step, str):
                return [assistant_message(step, item_id=f"message-{next(_ids)}")]
            return [function_call(c.name, c.json, call_id=c.id) for c in step]

        model = ScriptedModel([ModelStep.respond(reply) for _ in range(100)])
        model.model = name
        return model

    @staticmethod
    def user(context):
        return context.context

    @staticmethod
    def request(call):
        return Request(
            call.system_instructions,
            [
                ("tool", str(item["output"]))
                if "output" in item
                else (item.get("role", "call"), str(item.get("content", item)))
                for item in call.input
            ],
            {tool.name: tool.params_json_schema for tool in call.tools},
        )

    def arguments(self, prompt, user, history, thread):
        def trim(data):
            kept = self.trimmed(data.model_data.input, lambda i: i.get("type") == "function_call")
            return agents.run_config.ModelInputData(kept, data.model_data.instructions)

        return {
            "starting_agent": self.agent,
            "input": [*history, {"role": "user", "content": prompt}] if prompt else history,
            "context": user,
            "max_turns": 100,
            "run_config": agents.RunConfig(
                call_model_input_filter=trim if self.keep else None,
                group_id=thread,
                tool_not_found_behavior="return_error_to_model",
            ),
        }

    def finished(self, result):
        self.result, self.history = result, json.dumps(result.to_input_list())
        self.paused = result.interruptions
        return result.final_output

    def run_sync(self, *run):
        return self.finished(agents.Runner.run_sync(**self.arguments(*run)))

    async def run_async(self, *run):
        return self.finished(await agents.Runner.run(**self.arguments(*run)))

    async def run_stream(self, *run):
        result = agents.Runner.run_streamed(**self.arguments(*run))
        self.streamed = [event async for event in result.stream_events()]
        return self.finished(result)

    def resume(self, approve):
        async def resumed():
            state = await agents.RunState.from_string(
                self.agent, self.result.to_state().to_string()
            )
            for pause in state.get_interruptions():
                (state.approve if approve else state.reject)(pause)
            config = agents.RunConfig(group_id=self.thread)
            return await agents.Runner.run(self.agent, state, run_config=config)

        return self.finished(asyncio.run(resumed()))


class FourMethods:
    """A user's own store, which keeps no notes."""

    def __init__(self):
        inner = MemoryStore()
        self.load, self.update = inner.load, inner.update
        self.agents, self.delete = inner.agents, inner.delete


def flaky(failures, error=None):
    """A tool called `build` that fails so many times and then works."""
    calls = itertools.count()

    def build() -> str:
        if next(calls) < failures:
            raise error or RuntimeError("no space left")
        return "built"

    return build


def builds(n):
    return [Call("build") for _ in range(n)]


def reworded(n):
    """Searches for one thing, in words that never repeat exactly."""
    return [Call("search", {"words": f"where is the retry config file {i}"}) for i in range(n)]


def levels(emotions):
    return {session.name: round(session.level, 3) for session in emotions.state().sessions}


def feel(cause="a clean diff", name="joy", intensity=0.8):
    feelings = [{"name": name, "intensity": intensity}]
    return Call("emotions", {"action": "feel", "feelings": feelings, "cause": cause})
