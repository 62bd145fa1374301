"""Where and how this process works on a plan. None of it can change a result's identity."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from psodbn_cli.compute.base import Executor
from psodbn_cli.compute.cores import available_cores
from psodbn_cli.compute.executor import open_executor
from psodbn_cli.compute.progress import Progress
from psodbn_cli.evaluation.plan import Plan
from psodbn_cli.threads import one_thread

# What tasks import. A process that imports cannot answer, so scikit-learn comes in several steps.
SEARCH_MODULES = ("torch", "pandas")
FINAL_MODULES = ("scipy.sparse", "scipy.optimize", "scipy.stats", "sklearn", "sklearn.ensemble")


@dataclass(frozen=True)
class Launch:
    progress: Progress
    workers: int | None = None
    device: str = "cpu"  # or `cuda` or `auto`
    scheduler: str | None = None
    finals: bool = True
    report: bool = False
    show_plan: Callable[[Plan], None] | None = None  # by default, its notes are said
    fork: bool | None = None  # as `open_executor` takes it
    started: float = field(default_factory=time.monotonic)

    def announce(self, plan: Plan) -> None:
        """Tell the user what was decided, before training begins."""
        if self.show_plan:
            self.show_plan(plan)
        else:
            for note in plan.notes:
                self.progress.say(note)

    @contextmanager
    def running(self, plan: Plan, modules: Sequence[str] = ()) -> Iterator[tuple[Executor, str]]:
        """Give a running executor and the device to train on.

        `modules` are those that the caller will need after the final round.
        """
        executor, device = self.prepare(plan)
        with executor:
            if self.finals:
                executor.preload([*SEARCH_MODULES, *FINAL_MODULES], modules)
            else:
                executor.preload(SEARCH_MODULES)
            import torch  # noqa: F401  (before workers are forked)

            with one_thread():  # the executor could not limit it before it was loaded
                yield executor, device

    def prepare(self, plan: Plan) -> tuple[Executor, str]:
        """Return an executor that has not started yet, and the device to train on."""
        device = self._device(plan)
        workers = self.workers or (1 if device == "cuda" else None)  # one process fills a GPU
        fork, say = self.fork if device == "cpu" else False, self.progress.say
        executor = open_executor(
            workers, fork=fork, scheduler=self.scheduler, say=say, table_bytes=plan.dataset.x.nbytes
        )
        return executor, device

    def _device(self, plan: Plan) -> str:
        if self.device == "cpu":
            return "cpu"
        if not plan.method.runs_on_gpu:
            self.progress.say(
                f"The {plan.config.mode} mode trains on the CPU, whatever the device."
            )
            return "cpu"
        if self.scheduler:  # this machine says nothing of the workers; each checks for itself
            return "cuda" if self.device == "cuda" else "cpu"
        from psodbn_cli.nets.device import gpu_pays
        from psodbn_cli.nets.gpu import gpu_problem, has_gpu, require_gpu

        if self.device == "cuda":
            require_gpu()
        elif not (gpu_pays(plan.method.step_size, self.workers or available_cores()) and has_gpu()):
            return "cpu"
        elif problem := gpu_problem():
            self.progress.say(f"Training on the CPU, as {problem}")
            return "cpu"
        return "cuda"
