"""`study`: alternatives over seeds from Python."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from psodbn_cli.api.errors import argument_errors
from psodbn_cli.api.options import (
    ConfigLike,
    as_yaml,
    library_launch,
    library_settings,
    source_name,
    with_table,
)
from psodbn_cli.errors import InputError
from psodbn_cli.report.study import writing
from psodbn_cli.runs.study.design import Design
from psodbn_cli.runs.study.running import run_study


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    """The tables and sentences of a study. Its figures and runs are in `folder`."""

    summary: pd.DataFrame  # a row for each alternative and model: means, SDs and p
    scores: pd.DataFrame  # a row for each of those and each seed
    tests: pd.DataFrame  # a row for each paired test
    findings: list[str]
    notes: list[str]
    methods: str
    failed: list[Path]  # the runs in which every net diverged
    folder: Path

    def __repr__(self) -> str:
        return "\n".join([*self.findings, *self.notes, f"Saved in {self.folder}"])


def study(
    config: ConfigLike = None,
    *,
    out: str | os.PathLike[str],
    vary: Mapping[str, Iterable[Any]] | None = None,
    seeds: int = 10,
    ablation: bool = False,
    data: pd.DataFrame | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    report: bool = True,
    device: str = "cpu",
    scheduler: str | None = None,
) -> StudyResult:
    """Run each alternative with each seed, and write the tables and figures that compare them.

    Parameters
    ----------
    config : path or dict, optional
        A YAML file, or a dict of the same keys.
    out : path
        The study's folder. A study in it is continued, also with more seeds or alternatives.
    vary : dict, optional
        The values to try for each dotted key, as in `{"pso.method": ["pso", "gwo"]}`. Several keys
        give all their combinations. The others are tested against the first.
    seeds : int
        The number of runs of each alternative, from the config's `seed` up.
    ablation : bool
        Whether to run the first alternative without each part of its method too.
    data, n_jobs, verbose, device, scheduler
        As in `search`.
    report : bool
        Whether to draw report.html and the figures. The tables are always written.
    """
    with argument_errors(), library_launch(n_jobs, verbose, device, scheduler, report) as launch:
        if not isinstance(vary, Mapping | None):
            raise InputError('vary should be a dict, such as {"pso.method": ["pso", "gwo"]}.')
        varied = {k: [*v] if isinstance(v, range) else v for k, v in (vary or {}).items()}
        settings = with_table(library_settings(config), data)
        design = Design(
            settings,
            source_name(config),
            as_yaml(varied),
            as_yaml(seeds),
            ablation,
            data is not None,
        )
        done = run_study(design, launch, Path(out).expanduser(), data)
    rows = writing.all_rows(done)
    return StudyResult(
        summary=pd.DataFrame(rows["summary"]),
        scores=pd.DataFrame(rows["scores"]),
        tests=pd.DataFrame(rows["tests"]),
        **writing.sentences(done),
        failed=list(done.missing),
        folder=done.folder.path,
    )
