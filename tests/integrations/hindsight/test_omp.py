"""AFFECT_HINDSIGHT in real omp, against a real server."""

import pytest

from affect.integrations.hindsight import HindsightArchive
from tests.integrations.hindsight.server import TOKEN, memories
from tests.integrations.omp.harness import Omp, is_running
from tests.integrations.omp.model_server import call
from tests.support import eventually

pytestmark = pytest.mark.hindsight

CAUSE = "the migration dropped the orders table"


def test_an_episode_felt_as_omp_exits_is_recalled_by_the_next(url, tmp_path):
    with Omp(tmp_path, env={"AFFECT_HINDSIGHT": url, "HINDSIGHT_API_TOKEN": TOKEN}) as omp:
        with HindsightArchive(omp.emotions(), url=url, token=TOKEN) as archive:
            bank = archive.bank
        with omp.rpc() as session:
            [child] = session.children()
            feelings = [{"name": "fear", "intensity": 0.7}]
            session.prompt("Go.", call("emotions", action="feel", feelings=feelings, cause=CAUSE))
        eventually(lambda: CAUSE in "".join(memories(url, bank)))
        # While it still sends, it would take the deletion below for an erasure.
        eventually(lambda: not is_running(child))
        emotions = omp.emotions()
        emotions.store.delete(emotions.key)  # so that only the archive has it

        def recalled():
            recall = call("emotions", action="recall", query="a migration dropped a table")
            first, last = session.prompt("Has this happened before?", recall)
            assert "recall" in first.tools["emotions"]["parameters"]["properties"]["action"]["enum"]
            return CAUSE in last.tool_results[-1]

        with omp.rpc() as session:
            eventually(recalled)  # a server's first search may be too slow
