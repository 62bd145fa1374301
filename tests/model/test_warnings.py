import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from threadpoolctl import threadpool_limits

from psodbn_cli import load_model
from psodbn_cli.config.dataset import SplitConfig
from psodbn_cli.config.loading import load_config
from psodbn_cli.data.forecast_samples import as_samples
from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.data.splits import split_dataset
from psodbn_cli.data.topics import TextInputs, fit_topics
from psodbn_cli.data.words import count_words
from psodbn_cli.errors import InputError, WildValueWarning
from psodbn_cli.io.loading import load_dataset
from psodbn_cli.model.domain import COMBINATION, fit_domain
from psodbn_cli.model.files import model_files
from psodbn_cli.model.locator import NO_PLACE, Audibility, fit_signal_domain
from psodbn_cli.model.table import Model
from psodbn_cli.model.text import TextModel

FORMAT_1 = Path(__file__).parents[1] / "format1"


def first_column(x, threads=1):
    return x[:, :1]


def model_of(table, **levels):
    """A model whose domain is that of the table. Keywords name category columns."""
    inputs = [Column(n, "category" if n in levels else "numeric", levels.get(n, ())) for n in table]
    schema = Schema(tuple(inputs), ("y",))
    return Model(schema, first_column, domain=fit_domain(schema.matrix(table), schema))


def said(model, rows):
    return model.predict(rows, warnings=True)["warning"].tolist()


def table_of(x):
    return pd.DataFrame(x).add_prefix("x")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def mixes(rng):
    """Three shares that add up to about 100, a column with blanks, and a category."""
    shares = 100 * rng.dirichlet([3, 3, 3], 600) + rng.normal(0, 0.5, (600, 3))
    age = np.where(rng.random(600) < 0.1, np.nan, rng.integers(0, 101, 600))
    table = pd.DataFrame(shares, columns=["a", "b", "c"])
    return table.assign(age=age, kind=rng.choice(["p", "q"], 600))


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({}, ""),
        ({"age": 102}, ""),
        ({"age": None}, ""),
        ({"age": 150}, "beyond the training range: age"),
        ({"a": -1e300, "age": 150}, "beyond the training range: a, age"),
        (
            dict.fromkeys(["a", "b", "c", "age"], 999),
            "beyond the training range: a, b, c and 1 more",
        ),
        ({"kind": "new"}, "unseen category: kind"),
        ({"kind": "only in test rows"}, "unseen category: kind"),
        ({"kind": "new", "age": -50}, "beyond the training range: age; unseen category: kind"),
        ({"b": None}, "blank, but never in training: b"),
        (dict.fromkeys(["a", "b", "c", "age", "kind"]), "all inputs are blank"),
        ({"a": 20, "b": 20, "c": 20}, COMBINATION),
    ],
)
def test_a_row_is_told_why_it_is_unlike_the_training_rows(mixes, change, warning):
    model = model_of(mixes, kind=("only in test rows", "p", "q"))
    assert said(model, {"a": 30, "b": 30, "c": 40, "age": 50, "kind": "p"} | change) == [warning]


def test_a_row_between_groups_is_flagged_although_it_is_the_mean(rng):
    corners = rng.choice([-10, 10], (800, 2)) + rng.normal(size=(800, 2))
    assert said(model_of(table_of(corners)), [[0, 0], [10, -10]]) == [COMBINATION, ""]


def test_a_typo_among_the_training_rows_hides_no_odd_row(mixes):
    mixes.loc[0, "a"] = 1e9
    model = model_of(mixes[["a", "b", "c"]])
    assert said(model, [[20, 20, 20], [30, 30, 40]]) == [COMBINATION, ""]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(2000, 1)),
        lambda rng: rng.lognormal(size=(2000, 10)),
        lambda rng: (
            rng.normal(size=(2000, 5)) @ rng.normal(size=(5, 120)) + rng.random((2000, 120))
        ),
        lambda rng: (rng.random((2000, 20)) < 0.1) * rng.exponential(size=(2000, 20)),
        lambda rng: np.where(rng.random((2000, 6)) < 0.2, np.nan, rng.normal(5e6, 9, (2000, 6))),
    ],
    ids=["one column", "heavy tails", "wide", "mostly zeros", "blanks"],
)
def test_few_ordinary_rows_are_flagged(rng, draw):
    table = table_of(draw(rng))
    flagged = np.array(said(model_of(table[:1000]), table)) != ""
    assert flagged[:1000].mean() <= 0.01 and flagged[1000:].mean() <= 0.02


@pytest.mark.parametrize("shape", [(30, 3), (100, 300)])
def test_few_training_rows_do_not_make_ordinary_rows_look_odd(rng, shape):
    model = model_of(table_of(rng.normal(size=shape)))
    assert np.mean(np.array(said(model, rng.normal(size=(500, shape[1])))) != "") <= 0.03


@pytest.mark.parametrize("x", [[[1.0, 2.0]], [[1.0, np.nan]] * 50, [[0, 1], [1, 0], [1, 1]] * 50])
def test_tables_with_few_different_rows_still_have_ranges(x):
    model = model_of(table_of(x))
    assert said(model, [x[0], [7, x[0][1]]]) == ["", "beyond the training range: x0"]


def test_a_rows_warning_does_not_depend_on_the_other_rows(rng):
    model, rows = model_of(table_of(rng.normal(size=(300, 12)))), rng.normal(0, 1.5, (4000, 12))
    together = said(model, rows)
    assert {"", COMBINATION} < set(together)
    assert said(model, rows[::-1])[::-1] == together
    assert [said(model, row)[0] for row in rows[:30]] == together[:30]


def test_the_domain_holds_no_training_row(rng):
    x = np.repeat(np.vstack([rng.normal(size=(200, 3)), [[9, 9, 9]]]), 5, axis=0)
    domain = model_of(table_of(x)).domain
    assert domain.distances(x).min() > 1e-3
    assert max(len(array) for array in domain.store()[1].values()) < 20


def test_the_domain_is_the_same_on_any_number_of_threads_and_once_saved(rng, tmp_path):
    old = load_model(FORMAT_1 / "structure")
    x = np.column_stack([rng.normal(size=(3000, 2)), rng.integers(0, 3, 3000)])
    files = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            files.append(model_files(model := replace(old, domain=fit_domain(x, old.schema))))
    assert files[0] == files[1]
    model.save(tmp_path / "saved")
    rows = table_of(rng.normal(0, 3, (200, 2))).set_axis(["a", "b"], axis=1).assign(colour="red")
    assert said(load_model(tmp_path / "saved"), rows) == said(model, rows)
    assert COMBINATION in said(model, rows)


def test_without_the_column_only_a_far_value_gives_a_python_warning(rng):
    old = load_model(FORMAT_1 / "structure")
    for model in old, model_of(pd.DataFrame({"a": rng.normal(size=50), "b": rng.normal(size=50)})):
        with pytest.warns(WildValueWarning, match=r"1 row.*'b'") as caught:
            predicted = model.predict({"a": 0, "b": [0, -9999], "colour": "red"})
        assert list(predicted) == ["predicted_y"] and caught[0].filename == __file__
        with warnings.catch_warnings(action="error"):
            model.predict({"a": 0, "b": 5, "colour": "red"})
            model.predict({"a": 0, "b": -9999, "colour": "red"}, warnings=True)


def test_a_text_without_known_words_is_flagged(rng):
    texts = [" ".join(rng.choice(["buy", "cheap", "pills", "dear", "all"], 4)) for _ in range(99)]
    schema = Schema((Column("mail", "text"), Column("size", "numeric")), ("y",))
    inputs = TextInputs(schema, [fit_topics(count_words(texts), np.arange(99), 3)])
    model = TextModel(schema, first_column, inputs.topics)
    x = model.inputs(pd.DataFrame({"mail": texts, "size": rng.random(99)}))
    model = replace(model, domain=fit_domain(x, inputs.schema))
    rows = {"mail": [texts[0], "hola amigo", None], "size": [0.5, 0.5, None]}
    ordinary, foreign, blank = said(model, rows)
    assert (ordinary, blank) == ("", "all inputs are blank")
    assert "no word that training knew: mail" in foreign


def test_a_forecast_is_flagged_if_it_is_made_from_an_odd_value(monkeypatch):
    monkeypatch.setattr("psodbn_cli.model.series.BLOCK_CELLS", 50)
    model, table = load_model(FORMAT_1 / "coevolution"), pd.read_csv(FORMAT_1 / "series.csv")
    plain = ["dataset.smoothing=false", "dataset.calendar=false", "dataset.seasons=[]"]
    dataset = load_dataset(load_config(FORMAT_1 / "coevolution.yaml", plain).dataset)
    samples, _ = as_samples(dataset, split_dataset(dataset, SplitConfig(test=0), None))
    model = replace(model, domain=fit_domain(samples.x, samples.schema))
    assert not any(said(model, table))
    table.loc[30, model.schema.targets[0]] = 1e6
    texts, first = said(model, table), 30 + model.design.windows.horizon
    assert not any(texts[:first]) and texts[first].startswith("beyond the training range")
    assert not texts[-1]


def test_tags_are_flagged_if_unheard_too_loud_or_unlike_any_fingerprint():
    model, table = load_model(FORMAT_1 / "rfid"), pd.read_csv(FORMAT_1 / "tags.csv")
    signals = model.reception.signals(table, model.schema)
    strengths = model.signal_range.strengths(signals)
    domain = fit_signal_domain(strengths, model.schema)
    model = replace(model, domain=domain, audibility=Audibility.of(strengths))
    rows = np.tile(signals[0], (4, 1))
    rows[1], rows[2, 0], rows[3] = np.nan, 20, np.nanmax(signals)
    loud = f"beyond the training range: {model.schema.inputs[0].name}"
    assert said(model, rows) == ["", "no reader heard the tag", loud, NO_PLACE]


ROW = {"a": 0.5, "b": -1.0, "colour": "red"}


@pytest.mark.parametrize(
    "rows",
    [
        ROW,
        {name: [value] for name, value in ROW.items()},
        ROW | {"a": np.array([0.5])},
        [ROW],
        pd.Series(ROW),
        [pd.Series(ROW)],
        [*ROW.values()],
        [(*ROW.values(),)],
        np.array([[*ROW.values()]]),
        pd.DataFrame([ROW]).iloc[:, ::-1].to_records(),
        [*pd.DataFrame([ROW]).iloc[:, ::-1].itertuples()],
        pa.Table.from_pylist([ROW]),
    ],
)
def test_rows_may_come_in_any_usual_container(rows):
    model = load_model(FORMAT_1 / "structure")
    assert model.predict(rows).equals(model.predict(pd.DataFrame([ROW])))


def test_a_flat_array_or_series_is_the_column_of_a_model_with_one_input():
    model = model_of(pd.DataFrame({"a": [1.0, 2, 3]}))
    for rows in np.array([1, 2]), pd.Series([1, 2]), [1, 2]:
        assert model.predict(rows)["predicted_y"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.zeros((4, 2)), r"\(rows, 3\).*'a', 'b', 'colour'.*\(4, 2\)"),
        (np.zeros((2, 3, 3)), "shape"),
        ([[1, 2, "red"], [1, 2]], "shape|'a'"),
        ({"a": [1, 2], "b": [1], "colour": "red"}, "same length"),
        ({"a": 1}, "no column 'b'"),
        ({}, "no column"),
        ({"a": [[1, 2]], "b": 1, "colour": "red"}, "'a'"),
        ("new.csv", "from a str"),
        (None, "DataFrame"),
    ],
)
def test_anything_else_gets_a_message(rows, message):
    with pytest.raises(InputError, match=message):
        load_model(FORMAT_1 / "structure").predict(rows)
