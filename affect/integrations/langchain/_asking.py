"""Asking a judge or a reader from inside a graph, without the graph's user seeing the reply."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables.config import var_child_runnable_config


def make_ask(model: BaseChatModel) -> Callable[[str], str]:
    return lambda prompt: model.invoke(prompt).text


def outside_the_graph(function: Callable[[str], Any]) -> Callable[[str], Any]:
    """Wrap a plain or async function, so that the models it calls lack the run's callbacks.

    A model inherits them from its context, and they stream its tokens and count its usage.
    """
    return partial(_call, function)


def _call(function: Callable[[str], Any], text: str) -> Any:
    with _without_config():
        result = function(text)
    return _await(result) if isinstance(result, Awaitable) else result


async def _await(result: Awaitable[Any]) -> Any:
    with _without_config():
        return await result


@contextmanager
def _without_config() -> Iterator[None]:
    token = var_child_runnable_config.set(None)
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)
