import pytest

from tests.integrations.claude.harness import Claude
from tests.support import installed


@pytest.fixture
def bare(tmp_path_factory):
    """Claude Code without the plugin."""
    installed("claude")
    with Claude(tmp_path_factory.mktemp("cc")) as claude:  # short, for the sockets in it
        yield claude


@pytest.fixture
def claude(bare):
    return bare.with_plugin()
