"""Spans that Pydantic AI exports through the OpenTelemetry SDK. Only the model is scripted."""

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent, ModelHTTPError, ModelRetry
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings

import affect
from tests.logs.writers import save


class Traced:
    def __init__(self, **settings):
        self._exporter, provider = InMemorySpanExporter(), TracerProvider()
        provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self._settings = InstrumentationSettings(tracer_provider=provider, **settings)

    def agent(self, *turns, tools=()):
        """Each turn is the names of the tools to call, or an error to raise."""
        script = iter(turns)

        def model(messages, info):
            if isinstance(turn := next(script, []), Exception):
                raise turn
            return ModelResponse([ToolCallPart(name, {}) for name in turn] or [TextPart("Done.")])

        return Agent(
            FunctionModel(model),
            tools=[make, *tools],
            retries=20,
            capabilities=[Instrumentation(self._settings)],
        )

    def saved(self, path, *, apart=False):
        spans = self._exporter.get_finished_spans()
        exports = [[span] for span in spans] if apart else [spans]
        return save(path / "spans.jsonl", [MessageToDict(encode_spans(each)) for each in exports])


def make() -> str:
    raise ModelRetry("error: no rule to make target")


@pytest.mark.parametrize("include_content", [True, False])
@pytest.mark.parametrize("apart", [True, False])
def test_a_loop_and_a_models_error(tmp_path, include_content, apart):
    traced = Traced(include_content=include_content)
    with pytest.raises(ModelHTTPError):
        traced.agent(*[["make"]] * 6, ModelHTTPError(529, "m")).run_sync("Go", conversation_id="c")
    (log,) = affect.scan(traced.saved(tmp_path, apart=apart)).logs
    assert (log.format, log.tool_calls, log.failed, log.model_errors) == ("otel", 6, 6, 1)
    (stretch,) = log.stretches
    assert (stretch.session, stretch.tool, stretch.calls) == ("c", "make", 4)
    assert stretch.stage == "stop_and_report"


def test_batches_and_prompts(tmp_path):
    traced = Traced()
    agent = traced.agent(["make"] * 4, ["make"], ["make"])
    agent.run_sync("Try again", message_history=agent.run_sync("Go").all_messages())
    stages = [affect.inspect(state).stuck for state in affect.replay(traced.saved(tmp_path))]
    assert stages == [None, *[None] * 4, None, "change_approach", None]


def test_a_subagent_is_a_session_of_its_own(tmp_path):
    traced = Traced()

    async def delegate() -> str:
        return (await traced.agent(*[["make"]] * 3).run("Go", conversation_id="c")).output

    traced.agent(["make"], ["delegate"], tools=[delegate]).run_sync("Go", conversation_id="c")
    path = traced.saved(tmp_path, apart=True)
    (stretch,) = affect.scan(path).logs[0].stretches
    assert (stretch.session[:2], stretch.calls) == ("c/", 1)
    assert [e.session for e in affect.read_log(path) if e.action == "intervene"] == ["c"]
