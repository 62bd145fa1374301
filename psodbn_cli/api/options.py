"""The arguments of the library's functions, as the config and the launch that a run takes."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from psodbn_cli.compute.cores import available_cores
from psodbn_cli.compute.progress import LogProgress, Silent
from psodbn_cli.config.loading import anchored, build_config, read_settings
from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.settings import Settings, merged
from psodbn_cli.errors import InputError
from psodbn_cli.evaluation.launch import Launch

DEVICES = ("cpu", "cuda", "auto")

ConfigLike = str | os.PathLike[str] | Mapping[str, Any] | None
Budget = float | str | None  # seconds, or a time such as "10m"
Seed = int | np.random.RandomState | np.random.Generator | None


def library_settings(
    config: ConfigLike, budget: Budget = None, random_state: Seed = None
) -> Settings:
    """Return the settings in a YAML file or a mapping, with those that the arguments replace."""
    if isinstance(config, str | os.PathLike):
        settings = read_settings(Path(config))
    elif isinstance(config, Mapping | None):
        settings = anchored(as_yaml(config or {}), Path())
    else:
        raise InputError(
            f"config should be a YAML file's path or a dict, not {type(config).__name__}. "
            "A table goes in as data=."
        )
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        random_state = int.from_bytes(random_state.bytes(4))
    arguments = as_yaml({"budget": budget, "seed": random_state})
    return settings | {key: value for key, value in arguments.items() if value is not None}


def library_config(settings: Settings, source: ConfigLike, data: pd.DataFrame | None) -> RunConfig:
    """Return the validated settings from `source`. A table takes the place of their data file."""
    return build_config(with_table(settings, data), source_name(source), data is not None)


def with_table(settings: Settings, data: pd.DataFrame | None) -> Settings:
    """Return the settings without their data file, if there is a table to take its place."""
    if not isinstance(data, pd.DataFrame | None):
        raise InputError(
            f"data should be a pandas DataFrame, not {type(data).__name__}. "
            "A file goes in as dataset.path."
        )
    if data is None or not isinstance(settings.get("dataset"), dict | None):  # refused later
        return settings
    return merged(settings, {"dataset": {"path": None, "builtin": None}})


def source_name(config: ConfigLike) -> str:
    return str(config) if isinstance(config, str | os.PathLike) else "config"


@contextmanager
def library_launch(
    n_jobs: int | None,
    verbose: bool,
    device: str = "cpu",
    scheduler: str | None = None,
    report: bool = False,
) -> Iterator[Launch]:
    """Give the launch for these arguments. As in joblib, -1 jobs are one per core, -2 one fewer."""
    if device not in DEVICES:
        raise InputError(f"device should be one of {', '.join(DEVICES)} (got {device!r}).")
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs should be a whole number other than 0 (got {n_jobs!r}).")
    workers = n_jobs and int(n_jobs if n_jobs > 0 else max(1, available_cores() + 1 + n_jobs))
    if not verbose:
        yield Launch(Silent(), workers, device, scheduler, report=report)
        return
    progress = LogProgress(lambda line: print(line, file=sys.stderr, flush=True))  # noqa: T201
    yield Launch(progress, workers, device, scheduler, report=report)
    progress.end_stage()


def as_yaml(value: Any) -> Any:
    """Return a copy made of what YAML gives, in place of NumPy values, paths, tuples and so on."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_yaml(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(as_yaml, value)]
    return value if isinstance(value, int | float | None) else str(value)
