"""Default forecasts against statsforecast and LightGBM, on ETTh1, on prices, and at scale."""

import json
import sys
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from harness import Run, arguments, measure, search, show, workspace

from psodbn_cli import load_model
from psodbn_cli.config.loading import load_config
from psodbn_cli.data.forecasting.samples import Samples
from psodbn_cli.errors import ForecastWarning
from psodbn_cli.evaluation.plan import make_plan


class Task(NamedTuple):
    target: str
    horizon: int
    seasons: list[int]  # of the peer and of seasonal naive; the runs find theirs
    more: dict[str, Any] = {}  # noqa: RUF012


SERIES = {
    "air_passengers": Task("passengers", 12, [12]),
    "nottingham": Task("temperature", 12, [12]),
    "us_electricity": Task("generation", 12, [12]),
    "drug_sales": Task("sales", 12, [12]),
    "cement": Task("production", 8, [4]),
    "arrivals": Task("Arrivals", 8, [4], {"series": "Origin"}),
    "victoria_demand": Task("Demand", 24, [24, 168], {"known": ["WorkDay", "Temperature"]}),
}
ORIGINS = 20  # evenly spaced through the test period
ETT_TRAIN, ETT_KNOWN, ETT_END = 8640, 11_520, 14_400  # rows, as in Nie et al. 2023
PARTS = ("peers", "etth1", "prices", "many")


class Bench(NamedTuple):
    data: Path
    folder: Path
    workers: int | None
    sets: list[str]

    def run(self, name: str, path: Path, dataset: dict[str, Any], *sets: str) -> Run:
        config = self.folder / f"{name}.yaml"
        config.write_text(json.dumps({"dataset": {"path": str(path)} | dataset}))
        out, sets = self.folder / name, (*self.sets, *sets)
        return search(config, out, self.workers, *sets, options=["--no-report"])


def against_peer(bench: Bench, name: str, python: str) -> dict[str, Any]:
    """One model forecasts from each origin, given only the rows that are known by then."""
    task, path = SERIES[name], bench.data / "series" / f"{name}.csv"
    run = bench.run(name, path, {"target": task.target, "horizon": task.horizon, **task.more})
    model, table = load_model(run.path), pd.read_csv(path)
    series = table[task.more["series"]] if "series" in task.more else pd.Series(0, table.index)
    step = table.groupby(series).cumcount()
    tested = step[run.table("predictions").query("split == 'test' and step == 1")["row"] - 1]
    histories, forecasts, actual = [], [], []
    for known in np.linspace(tested.min(), tested.max(), ORIGINS).round().astype(int):
        seen = table[step < known + task.horizon].copy()
        seen[task.target] = seen[task.target].where(step < known)
        forecasts.append(model.forecast(seen))
        for _, values in table[task.target].groupby(series, sort=False):
            histories.append(values.iloc[:known].tolist())
            actual.append(values.iloc[known : known + task.horizon])
    y, ours = np.concatenate(actual), pd.concat(forecasts)
    naive = [np.resize(history[-task.seasons[-1] :], task.horizon) for history in histories]
    peer = _peer_forecasts(bench.folder / f"{name}-peer.json", python, task, histories)
    mae, peer_mae, naive_mae = (
        np.abs(np.ravel(values) - y).mean()
        for values in (ours[f"predicted_{task.target}"], peer, naive)
    )
    inside = (ours[f"lower_{task.target}"] <= y) & (y <= ours[f"upper_{task.target}"])
    ratios = {"/ peer": mae / peer_mae, "/ seasonal naive": mae / naive_mae}
    return {"series": name, "MAE": mae, **ratios, "90% band": inside.mean(), "s": run.cost.seconds}


def _peer_forecasts(cache: Path, python: str, task: Task, histories: list[Any]) -> list[Any]:
    request, given = cache.with_suffix(".task"), task._asdict() | {"histories": histories}
    if not (cache.exists() and request.read_text() == json.dumps(given)):
        request.write_text(json.dumps(given))
        measure([python, Path(__file__).with_name("forecasting_peer.py"), request, cache])
    return json.loads(cache.read_text())


def against_lightgbm(run: Path) -> None:
    """On the run's test forecasts: from its very inputs and output, and from plain levels."""
    result = json.loads((run / "result.json").read_text())
    levels = ["dataset.smoothing=false", "dataset.difference=false"]
    errors = {"model": result["test"]["mae"], "LightGBM": _lightgbm_mae(run, [])}
    errors["LightGBM on levels"] = _lightgbm_mae(run, levels)
    errors |= {name: result["baselines"][name]["mae"] for name in ("smoothing", "seasonal_naive")}
    naive = errors["seasonal_naive"]
    show({"forecast": name, "MAE": mae, "/ naive": mae / naive} for name, mae in errors.items())


def _lightgbm_mae(run: Path, sets: list[str]) -> float:
    """It stops early on the latest fifth of the training samples, and is refitted on all."""
    from lightgbm import LGBMRegressor, early_stopping

    split = make_plan(load_config(run / "config.yaml", sets)).first
    x, y, test = split.data.x, split.data.y[:, 0], split.rows.test
    ((train, held),) = split.data.splitter.folds(np.arange(len(y)), 1, 0.2, None)
    settings = {"learning_rate": 0.05, "colsample_bytree": 0.5, "verbose": -1, "n_jobs": 1}
    stopping = {
        "eval_X": x[held],
        "eval_y": y[held],
        "callbacks": [early_stopping(50, False, False)],
    }
    stopped = LGBMRegressor(n_estimators=2000, **settings).fit(x[train], y[train], **stopping)
    peer = LGBMRegressor(n_estimators=stopped.best_iteration_, **settings).fit(x, y)
    predicted = split.predicted(test, peer.predict(split.dataset.x[test])[:, None])
    return float(np.abs(predicted - split.actual[test]).mean())


def etth1(bench: Bench) -> None:
    """`OT` from its own past, scored on every one of the published test windows."""
    path, horizon = bench.data / "series" / "ETTh1.csv.gz", 96
    table, windows = pd.read_csv(path), ETT_END - ETT_KNOWN - horizon + 1
    dataset = {
        "target": "OT",
        "features": "OT",
        "horizon": horizon,
        "end": table["date"][ETT_END - 1],
    }
    run = bench.run("etth1", path, dataset, f"split.test_rows={windows}")
    model, series = (
        load_model(run.path),
        make_plan(load_config(run.path / "config.yaml")).dataset.series,
    )
    origins, steps = np.divmod(np.arange(windows * horizon), horizon)
    samples = Samples(
        model.design, model.schema, series.history, origins + ETT_KNOWN - 1, steps + 1
    )
    outputs, variance = model.ensemble(x := samples.matrix()), table["OT"][:ETT_TRAIN].var(ddof=0)
    low, high = samples.values(model.intervals["model"].bounds(x, outputs, 0.9))
    row = {
        "MSE": np.mean((samples.values(outputs) - samples.actual) ** 2) / variance,
        "in result.json": run.result["test"]["mse"] / variance,
        "90% band": np.mean((low <= samples.actual) & (samples.actual <= high)),
    }
    show([row | {"s": run.cost.seconds}])


def prices(bench: Bench) -> None:
    for name in ("shanghai_composite", "sinopec_600028"):
        run = bench.run(name, bench.data / f"{name}.csv", {"target": "Close", "horizon": 1})
        print(f"{name}: {run.result['notes'][0]}")


def many(bench: Bench, count: int = 1000, days: int = 1000) -> None:
    """Daily series with a week, a drifting level and noise, whose sizes span six decades."""
    rng, path = np.random.default_rng(0), bench.folder / "many.csv"
    weeks = rng.normal(0, 0.15, (count, 7))[:, np.arange(days) % 7]
    logs = weeks + rng.normal(0, 0.01, weeks.shape).cumsum(1) + rng.normal(0, 0.08, weeks.shape)
    sales = np.exp(logs) * 10 ** rng.uniform(0, 6, (count, 1))
    index = pd.MultiIndex.from_product([range(count), pd.date_range("2020-01-01", periods=days)])
    pd.DataFrame({"sales": sales.ravel()}, index.set_names(["shop", "date"])).to_csv(path)
    run = bench.run("many", path, {"target": "sales", "horizon": 14, "series": "shop"})
    scores = {"model": run.result["test"]} | run.result["baselines"]
    row = {name: scores[name]["mase"] for name in ("model", "smoothing", "seasonal_naive")}
    show([row | {"s": run.cost.seconds, "GB": run.cost.gigabytes}])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--series", choices=SERIES, nargs="+", default=list(SERIES))
    parser.add_argument("--peer", default=sys.executable, help="a Python that has statsforecast")
    parser.add_argument("--set", action="append", default=[], help="such as mode=coevolution")
    given = parser.parse_args()
    bench = Bench(given.data.resolve(), workspace(given.out), given.workers, given.set)
    warnings.simplefilter("ignore", ForecastWarning)
    if "peers" in given.only:
        show(rows := [against_peer(bench, name, given.peer) for name in given.series])
        table = pd.DataFrame(rows)
        print(f"Geometric mean against the peer: {np.exp(np.log(table['/ peer']).mean()):.3f}")
        print(f"Mean coverage: {table['90% band'].mean():.3f}")
        if "victoria_demand" in given.series:
            against_lightgbm(bench.folder / "victoria_demand")
    for part in (etth1, prices, many):
        if part.__name__ in given.only:
            part(bench)


if __name__ == "__main__":
    main()
