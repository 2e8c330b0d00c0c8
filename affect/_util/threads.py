"""Waiting for a store without holding up an event loop, and for a model with a time limit.

`asyncio` and `concurrent.futures` are slow to import, and most programs need neither.
"""

import contextvars
import os
import threading
import time
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from concurrent.futures import Future

T = TypeVar("T")

# On a thread of `off_loop`: the event loop that awaits it, and a future for the end of that wait.
_caller = threading.local()


async def off_loop(function: Callable[[], T]) -> T:
    """Run `function` on a thread of its own.

    Not on the loop's executor: calls that wait for one agent's lock would fill it, and hold up
    other agents and the host's own work.
    """
    import asyncio
    from concurrent.futures import Future, ThreadPoolExecutor

    gone: Future[None] = Future()
    caller = {"loop": asyncio.get_running_loop(), "gone": gone}
    thread = ThreadPoolExecutor(1, "affect", lambda: vars(_caller).update(caller))
    try:
        return await asyncio.wrap_future(thread.submit(contextvars.copy_context().run, function))
    finally:
        gone.set_result(None)
        thread.shutdown(wait=False)


class NoAnswer(Exception):
    """The time ran out, or the task that waited for the answer was cancelled."""


def call_within(seconds: float, function: Callable[[], T | Awaitable[T]]) -> T:
    """Return the result of a plain or async function, or raise `NoAnswer` after `seconds`.

    Async clients belong to one event loop, so under `off_loop` an async function runs on the
    caller's. It is cancelled when the time is up. A plain one is left to finish on its thread.
    """
    import asyncio
    from concurrent.futures import FIRST_COMPLETED, Future, wait

    deadline = time.monotonic() + seconds
    gone = getattr(_caller, "gone", None) or Future()

    def result_of(future: "Future[Any]") -> Any:
        wait([future, gone], deadline - time.monotonic(), FIRST_COMPLETED)
        if not future.done():
            future.cancel()
            raise NoAnswer
        return future.result()

    async def awaited() -> Any:
        return await result

    result = result_of(_on_daemon_thread(function))
    if isinstance(result, Awaitable):
        loop = getattr(_caller, "loop", None) or _background_loop(os.getpid())
        result = result_of(asyncio.run_coroutine_threadsafe(awaited(), loop))
    return result  # type: ignore[no-any-return]


def _on_daemon_thread(function: Callable[[], T]) -> "Future[T]":
    """Start `function`. Python joins an executor's threads at exit, so a hung one would block."""
    from concurrent.futures import Future

    def run() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(run,), name="affect-ask", daemon=True).start()
    return future


@cache
def _background_loop(process_id: int) -> "AbstractEventLoop":
    """Return the one loop for plain callers: a client's open connections die with their loop.

    A forked child has no such thread, so each process starts its own.
    """
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="affect-loop", daemon=True).start()
    return loop
