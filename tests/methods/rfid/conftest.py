import json
from pathlib import Path
from unittest import mock

import pytest

from psodbn_cli.config.loading import load_config
from psodbn_cli.runs import lifecycle

SMALL = """\
mode: rfid
dataset: {builtin: warehouse}
simulator: {room: [8, 6], samples: 2, test_tags: 60}
split: {folds: 2}
dbn: {layers: [16, 16], batch_size: 32, pretrain_epochs: 1, reader_failure: 0}
pso: {particles: 2, iterations: 4, gradient_steps: 40}
"""


def _search(place, *assignments, out="run", workers=1, config="small.yaml"):
    (place / "small.yaml").write_text(SMALL)
    launch = lifecycle.Launch(mock.Mock(), workers)
    lifecycle.search(load_config(place / config, assignments), launch, place / out, out)
    return json.loads(Path(place, out, "result.json").read_text())


@pytest.fixture
def search(tmp_path, monkeypatch):
    """Run a small config in `tmp_path`, the working directory, and return its result."""
    monkeypatch.chdir(tmp_path)
    return lambda *assignments, **options: _search(tmp_path, *assignments, **options)


@pytest.fixture(scope="session")
def located(tmp_path_factory):
    """The finished run of that config, beside the config."""
    place = tmp_path_factory.mktemp("located")
    _search(place)
    return place / "run"
