"""A child goes on, whatever another thread of its parent was doing at the fork."""

import pytest

from tests.support import free_port, python

FORK = """
threading.Thread(target=work, daemon=True).start()
assert is_busy.wait(60)
if (child := os.fork()) == 0:
    signal.alarm(20)
    work()
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.parametrize("module", ["portalocker", "cattrs", "urllib.request", "asyncio"])
def test_a_fork_during_a_lazy_import(module):
    program = f"""if True:
        import os, signal, sys, threading, time, affect
        from affect.integrations import Host
        from affect.integrations.hindsight import HindsightArchive
        url = "http://127.0.0.1:{free_port()}"
        assert "{module}" not in sys.modules
        is_busy = threading.Event()
        def pause(event, arguments):  # as the module's body begins
            if event == "exec" and not is_busy.is_set() and "{module}" in sys.modules:
                is_busy.set()
                time.sleep(0.5)
        sys.addaudithook(pause)
        def work():
            emotions = affect.Emotions(str(os.getpid()))
            with HindsightArchive(emotions, url=url, timeout=600):
                emotions.feel(dict(joy=0.5), cause="c")
            host = Host(emotions, judge=lambda prompt: "no")
            for _ in range(2):
                host.observe(tool="t", ok=False, output="no")
    """
    # A child's thread may also get past the import's lock, and find half a module.
    assert "AttributeError" not in python("-c", program.rstrip(" ") + FORK).stderr


def test_a_fork_during_a_change_in_memory():
    program = """if True:
        import os, signal, threading, time, affect
        store, is_busy = affect.stores.MemoryStore(), threading.Event()
        def change(_):
            if not is_busy.is_set():
                is_busy.set()
                time.sleep(60)
            return affect.State()
        def work():
            store.update("agent", change)
    """
    python("-c", program.rstrip(" ") + FORK)
