import shutil

import pytest


@pytest.fixture
def run_copy(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "run")


@pytest.fixture
def few_figures(monkeypatch):
    """For tests of when a report is written, rather than of what it shows."""
    from psodbn_cli.report import run
    from psodbn_cli.report.charts import candidates, finals

    monkeypatch.setattr(run, "SECTIONS", {"Some": [finals.importance, candidates.pareto]})
