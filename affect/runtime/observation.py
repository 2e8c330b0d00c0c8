"""The context manager that `Emotions.observing` returns."""

import logging
from collections.abc import Callable, Hashable
from typing import Self

from affect._util.threads import off_loop

_log = logging.getLogger("affect")


class Observation:
    """One call under observation: the target of `with emotions.observing(...) as call`.

    Attributes:
        ok: Set it to False for a failure that raises nothing.
        output: Set it to what the call gave.
    """

    def __init__(
        self,
        observe: Callable[[bool, object], object],
        ignore: type[BaseException] | tuple[type[BaseException], ...],
        output: object,
        *,
        is_detailed: bool,
        queue: Hashable,
    ) -> None:
        self.ok = True
        self.output = output
        self._observe = observe
        self._ignore = ignore
        self._is_detailed = is_detailed
        self._queue = queue

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if error is None:
                self._observe(bool(self.ok), self.output)
            elif isinstance(error, Exception) and not isinstance(error, self._ignore):
                if self.output is None:
                    self._observe(False, error if self._is_detailed else None)
                else:
                    self._observe(False, [self.output, error])
        except Exception as fault:
            # No traceback: it would quote the host's error, which is chained to this one.
            _log.warning("an outcome was not recorded: %s", fault)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None or isinstance(error, Exception):
            await off_loop(lambda: self.__exit__(kind, error, traceback), self._queue)
