"""Progress on stderr: live bars on a terminal, sparse plain lines in a log."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table

from psodbn_cli.cli.terminal import console, duration, printable, write

_FRAME = 0.2  # seconds between redraws
_LOG_PAUSE = (5.0, 300.0)  # seconds between lines: a fifth of the stage's age, within these

# A worker forked in the middle of a redraw would inherit stderr's locks, held for ever.
_drawing = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_drawing.acquire, after_in_parent=_drawing.release, after_in_child=_drawing.release
    )


@dataclass
class _Stage:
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

    def __init__(self, screen: Console, now: Callable[[], float] = time.monotonic) -> None:
        self._screen = screen
        self._now = now
        self._stage: _Stage | None = None
        self._logged = 0.0

    def say(self, message: str) -> None:
        with _drawing:
            write(self._screen, message)

    def stage(self, name: str, total: float) -> None:
        self.end_stage()
        self._logged = now = self._now()
        self._stage = _Stage(name, total, started=now, advanced=now)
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

    def _announce(self, stage: _Stage) -> None:
        self._line(stage, "started")

    def _report(self, stage: _Stage) -> None:
        now = self._now()
        shortest, longest = _LOG_PAUSE
        pause = min(max(shortest, (now - stage.started) / 5), longest)
        if now - self._logged >= pause and stage.share < 1:
            self._logged = now
            self._line(stage, f"{stage.share:.0%}, {stage.time_left(now)}")

    def _line(self, stage: _Stage, state: str) -> None:
        self.say(f"{stage.name}: {state}" + (f" ({stage.detail})" if stage.detail else ""))


class BarProgress(LogProgress):
    """The current stage as a bar, below the messages and the stages that have ended."""

    def _announce(self, stage: _Stage) -> None:
        """The bar shows it."""

    def _report(self, stage: _Stage) -> None:
        """The bar shows it."""

    def bar(self) -> Table:
        stage = self._stage
        line = Table.grid(*(Column(no_wrap=True) for _ in range(4)), Column(), padding=(0, 1))
        if stage is not None:
            line.add_row(
                printable(stage.name),
                ProgressBar(total=1, completed=stage.share, width=min(30, self._screen.width // 5)),
                f"{stage.share:4.0%}",
                stage.time_left(self._now()),
                printable(stage.detail),
            )
        return line

    @contextmanager
    def drawn(self) -> Iterator[None]:
        live = Live(
            console=self._screen,
            get_renderable=self.bar,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,  # forked workers would inherit a redirection
            redirect_stderr=False,
        )
        stopped = threading.Event()

        def redraw() -> None:
            while not stopped.wait(_FRAME):
                with _drawing:
                    live.refresh()

        painter = threading.Thread(target=redraw, daemon=True)
        with live:
            painter.start()
            try:
                yield
            finally:
                stopped.set()
                painter.join()


@contextmanager
def showing_progress() -> Iterator[LogProgress]:
    screen = console(stderr=True)
    if screen.is_interactive and screen.file.isatty():
        bars = BarProgress(screen)
        with bars.drawn():
            yield bars
            bars.end_stage()
    else:
        lines = LogProgress(screen)
        yield lines
        lines.end_stage()
