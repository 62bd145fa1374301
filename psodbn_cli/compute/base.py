"""The interface that runs one function over many tasks, and its simplest implementation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack
from typing import Self, TypeVar

from psodbn_cli.compute.cores import single_threaded
from psodbn_cli.threads import one_thread

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")


class Executor(ABC):
    """Runs tasks inside a `with` block, and leaves no worker after it.

    The calling process is single-threaded inside the block, like the workers, so that its own
    sums round the same way however many cores there are.
    """

    def __init__(self) -> None:
        self._on_exit = ExitStack()

    def __enter__(self) -> Self:
        self._on_exit.enter_context(one_thread())
        return self

    def __exit__(self, *error: object) -> None:
        self._on_exit.close()

    def preload(self, for_tasks: Sequence[str], for_caller: Sequence[str] = ()) -> None:
        """Get ready for tasks that use SciPy and scikit-learn. Call it inside the `with` block.

        The named modules will be needed in that order, and may be imported in idle time.
        """
        self._on_exit.enter_context(single_threaded())

    @property
    @abstractmethod
    def workers(self) -> int:
        """The number of tasks that can run at once."""

    @abstractmethod
    def map(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Iterable[Task]
    ) -> Generator[tuple[int, Result], None, None]:
        """Yield (task index, `function(shared, task)`) as tasks finish.

        Tasks start in the order given, so put the longest first. `function` must be importable.
        `shared` is read-only and reaches each worker once for as long as it is the same object.
        A task's exception is raised here. That, or closing the iterator, abandons the other tasks.
        """


class InProcess(Executor):
    """Runs one task after another in the calling process."""

    @property
    def workers(self) -> int:
        return 1

    def map(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Iterable[Task]
    ) -> Generator[tuple[int, Result], None, None]:
        for index, task in enumerate(tasks):
            yield index, function(shared, task)
