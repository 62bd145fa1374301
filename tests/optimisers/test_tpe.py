import logging
import sys

import numpy as np
import optuna
import pytest

from psodbn_cli.config.optimiser import SwarmConfig
from psodbn_cli.config.rfid import WeightSwarmConfig
from psodbn_cli.optimisers.table import make_optimiser


def tpe(start=None):
    config = SwarmConfig(method="tpe", particles=12, iterations=3)
    return make_optimiser(config, [10], [20], np.random.default_rng(0), start=start)


def test_it_learns_from_the_warm_start_and_avoids_where_candidates_failed():
    optimiser = tpe(np.c_[np.linspace(10, 20, 12)])
    optimiser.tell(np.where(optimiser.ask()[:, 0] > 18, 1, np.nan))
    assert np.median(optimiser.ask()) > 18


@pytest.mark.filterwarnings("error")
def test_it_logs_nothing_and_leaves_the_callers_verbosity(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("optuna"), "handlers", [caplog.handler])
    with caplog.at_level(logging.INFO, "optuna"):
        optimiser = tpe()
        for _ in range(3):
            optimiser.tell([np.nan, *optimiser.ask()[1:, 0]])
        assert not caplog.records
        optuna.create_study()
        assert caplog.records


def test_without_optuna_a_search_is_refused_before_it_starts(psodbn, config_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    out = config_file.with_name("refused")
    reply = psodbn("search", config_file, "--set", "pso.method=tpe", "--out", out)
    assert reply.code == 2 and 'pip install ".[tpe]"' in reply.err
    assert not out.exists()


def test_it_is_refused_for_weights_without_advice_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(ValueError, match="net's weights"):
        WeightSwarmConfig(method="tpe", gradient_steps=0)
