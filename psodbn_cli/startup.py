"""Making a process of psodbn's own start and end sooner. A library call uses none of this."""

import gc
import os
import sys
from contextlib import suppress


def collect_less() -> None:
    """Run the garbage collector rarely, and never over the objects that imports have made."""
    modules = 0

    def freeze_after_imports(phase: str, _: object) -> None:
        nonlocal modules
        if phase == "start" and modules != len(sys.modules):
            modules = len(sys.modules)
            gc.freeze()

    gc.set_threshold(100_000, 100)
    gc.callbacks.append(freeze_after_imports)


def skip_teardown(exit_codes: list[int]) -> None:
    """End the process at once with the last of these codes, if any. It is an `atexit` handler.

    Unloading torch and pandas object by object would take a fifth as long as loading them.
    """
    if exit_codes:
        with suppress(OSError, ValueError):  # the usual teardown reports a stream that fails
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(exit_codes[-1])
