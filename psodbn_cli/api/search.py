"""`search`: a whole run from Python, with a run folder or without."""

import os
import time
from pathlib import Path

import pandas as pd

from psodbn_cli.api.errors import argument_errors
from psodbn_cli.api.options import (
    Budget,
    ConfigLike,
    Seed,
    library_config,
    library_launch,
    library_settings,
)
from psodbn_cli.api.result import SearchResult
from psodbn_cli.compute.session import Session
from psodbn_cli.evaluation.launch import Launch
from psodbn_cli.evaluation.loop import evaluate
from psodbn_cli.evaluation.plan import Plan, make_plan
from psodbn_cli.runs import lifecycle


def search(
    config: ConfigLike = None,
    *,
    data: pd.DataFrame | None = None,
    out: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    budget: Budget = None,
    random_state: Seed = None,
    verbose: bool = False,
    report: bool = True,
    device: str = "cpu",
    scheduler: str | None = None,
) -> SearchResult:
    """Run a config to the end, and return its scores and its model.

    Parameters
    ----------
    config : path or dict, optional
        A YAML file, or a dict of the same keys.
    data : DataFrame, optional
        Takes the place of the config's data file.
    out : path, optional
        A run folder; without one, nothing is written. The same run is continued there, or returned
        if it is finished. Given alone, it stands for the run that it holds.
    n_jobs : int, optional
        The number of worker processes, by default one per core. It changes no result.
    budget : float or str, optional
        Replaces the config's `budget`: seconds, or a time such as "10m".
    random_state : int, RandomState or Generator, optional
        Replaces the config's `seed`.
    verbose : bool
        Whether to print the decisions on the data, and the progress, on stderr.
    report : bool
        Whether to draw report.html and the figures in `out`.
    device, scheduler : str
        As the command's `--device` and `--scheduler`.
    """
    with argument_errors(), library_launch(n_jobs, verbose, device, scheduler, report) as launch:
        settings = library_settings(config, budget, random_state)
        if out is None:
            return search_in_memory(make_plan(library_config(settings, config, data), data), launch)
        folder = Path(out).expanduser()
        if settings or data is not None:
            lifecycle.search(library_config(settings, config, data), launch, folder, "", data)
        else:
            lifecycle.resume(folder, launch)
        return SearchResult.read(folder)


def search_in_memory(plan: Plan, launch: Launch) -> SearchResult:
    """Evaluate a plan without writing a file."""
    launch.announce(plan)
    with launch.running(plan) as (executor, device):
        session = Session(
            executor, launch.progress, lambda: time.monotonic() - launch.started, device
        )
        evaluation = evaluate(plan, session)
    assert evaluation
    return SearchResult.of(plan, evaluation)
