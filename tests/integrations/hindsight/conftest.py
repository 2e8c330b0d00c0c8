import pytest

from affect import Emotions, Temperament
from affect.integrations.hindsight import HindsightArchive
from tests.integrations.hindsight.server import TOKEN, serving


@pytest.fixture(autouse=True)
def _no_server_of_the_user(monkeypatch):
    monkeypatch.delenv("HINDSIGHT_API_URL", raising=False)
    monkeypatch.delenv("HINDSIGHT_API_TOKEN", raising=False)
    monkeypatch.delenv("AFFECT_HINDSIGHT", raising=False)


@pytest.fixture(scope="package")
def url(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("hindsight"), "none") as url:
        yield url


@pytest.fixture
def emotions(request, store, clock):
    """An agent with a bank to itself, and room for three felt episodes."""
    temperament = Temperament(episode_limit=3)
    return Emotions(request.node.name, store=store, clock=clock, temperament=temperament)


@pytest.fixture
def archive(emotions, url):
    with HindsightArchive(emotions, url=url, token=TOKEN, timeout=60) as archive:
        yield archive
