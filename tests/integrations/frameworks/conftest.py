import agents
import pydantic_ai.models
import pytest

from affect import Emotions
from affect.stores import FileStore


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    """No tracing, no telemetry and no real model."""
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    monkeypatch.setattr(pydantic_ai.models, "ALLOW_MODEL_REQUESTS", False)
    agents.set_tracing_disabled(True)


@pytest.fixture
def emotions(tmp_path):
    return Emotions("tester", store=FileStore(tmp_path / "store"))
