"""The local reader, for a process that must answer promptly."""

import threading
from collections.abc import Callable

import affect
from affect import Act, AffectError
from affect.language import download


class LateReader:
    """Loads the reader on a thread of its own, and never downloads its model.

    A hook exits long before a download ends, and would leave a partial file behind each time.
    """

    def __init__(self, patience: float) -> None:
        self._patience = patience  # seconds
        self._started = threading.Lock()
        self._done = threading.Event()
        self._fault: Exception | None = None

    def start(self) -> None:
        """Start loading, if the model is on this machine. `get` reports any fault."""
        if self._started.acquire(blocking=False):
            self._done.clear()
            threading.Thread(target=self._load, daemon=True).start()

    def get(self) -> Callable[[str], Act | None]:
        """Return the reader. Raise if it cannot be loaded, or is not loaded in time.

        A lasting fault has the same words each time, so that a host can tell its user once.
        """
        self.start()
        if not self._done.wait(self._patience):
            raise AffectError("hearing is not ready yet: the reader is still loading")
        if self._fault is not None:
            raise self._fault
        return affect.local_reader()

    def _load(self) -> None:
        try:
            if not download.is_fetched():
                raise AffectError(f"hearing is not ready yet. {download.advice()}")
            affect.local_reader()
            self._fault = None
        except Exception as fault:
            self._fault = fault
            self._started.release()  # try again next time: the user may fetch the model meanwhile
        self._done.set()
