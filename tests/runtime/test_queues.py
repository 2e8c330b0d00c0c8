"""Many async calls at once: their order, their threads, and a lock that someone holds."""

import asyncio
import threading
from contextlib import contextmanager

from affect import Act, Emotions, StoreBusy
from affect.integrations import Host
from affect.stores import FileStore, MemoryStore
from tests.support import PATIENCE


@contextmanager
def lock_held(emotions):
    held, done = threading.Event(), threading.Event()

    def hold(state):
        held.set()
        done.wait(PATIENCE)
        return state

    emotions.reset()
    thread = threading.Thread(target=emotions.store.update, args=(emotions.key, hold))
    thread.start()
    held.wait(PATIENCE)
    try:
        yield
    finally:
        done.set()
        thread.join()


def failures(host, count):
    return [asyncio.create_task(host.aobserve(tool=f"t{n}", ok=False)) for n in range(count)]


def test_calls_for_one_state_keep_their_order_and_many_states_take_few_threads():
    agent, seen, before = Emotions("a", store=MemoryStore()), [], threading.active_count()
    agent.subscribe(lambda c: seen.append((c.user, c.event.tool, threading.active_count())))

    async def main():
        hosts = [Host(agent.user(str(number))) for number in range(60)]
        await asyncio.gather(*(task for host in hosts for task in failures(host, 5)))

    asyncio.run(main())
    assert [tool for user, tool, _ in seen if user == "7"] == [f"t{n}" for n in range(5)]
    assert (len(seen), max(threads for *_, threads in seen) <= before + 32) == (300, True)


def test_a_held_lock_stalls_no_read_or_other_agent_and_cancelled_calls_are_dropped(tmp_path):
    store = FileStore(tmp_path, timeout=PATIENCE)
    stalled, other = (Host(Emotions(name, store=store)) for name in "ab")

    async def main():
        with lock_held(stalled.emotions):
            waiting = failures(stalled, 300)
            await asyncio.gather(*failures(other, 3))
            assert await stalled.ablock()
            for task in waiting:
                task.cancel()
            await asyncio.gather(*waiting, return_exceptions=True)
        await stalled.aintervene()

    asyncio.run(main())
    assert len(other.emotions.state().episodes) == 3
    assert len(stalled.emotions.state().episodes) <= 2  # the reset, and the call that had begun


def test_queued_calls_share_one_timeout(tmp_path, monkeypatch):
    faults, tries, update = [], [], FileStore.update
    host = Host(Emotions("a", store=FileStore(tmp_path, timeout=0.5)), on_fault=faults.append)

    async def main():
        with lock_held(host.emotions):
            monkeypatch.setattr(FileStore, "update", lambda *a: tries.append(1) or update(*a))
            await asyncio.gather(*failures(host, 50))
        await host.aobserve(tool="later", ok=False)

    asyncio.run(main())
    assert ([type(fault) for fault in faults], len(tries) < 5) == ([StoreBusy] * 50, True)
    assert host.emotions.state().episodes[-1].cause == "later"


def test_a_slow_reader_holds_up_no_other_call():
    async def main():
        answer = asyncio.Event()

        async def reader(text):
            await answer.wait()
            return Act("thanks")

        host = Host(Emotions("a", store=MemoryStore()), hear=reader)
        hearing = asyncio.create_task(host.ahear("thanks"))
        await asyncio.wait_for(asyncio.gather(*failures(host, 3)), PATIENCE)
        answer.set()
        return await hearing

    assert len(asyncio.run(main()).after.episodes) == 4
