"""Waiting for a store without holding up an event loop, and for a model with a time limit.

`asyncio` and `concurrent.futures` are slow to import, and most programs need neither.
"""

import contextvars
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Hashable
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from affect._util.recent import Recent
from affect.errors import StoreBusy

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from concurrent.futures import Future

T = TypeVar("T")

_WORKERS = 16  # threads that take jobs from the queues
_WAITERS = 64  # more threads, each of which has left its queue to wait for a model
_HUNG = 4  # calls that may hang, each on its thread, before the next has to wait
_LONGEST_PAUSE = 3600.0  # seconds


def import_before_fork(module: str) -> None:
    """Finish a lazy import first. A child would wait for ever for one that is under way."""
    if sys.platform != "win32":
        os.register_at_fork(before=lambda: import_module(module))


import_before_fork("asyncio")  # which imports `concurrent.futures`


class _Job:
    """A call of `off_loop`."""

    def __init__(self, function: Callable[[], Any], queue: Hashable) -> None:
        import asyncio
        from concurrent.futures import Future

        self.function = partial(contextvars.copy_context().run, function)
        self.queue = queue
        self.loop = asyncio.get_running_loop()
        self.result: Future[Any] = Future()
        self.gone: Future[None] = Future()  # done once nobody awaits the result
        self.has_left, self.since = False, time.monotonic()
        self.busy: StoreBusy | None = None  # what the job before it got from the lock


class _Queues:
    """Runs each queue's jobs one at a time, in order, on a bounded number of threads."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.jobs: dict[Hashable, deque[_Job]] = {}  # a queue is here while it is ready or running
        self.ready: deque[Hashable] = deque()
        self.workers = self.waiters = 0
        self.hung: Recent[tuple[int, float]] = Recent()  # how many calls in a row, and when last

    def add(self, job: _Job) -> None:
        with self.lock:
            if job.queue not in self.jobs:
                self._hire()
                self.ready.append(job.queue)
            self.jobs.setdefault(job.queue, deque()).append(job)

    def leave(self, job: _Job) -> None:
        with self.lock:
            if not job.has_left and self.waiters < _WAITERS:
                job.has_left = True
                self.workers, self.waiters = self.workers - 1, self.waiters + 1
                self._release(job.queue)
                if self.ready:
                    self._hire()

    def _hire(self) -> None:
        if self.workers < _WORKERS:
            threading.Thread(target=self._work, name="affect", daemon=False).start()
            self.workers += 1

    def _release(self, queue: Hashable) -> None:
        if self.jobs[queue]:
            self.ready.append(queue)
        else:
            del self.jobs[queue]

    def _work(self) -> None:
        job = None
        while True:
            with self.lock:
                if job and job.has_left:
                    self.waiters -= 1
                    return
                if job:
                    self._release(job.queue)
                if not self.ready:
                    self.workers -= 1
                    return
                job = _running.job = self.jobs[self.ready.popleft()].popleft()
            if job.result.set_running_or_notify_cancel():
                _run(job.function, job.result)


@cache
def _queues(process_id: int) -> _Queues:
    """Return this process's queues. A forked child has none of its parent's threads."""
    return _Queues()


_running = threading.local()  # on a thread of `_Queues`, the `job`


def _run(function: Callable[[], T], result: "Future[T]") -> None:
    try:
        result.set_result(function())
    except BaseException as error:
        result.set_exception(error)


async def off_loop(function: Callable[[], T], queue: Hashable = None) -> T:
    """Run `function` on a thread, after the calls that were given the same `queue`.

    Not on the loop's executor: calls that wait for one agent's lock would fill it, and hold up
    other agents and the host's own work. A call that is cancelled before its turn is dropped.
    """
    import asyncio

    job = _Job(function, object() if queue is None else queue)
    _queues(os.getpid()).add(job)
    try:
        result: T = await asyncio.wrap_future(job.result)
        return result
    finally:
        job.gone.set_result(None)


def leave_queue() -> None:
    """Under `off_loop`, let the calls behind this one go ahead, since it will wait for a model."""
    if job := getattr(_running, "job", None):
        _queues(os.getpid()).leave(job)


def wait_for_lock(change: Callable[[], T], queue: Callable[[], Hashable]) -> T:
    """Run a change. If it finds the store busy, so do the calls that have long been queued.

    They would otherwise each wait for the whole timeout in turn.
    """
    job = getattr(_running, "job", None)
    if job is None or job.queue != queue():
        return change()
    if job.busy:
        raise StoreBusy(*job.busy.args)
    start = time.monotonic()
    try:
        return change()
    except StoreBusy as busy:
        queues, halfway = _queues(os.getpid()), (start + time.monotonic()) / 2
        with queues.lock:
            for other in queues.jobs.get(job.queue, ()):
                other.busy = busy if other.since < halfway else None
        raise


class NoAnswer(Exception):
    """The time ran out, or the task that waited for the answer was cancelled."""


def call_within(
    seconds: float, function: Callable[[], T | Awaitable[T]], service: Hashable = None
) -> T:
    """Return the result of a plain or async function, or raise `NoAnswer` after `seconds`.

    Async clients belong to one event loop, so under `off_loop` an async function runs on the
    caller's. It is cancelled when the time is up. A plain one is left to finish on its thread. So
    once several calls of a `service` hang in a row, it is tried ever less often, until one returns.
    """
    import asyncio
    from concurrent.futures import FIRST_COMPLETED, Future, wait

    start, hung = time.monotonic(), _queues(os.getpid()).hung
    job = getattr(_running, "job", None)
    gone = job.gone if job else Future()

    def result_of(future: "Future[Any]") -> Any:
        future.add_done_callback(lambda _: hung.pop(service))
        wait([future, gone], start + seconds - time.monotonic(), FIRST_COMPLETED)
        if future.done():
            return future.result()
        if not future.cancel() and service is not None:
            hung.put(service, ((hung.get(service) or (0, 0))[0] + 1, time.monotonic()))
        raise NoAnswer

    async def awaited() -> Any:
        return await result

    count, last = hung.get(service) or (0, 0.0)
    if count >= _HUNG and start - last < min(seconds * 2 ** min(count - _HUNG, 30), _LONGEST_PAUSE):
        raise NoAnswer(f"{count} earlier calls still hang, so it was not asked")
    leave_queue()
    # A daemon: Python joins other threads at exit, so a hung one would block that.
    call: Future[Any] = Future()
    call.set_running_or_notify_cancel()
    arguments = (_run, function, call)
    run = contextvars.copy_context().run
    threading.Thread(target=run, args=arguments, name="affect-ask", daemon=True).start()
    result = result_of(call)
    if isinstance(result, Awaitable):
        loop = job.loop if job else _background_loop(os.getpid())
        result = result_of(asyncio.run_coroutine_threadsafe(awaited(), loop))
    return result  # type: ignore[no-any-return]


@cache
def _background_loop(process_id: int) -> "AbstractEventLoop":
    """Return the one loop for plain callers: a client's open connections die with their loop.

    A forked child has no such thread, so each process starts its own.
    """
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="affect-loop", daemon=True).start()
    return loop
