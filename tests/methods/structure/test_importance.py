"""Permutation importance."""

import numpy as np
import pandas as pd

from psodbn_cli.methods.structure import importance


def test_each_band_alone_is_taken_from_the_donors(monkeypatch):
    monkeypatch.setattr(importance, "CHUNK_CELLS", 5)
    x, bands = np.arange(12.0).reshape(4, 3), [np.array([0]), np.array([1, 2])]
    outputs = importance.shuffled_outputs(np.array, x, np.array([1]), np.array([[3], [0]]), bands)
    expected = [[[3, 4, 5], [3, 4, 5]], [[9, 4, 5], [0, 4, 5]], [[3, 10, 11], [3, 1, 2]]]
    np.testing.assert_array_equal(outputs[:, :, 0], expected)


def test_a_linear_target_gives_the_exact_rise_on_validation_rows(search, table_file):
    x = np.random.default_rng(0).normal(size=(600, 3))
    table = pd.DataFrame(x, columns=["a", "b", "noise"]).assign(y=x @ [3, 1, 0])
    table.to_csv(table_file, index=False)
    run = search("dbn.epochs=3", "finals.epochs=10", "pso.iterations=1")
    found = run.table("importance")
    # Shuffling a standard normal input of weight w adds an error of w·√2.
    np.testing.assert_allclose(found["increase"], np.sqrt(2) * np.array([3, 1, 0]), 0.12, 0.02)
    assert set(found["rows"]) == {run.result["rows"]["validation"]}


def test_columns_go_in_bands_where_one_at_a_time_would_take_too_long(search, monkeypatch):
    monkeypatch.setattr(importance, "SECONDS", (0, 0))
    found = search("dbn.epochs=3", "finals.epochs=3", "pso.iterations=1").table("importance")
    assert list(found["column"]) == ["a … c"] and list(found["columns"]) == [3]
