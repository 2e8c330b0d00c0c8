"""Waiting for a store without holding up an event loop."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


async def off_loop(function: Callable[[], T]) -> T:
    """Run `function` on a thread of its own.

    Not on the loop's executor: calls that wait for one agent's lock would fill it, and hold up
    other agents and the host's own work.
    """
    # Slow to import, and already loaded by whoever gets here.
    import asyncio
    import contextvars
    from concurrent.futures import ThreadPoolExecutor

    thread = ThreadPoolExecutor(1, "affect")
    try:
        return await asyncio.wrap_future(thread.submit(contextvars.copy_context().run, function))
    finally:
        thread.shutdown(wait=False)
