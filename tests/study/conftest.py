import shutil

import pytest

from psodbn_cli.cli.app import run

CONFIG = """\
dataset: {path: table.csv, target: y}
split: {folds: 1}
dbn: {layers: [[4, 16]], pretrain_epochs: 1, epochs: 2}
pso: {particles: 3, iterations: 3, patience: 1}
finals: {top_k: 1, seeds: 1, epochs: 3, members: [nets, ridge, smoothing]}
labels: {y: Load (kW)}
"""
OPTIMISERS = "pso.method=[pso, gwo]"


@pytest.fixture(scope="session")
def finished_study(finished_run, tmp_path_factory):
    """Two optimisers with two seeds, beside their inputs. Copy it to change it."""
    place = tmp_path_factory.mktemp("study")
    shutil.copy(finished_run.with_name("table.csv"), place)
    (place / "study.yaml").write_text(CONFIG)
    options = ["--vary", OPTIMISERS, "--seeds", "2", "--workers", "1"]
    assert run(["study", f"{place}/study.yaml", "--out", f"{place}/study", *options]) == 0
    return place / "study"


@pytest.fixture
def study(psodbn, finished_study):
    """Run that study's command in `out`, with further options."""

    def study(*options, vary=(OPTIMISERS,), seeds=2, workers=1):
        varied = [word for values in vary for word in ("--vary", values)]
        config = finished_study.with_name("study.yaml")
        return psodbn(
            "study", config, *varied, "--seeds", seeds, "--workers", workers, "-o", "out", *options
        )

    return study


@pytest.fixture
def study_copy(finished_study, tmp_path):
    return shutil.copytree(finished_study, tmp_path / "out")
