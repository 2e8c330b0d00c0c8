import functools
import os

import agents
import pydantic_ai.models
import pytest

from affect import Emotions
from affect.stores import FileStore
from tests.integrations.frameworks.drivers import LangChain, OpenAIAgents, PydanticAI

_THEIRS = ("ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_", "LANGSMITH_", "LANGCHAIN_", "XDG_")


@pytest.fixture(autouse=True)
def _offline(monkeypatch, tmp_path):
    """No tracing, no telemetry, no real model, and none of the developer's keys or endpoints."""
    for name in list(os.environ):
        if name.startswith(_THEIRS) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    monkeypatch.setattr(pydantic_ai.models, "ALLOW_MODEL_REQUESTS", False)
    agents.set_tracing_disabled(True)


@pytest.fixture(params=[PydanticAI, LangChain, OpenAIAgents])
def framework(request):
    return request.param


@pytest.fixture
def make(framework):
    return functools.partial(framework, "sync")


@pytest.fixture(params=["sync", "async", "stream"])
def make_each(request, framework):
    """For failures and streams, where the call style matters."""
    return functools.partial(framework, request.param)


@pytest.fixture
def emotions(tmp_path):
    return Emotions("tester", store=FileStore(tmp_path / "store"))
