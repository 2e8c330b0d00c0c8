"""The context manager that `Emotions.observing` returns."""

import logging
from collections.abc import Callable
from typing import Self

_log = logging.getLogger("affect")


class Observation:
    """One call under observation. Set `ok` to False for a failure that raises nothing."""

    def __init__(
        self,
        observe: Callable[[bool], None],
        ignore: type[BaseException] | tuple[type[BaseException], ...],
    ) -> None:
        self.ok = True
        self._observe = observe
        self._ignore = ignore

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if error is None:
                self._observe(bool(self.ok))
            elif isinstance(error, Exception) and not isinstance(error, self._ignore):
                self._observe(False)
        except Exception as fault:
            # No traceback: it would quote the host's error, which is chained to this one.
            _log.warning("an outcome was not recorded: %s", fault)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        import asyncio  # slow to import, and already loaded by whoever gets here

        if error is None or isinstance(error, Exception):
            await asyncio.to_thread(self.__exit__, kind, error, traceback)
