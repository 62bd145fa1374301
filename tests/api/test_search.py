"""`search` gives one result in every mode, with a run folder or without."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psodbn_cli import search
from psodbn_cli.config.modes import MODES
from psodbn_cli.errors import InputError
from psodbn_cli.report.record import Record

FORMAT_1 = Path(__file__).parents[1] / "format1"

pytestmark = [
    pytest.mark.usefixtures("quick_baselines"),
    pytest.mark.filterwarnings("error", "ignore:.* holds training rows"),
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def quick(config=None, **arguments):
    return search(config, **{"n_jobs": 1, "report": False} | arguments)


def untimed(table):
    return table.drop(columns=table.filter(like="seconds").columns)


@pytest.mark.parametrize("mode", MODES)
def test_a_folder_changes_no_result(mode, capfd, tmp_path):
    plain = quick(FORMAT_1 / f"{mode}.yaml")
    assert plain.folder is None and not any(tmp_path.iterdir())
    kept = quick(FORMAT_1 / f"{mode}.yaml", out="run")
    assert capfd.readouterr() == ("", "")

    assert kept.to_json() == plain.to_json()
    assert repr(kept) == f"{plain!r}\nSaved in run" and plain.verdict in repr(plain)
    assert kept.leaderboard.loc["model", kept.metric] == plain.test[plain.metric]
    assert list(kept.tables) == list(plain.tables)
    pairs = [(kept.predictions, plain.predictions), (kept.columns, plain.columns)]
    for pair in [*pairs, *zip(kept.tables.values(), plain.tables.values(), strict=True)]:
        read, held = (untimed(table).astype(object).fillna("") for table in pair)
        assert read.to_dict("list") == held.to_dict("list")
    files = [f"{mode}.{n}" for n in range(2)]
    for result, name in zip((plain, kept), files, strict=True):
        result.model.save(name)
    assert len({Path(name, "model.json").read_text() for name in files}) == 1


def test_a_table_in_memory_takes_the_place_of_the_file(config_file, table_file):
    table = pd.read_csv(table_file, engine="pyarrow")
    from_file = quick(config_file)
    table_file.unlink()
    assert quick(config_file, data=table).to_json() == from_file.to_json()


@pytest.mark.parametrize("name", ["day", None])
def test_a_forecast_reads_its_time_from_the_index_when_it_predicts_too(name, tiny):
    days = pd.date_range("2020-01-01", periods=90, name=name)
    series = pd.DataFrame({"level": np.sin(np.arange(90) / 3)}, days)
    model = quick(tiny | {"dataset": {"target": "level", "horizon": 1}}, data=series).model
    forwards, backwards = (model.predict(rows) for rows in (series, series[::-1]))
    assert forwards.loc["next", "forecast_from"] == days[-1]
    assert forwards.loc["next", "predicted_level"] == backwards.loc["next", "predicted_level"]


def test_a_run_on_a_table_is_continued_and_then_only_read(tiny, houses, capsys, monkeypatch):
    table = houses.drop(columns="band").round({"price": 0})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("psodbn_cli.evaluation.loop.fit_baselines", interrupt)
        quick(tiny, data=table, out="run", verbose=True)
    assert "the same call continues it" in capsys.readouterr().err
    continued = quick(tiny, data=table, out="run", verbose=True)
    assert "Search: done earlier" in capsys.readouterr().err
    whole = quick(tiny, data=table)
    assert continued.to_json() == whole.to_json()
    pd.testing.assert_frame_equal(continued.predictions, whole.predictions)

    monkeypatch.setattr("psodbn_cli.evaluation.loop.evaluate", interrupt)
    for again in quick(tiny, data=table, out="run"), quick(out="run"):
        assert again.to_json() == continued.to_json()
    with pytest.raises(ValueError, match="the data has changed"):
        quick(tiny, data=table[1:], out="run")


def test_runs_on_different_tables_are_not_compared_as_seeds(tiny, houses, psodbn):
    table = houses.drop(columns="band")
    for seed, rows in enumerate([table, table, table[:60]]):
        quick(tiny, data=rows, random_state=seed, out=f"runs/{seed}")
    groups = json.loads(psodbn("compare", "runs", "--json").out)["groups"]
    assert [(group["settings"]["data"], group["runs"]) for group in groups] == [
        ("a table in memory (1)", 2),
        ("a table in memory (2)", 1),
    ]


def test_a_survey_in_memory_is_not_reported_in_metres():
    quick(FORMAT_1 / "rfid.yaml", data=pd.read_csv(FORMAT_1 / "tags.csv"), out="run")
    assert Record.read(Path("run")).score_label == "Test mean error (survey units)"


def test_a_read_log_may_be_indexed_by_its_tags():
    wide = pd.read_csv(FORMAT_1 / "tags.csv").rename(index="T{}".format).rename_axis("tag")
    log = wide.melt(["x", "y"], var_name="reader", value_name="rssi", ignore_index=False)
    model = quick(FORMAT_1 / "rfid.yaml", data=log).model
    indexed, plain = (model.predict(rows).to_dict("list") for rows in (log, log.reset_index()))
    assert indexed == plain and indexed["tag"] == list(wide.index)


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("name", [*MODES, "killed"])
def test_a_folder_of_format_1_is_read_or_continued(name):
    for file in (*FORMAT_1.glob("*.csv"), *FORMAT_1.glob("*.yaml")):
        shutil.copy(file, ".")
    shutil.copytree(FORMAT_1 / name, name)
    result = quick("unfinished.yaml" if name == "killed" else f"{name}.yaml", out=name)
    assert result.leaderboard.loc["model", result.metric] == result.test[result.metric]
    assert result.verdict and result.verdict in repr(result)
    assert repr(quick(out=name)) == repr(result)


def test_the_seed_and_the_budget_replace_the_configs(tiny, houses):
    seeded = quick(tiny | {"seed": 3}, data=houses).to_json()
    assert quick(tiny | {"seed": 9}, data=houses, random_state=np.int64(3)).to_json() == seeded
    drawn = [quick(tiny, data=houses, random_state=np.random.RandomState(1)) for _ in range(2)]
    assert drawn[0].to_json() == drawn[1].to_json() != seeded
    quick(tiny, data=houses, budget="10m", out="run")
    assert "budget: 600" in Path("run/config.yaml").read_text()


def test_a_notebook_shows_the_decisions_and_keeps_names_as_text(tiny, houses):
    table = houses.drop(columns="band").rename(columns={"price": "<b>price"})
    page = quick(tiny, data=table)._repr_html_()
    assert "The target is &#x27;&lt;b&gt;price" in page and "<b>" not in page and "<table" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "dataset"),
        ({"config": pd.DataFrame()}, "data="),
        ({"data": "table.csv"}, "dataset.path"),
        ({"data": pd.DataFrame({"a": [1, 2], "b": [3, 5]}), "out": "run"}, "at least 10"),
        ({"out": "absent"}, "absent"),
        ({"device": "gpu"}, "cuda"),
    ],
)
def test_a_bad_argument_is_explained_and_leaves_no_file(arguments, message, tmp_path):
    with pytest.raises(InputError, match=message):
        quick(**arguments)
    assert not any(tmp_path.iterdir())


def test_a_users_own_table_in_the_run_folder_is_none_of_its_tables(finished_run, tmp_path):
    run = shutil.copytree(finished_run, tmp_path / "run")
    (run / "notes.csv").write_bytes("温度,湿度\n1,2\n".encode("gbk"))
    tables = search(out=run).tables
    assert "trials" in tables and "notes" not in tables
