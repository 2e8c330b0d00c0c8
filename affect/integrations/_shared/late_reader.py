"""The local reader, for a process that must answer promptly."""

import threading
from collections.abc import Callable

import affect
from affect import Act, AffectError

_STILL_LOADING = (
    "the reader is still loading, so nothing is heard yet. If that lasts, download its model with: "
    "python -c 'import affect; affect.local_reader()'"
)


class LateReader:
    """Loads the reader on a thread of its own, since the first load is a download."""

    def __init__(self, patience: float) -> None:
        self._patience = patience  # seconds
        self._started = threading.Lock()
        self._done = threading.Event()
        self._fault: Exception | None = None

    def start(self) -> None:
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._load, daemon=True).start()

    def get(self) -> Callable[[str], Act | None]:
        """Return the reader. Raise if it cannot be loaded, or is not loaded in time."""
        self.start()
        if not self._done.wait(self._patience):
            raise AffectError(_STILL_LOADING)
        if self._fault is not None:
            raise self._fault.with_traceback(None)
        return affect.local_reader()

    def _load(self) -> None:
        try:
            affect.local_reader()
        except Exception as fault:
            self._fault = fault
        self._done.set()
