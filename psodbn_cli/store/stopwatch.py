"""A run's running time, counted across restarts."""

import threading
import time
from contextlib import suppress
from typing import Self

from psodbn_cli.errors import PsodbnError
from psodbn_cli.store.folder import DamagedRunError, RunFolder

_FILE = ".clock"
_TICK = 1.0  # seconds between saves: the most that a SIGKILL leaves uncounted


def saved_seconds(folder: RunFolder) -> float:
    """Return the run's time so far, or 0 if none was saved."""
    try:
        return float(folder.read_json(_FILE))
    except (DamagedRunError, TypeError, ValueError):
        return 0.0


class Stopwatch:
    """Measures a run's time, and saves it once a second while it is entered."""

    def __init__(self, folder: RunFolder, started: float) -> None:
        """`started` is the `time.monotonic()` at which this process began its part."""
        self._folder = folder
        self._origin = started - saved_seconds(folder)
        self._stopped = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def elapsed(self) -> float:
        return time.monotonic() - self._origin

    def __enter__(self) -> Self:
        self._ticker.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopped.set()
        self._ticker.join()
        self._save()

    def _tick(self) -> None:
        while not self._stopped.wait(_TICK):
            self._save()

    def _save(self) -> None:
        with suppress(PsodbnError):  # a full disk is reported by the next write that matters
            self._folder.write_json(_FILE, self.elapsed())
