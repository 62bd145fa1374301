"""95% intervals for test scores, and for the model's lead over each baseline."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from psodbn_cli.metrics import HIGHER_IS_BETTER
from psodbn_cli.report.record import Record

RESAMPLES = 2000
MOST_UNITS = 1000  # more are pooled into so many, which leaves the variance of their sum the same
LEAST_UNITS = 4
LEAST_REPEATS = 5  # with fewer, Student's t makes the interval too wide to be of use
NORMAL = NormalDist()

Resampled = tuple[np.ndarray, np.ndarray]  # scores (models), and in each resample (draws, models)


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Intervals:
    scores: dict[str, Estimate]  # of `model`, and of each baseline
    leads: dict[str, Estimate]  # over each baseline; positive where the model is better
    method: str
    scope: str  # what they cover, if the result is a mean over more than that


@lru_cache(1)
def intervals(record: Record) -> Intervals | None:
    """None where there are too few test rows."""
    result, dataset = record.result, record.config["dataset"]
    repeats = result.get("repeats") or []
    redrawn = not (record.in_time_order or dataset.get("test_path") or dataset.get("test_sheet"))
    if not len(record.test):
        return None
    if len(repeats) >= LEAST_REPEATS and redrawn:
        return _over_splits(record)
    scope = "in the first repeat" if record.config.get("repeats", 1) > 1 else ""
    if "window" in record.test:
        scope = f"pooled over the windows {scope}".strip()
    return _over_rows(record, scope)


def bootstrap(losses: np.ndarray, units: np.ndarray) -> np.ndarray:
    """(resamples, models): the mean of `losses` (rows, models) as whole units are drawn anew."""
    rng, count = np.random.default_rng(0), int(units.max()) + 1
    if count > MOST_UNITS:
        units, count = rng.permutation(count)[units] % MOST_UNITS, MOST_UNITS
    sums = np.stack([np.bincount(units, own) for own in (np.ones(len(units)), *losses.T)], axis=1)
    draws = rng.integers(count, size=(RESAMPLES, count))
    totals = np.array([np.bincount(own, minlength=count) for own in draws], float) @ sums
    return totals[:, 1:] / totals[:, :1]


def wilson(hits: float, rows: int) -> Estimate:
    """Unlike the bootstrap's, this interval does not shrink to a point when every row is right."""
    z = NORMAL.inv_cdf(0.975)
    centre = (hits + z**2 / 2) / (rows + z**2)
    half = z * math.sqrt(hits * (rows - hits) / rows + z**2 / 4) / (rows + z**2)
    return Estimate(hits / rows, max(0.0, centre - half), min(1.0, centre + half))


def corrected_t(values: np.ndarray, test_per_train: float) -> Estimate:
    """For the mean over random splits, which share rows (Nadeau & Bengio 2003)."""
    spread = values.std(ddof=1) * math.sqrt(1 / len(values) + test_per_train)
    mean, half = float(values.mean()), _student(len(values) - 1) * spread
    return Estimate(mean, mean - half, mean + half)


def _over_rows(record: Record, scope: str) -> Intervals | None:
    metric, rows = record.result["metric"], len(record.test)
    units, kind = _units(record)
    count = int(units.max()) + 1
    if count < LEAST_UNITS:
        return None
    names = ["model", *filter(record.predicts, record.result.get("baselines", {}))]
    resampled = _relative_mse if metric == "relative_mse" else _mean_scores
    values, drawn = resampled(record, names, units)
    # Plain percentiles are too close together on few units (Hesterberg 2015).
    tail = (
        NORMAL.cdf(-math.sqrt(count / (count - 1)) * _student(count - 1)) if count < 200 else 0.025
    )

    def estimates(values: np.ndarray, drawn: np.ndarray) -> dict[str, Estimate]:
        ends = np.vstack([values, np.quantile(drawn, [tail, 1 - tail], axis=0)])
        return {name: Estimate(*own) for name, own in zip(names, ends.T.tolist(), strict=True)}

    sign, scores = _sign(metric), estimates(values, drawn)
    leads = estimates(sign * (values[0] - values), sign * (drawn[:, :1] - drawn))
    method = f"a bootstrap over {count:,} {kind}"
    if metric == "accuracy" and count == rows:
        scores = {name: wilson(round(own.value * rows), rows) for name, own in scores.items()}
        method = f"Wilson's formula on {rows:,} test rows, and a bootstrap for differences"
    return Intervals(scores, {name: leads[name] for name in names[1:]}, method, scope)


def _mean_scores(record: Record, names: list[str], units: np.ndarray) -> Resampled:
    losses = np.stack([_row_scores(record, name) for name in names], axis=1)
    finish: Callable[[np.ndarray], np.ndarray]
    finish = np.sqrt if record.result["metric"] == "rmse" else np.asarray
    return finish(losses.mean(0)), finish(bootstrap(losses, units))


def _relative_mse(record: Record, names: list[str], units: np.ndarray) -> Resampled:
    """Each resample has its own variances, since a far-out row raises them with the errors."""
    actual = record.values(record.test, "actual").astype(float)
    centred = actual - actual.mean(0)
    squares = [(record.values(record.test, name) - actual) ** 2 for name in names]
    terms = np.hstack([centred, centred**2, *squares])
    means = np.vstack([terms.mean(0), bootstrap(terms, units)])
    means = means.reshape(len(means), -1, actual.shape[1])  # (1 + resamples, terms, targets)
    variances = means[:, 1] - means[:, 0] ** 2
    varied = (variances > 1e-9 * variances[0]).all(axis=1)  # else the score is undefined
    scores = (means[varied, 2:] / variances[varied, None]).mean(axis=2)
    return scores[0], scores[1:]


def _over_splits(record: Record) -> Intervals:
    metric, repeats = record.result["metric"], record.result["repeats"]
    ratio = len(record.test) / (len(record.first("predictions.csv")) - len(record.test))
    values, top = repeat_scores(record), 1.0 if metric == "accuracy" else math.inf
    scores = {
        name: Estimate(*np.clip(corrected_t(own, ratio), 0, top).tolist())
        for name, own in values.items()
    }
    ours = values.pop("model")
    leads = {name: corrected_t(_sign(metric) * (ours - own), ratio) for name, own in values.items()}
    method = f"the corrected resampled t over {len(repeats)} random splits"
    return Intervals(scores, leads, method, scope="")


def repeat_scores(record: Record) -> dict[str, np.ndarray]:
    """The headline test score in each repeat, of the model and the baselines that ran in all."""
    metric, repeats = record.result["metric"], record.result.get("repeats") or [record.result]
    each = [{"model": own["test"], **own.get("baselines", {})} for own in repeats]
    names = [name for name in each[0] if all(name in own for own in each)]
    return {name: np.array([own[name][metric] for own in each], float) for name in names}


def _units(record: Record) -> tuple[np.ndarray, str]:
    """Each test row's number among the units whose errors may be taken as independent."""
    rows = len(record.test)
    if "group" in record.test:
        return np.unique(record.test["group"], return_inverse=True)[1], "groups of test rows"
    if record.locates:  # fingerprints from one place are wrong together
        places = record.values(record.test, "actual")
        return np.unique(places, axis=0, return_inverse=True)[1], "test positions"
    if record.in_time_order:
        blocks = min(rows, max(LEAST_UNITS, math.isqrt(rows)))
        return np.arange(rows) * blocks // rows, "blocks of consecutive test rows"
    return np.arange(rows), "test rows"


def _row_scores(record: Record, name: str) -> np.ndarray:
    """What the headline score is the mean of, or the root of the mean."""
    metric, test = record.result["metric"], record.result["test"]
    actual, predicted = record.values(record.test, "actual"), record.values(record.test, name)
    if metric == "accuracy":
        return (actual == predicted).all(axis=1).astype(float)
    squares = (predicted.astype(float) - actual) ** 2
    if metric == "mean_error":
        return np.sqrt(squares.sum(axis=1))
    if metric == "scaled_mse":
        each = test.get("per_target", {"": test}).values()
        squares *= [own[metric] / own["mse"] if own["mse"] else 0 for own in each]
    return squares.mean(axis=1)


def _sign(metric: str) -> int:
    return 1 if metric in HIGHER_IS_BETTER else -1


def _student(degrees: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))
