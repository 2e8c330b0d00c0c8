"""`AFFECT_HINDSIGHT` in the real Claude Code."""

import pytest

from affect.integrations.hindsight import HindsightArchive
from tests.integrations.claude.harness import TOOL, Claude
from tests.integrations.claude.model_server import call
from tests.integrations.hindsight.server import TOKEN, memories
from tests.support import eventually

pytestmark = pytest.mark.hindsight


def test_an_episode_is_archived_and_recalled_in_a_later_conversation(url, tmp_path_factory):
    joy = [{"name": "joy", "intensity": 0.6}]
    with Claude(tmp_path_factory.mktemp("cc")) as claude:
        claude.with_plugin().env |= {"AFFECT_HINDSIGHT": url, "HINDSIGHT_API_TOKEN": TOKEN}
        with HindsightArchive(claude.emotions(), url=url, token=TOKEN) as archive:
            bank = archive.bank
        with claude.chat() as ask:
            ask(call(TOOL, action="feel", cause="the migration went through", feelings=joy))
            eventually(lambda: memories(url, bank))
        emotions = claude.emotions()
        emotions.store.delete(emotions.key)  # so that only the archive has it
        requests = claude.run(call(TOOL, action="recall", query="migration"))
    assert "the migration went through" in requests[-1].results[0]
