"""How work tells a display what it is doing."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from psodbn_cli.formatting import duration

_LOG_PAUSE = (5.0, 300.0)  # seconds between lines: a fifth of the stage's age, within these


class Splits(NamedTuple):
    """The splits that a stage works on, from `start` up to `stop`, among a run's `total`."""

    start: int
    stop: int
    total: int

    def after(self, name: str) -> str:
        """Return a stage's name as it is shown, such as "Search 3-4/10"."""
        if self.stop - self.start == self.total:
            return name
        first = f"{self.start + 1}-" if self.stop - self.start > 1 else ""
        return f"{name} {first}{self.stop}/{self.total}"


ALL_SPLITS = Splits(0, 1, 1)


class Progress(Protocol):
    def say(self, message: str) -> None:
        """Show a sentence that stays on the screen."""

    def stage(self, name: str, total: float, splits: Splits = ALL_SPLITS) -> None:
        """End the current stage and begin one of `total` units of work."""

    def advance(self, amount: float, replayed: bool = False) -> None:
        """Count work as done. Replayed work took no time, so it does not set the pace."""

    def detail(self, text: str) -> None:
        """Replace the few words beside the bar, such as the best score so far."""


class Silent:
    """Shows nothing."""

    def say(self, message: str) -> None: ...

    def stage(self, name: str, total: float, splits: Splits = ALL_SPLITS) -> None: ...

    def advance(self, amount: float, replayed: bool = False) -> None: ...

    def detail(self, text: str) -> None: ...


@dataclass
class Stage:
    name: str
    total: float
    started: float
    advanced: float  # when work last finished
    done: float = 0.0
    replayed: float = 0.0
    detail: str = ""

    @property
    def share(self) -> float:
        return min(1.0, self.done / self.total) if self.total > 0 else 1.0

    def time_left(self, now: float) -> str:
        fresh = self.done - self.replayed
        if fresh <= 0:
            return ""
        pace = (self.advanced - self.started) / fresh
        left = pace * (self.total - self.done) - (now - self.advanced)
        return f"{duration(max(1.0, left))} left"


class LogProgress:
    """Plain lines, fewer as a stage goes on."""

    def __init__(
        self, write: Callable[[str], None], now: Callable[[], float] = time.monotonic
    ) -> None:
        self._write = write
        self._now = now
        self._stage: Stage | None = None
        self._logged = 0.0

    def say(self, message: str) -> None:
        self._write(message)

    def stage(self, name: str, total: float, splits: Splits = ALL_SPLITS) -> None:
        self.end_stage()
        self._logged = now = self._now()
        self._stage = Stage(splits.after(name), total, started=now, advanced=now)
        self._announce(self._stage)

    def advance(self, amount: float, replayed: bool = False) -> None:
        if stage := self._stage:
            stage.done += amount
            if replayed:
                stage.replayed += amount
            else:
                stage.advanced = self._now()
                self._report(stage)

    def detail(self, text: str) -> None:
        if self._stage:
            self._stage.detail = text

    def end_stage(self) -> None:
        stage, self._stage = self._stage, None
        if stage is not None:
            took = f"done in {duration(self._now() - stage.started)}"
            self._line(stage, "done earlier" if 0 < stage.done == stage.replayed else took)

    def _announce(self, stage: Stage) -> None:
        self._line(stage, "started")

    def _report(self, stage: Stage) -> None:
        now = self._now()
        shortest, longest = _LOG_PAUSE
        pause = min(max(shortest, (now - stage.started) / 5), longest)
        if now - self._logged >= pause and stage.share < 1:
            self._logged = now
            self._line(stage, f"{stage.share:.0%}, {stage.time_left(now)}")

    def _line(self, stage: Stage, state: str) -> None:
        self.say(f"{stage.name}: {state}" + (f" ({stage.detail})" if stage.detail else ""))
