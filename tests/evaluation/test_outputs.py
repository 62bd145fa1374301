"""Predicting the rows of a split for its scores."""

import threading
from types import SimpleNamespace

import numpy as np

from psodbn_cli.evaluation import outputs
from psodbn_cli.methods.predictor import Predictor
from psodbn_cli.threads import one_thread


def test_a_long_table_is_predicted_in_order_on_threads_inside_a_run(monkeypatch):
    monkeypatch.setattr(outputs, "available_cores", lambda: 2)
    x, both = np.arange(100_000.0)[:, None], threading.Barrier(2, timeout=10)

    def predict(rows):
        if len(rows) > 10:
            both.wait()
        return 2 * rows

    data, rows = SimpleNamespace(x=x, y=x), SimpleNamespace(test=np.arange(10))
    split = SimpleNamespace(data=data, dataset=data, rows=rows)
    with one_thread():
        found = outputs.Outputs.of(Predictor(predict, x), split, in_sample=True, threads=2)
    assert (found.in_sample == 2 * x).all() and (found.test == 2 * x[:10]).all()
