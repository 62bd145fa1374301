"""95% confidence intervals for a result's scores, and for the model's lead over each baseline.

They follow from the result and its predictions (as in predictions.csv) alone. The formulas are
written out because importing scipy.stats for them would slow a report by up to a third.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from psodbn_cli.evaluation.metrics import CLASS_SHARES
from psodbn_cli.evaluation.roc import auc_terms
from psodbn_cli.evaluation.scoreboard import (
    ResultMapping,
    is_forecast,
    model_scores,
    repeat_scores,
    rival_scores,
    sign,
)
from psodbn_cli.evaluation.scored_rows import ScoredRows

RESAMPLES = 2000
MOST_UNITS = 1000  # more are pooled into so many, which leaves the variance of their sum the same
LEAST_UNITS = 4
LEAST_REPEATS = 5  # with fewer, Student's t makes the interval too wide to be of use
LEAST_DIFFERENCES = 6  # five wins in five are still chance: 2 / 2**5 > 0.05
_NORMAL = NormalDist()
_Z = _NORMAL.inv_cdf(0.975)
_BLOCKS = "blocks of consecutive rows"


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Lead(NamedTuple):
    """The model's score less a baseline's, positive where the model is better."""

    value: float
    low: float
    high: float
    p: float | None = None  # two-sided; only for rows in time order


@dataclass(frozen=True)
class ConfidenceIntervals:
    scores: dict[str, Estimate]  # of `model`, `pso-dbn` and each baseline
    leads: dict[str, Lead]  # over the baselines that enough rows tell from the model
    method: str
    scope: str  # what `scores` cover, if the result is a mean over more than that


def confidence_intervals(
    result: ResultMapping, predictions: pd.DataFrame
) -> ConfidenceIntervals | None:
    """Return the intervals, or None where there are too few rows."""
    if predictions.empty or (rows := ScoredRows(result, predictions)).table.empty:
        return None
    repeats = len(result.get("repeats") or ())
    if repeats >= LEAST_REPEATS and result.get("test") and rows.are_drawn_at_random():
        return _over_splits(result, len(rows.table) / len(rows.others))
    with np.errstate(all="ignore"):  # resamples in which a score is undefined are dropped
        return _over_rows(result, rows)


def bootstrap(losses: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return the column means of `losses` in each resample of whole units: (resamples, columns)."""
    rng, count = np.random.default_rng(0), int(units.max()) + 1
    if count > MOST_UNITS:
        units, count = rng.permutation(count)[units] % MOST_UNITS, MOST_UNITS
    sums = np.stack([np.bincount(units, column) for column in (np.ones(len(units)), *losses.T)], 1)
    totals = rng.multinomial(count, np.full(count, 1 / count), RESAMPLES) @ sums
    return totals[:, 1:] / totals[:, :1]


def wilson(hits: float, rows: int) -> Estimate:
    """Return Wilson's interval, which does not shrink to a point when every row is right."""
    centre = (hits + _Z**2 / 2) / (rows + _Z**2)
    half = _Z * math.sqrt(hits * (rows - hits) / rows + _Z**2 / 4) / (rows + _Z**2)
    return Estimate(hits / rows, max(0.0, centre - half), min(1.0, centre + half))


def corrected_t(values: np.ndarray, test_per_train: float) -> Estimate:
    """Return the interval of a mean over random splits that share rows (Nadeau & Bengio 2003)."""
    spread = values.std(ddof=1) * math.sqrt(1 / len(values) + test_per_train)
    mean, half = float(values.mean()), _student(len(values) - 1) * spread
    return Estimate(mean, mean - half, mean + half)


def overlap_correction(blocks: int, length: int, horizon: int) -> tuple[float, float]:
    """Return a factor for the variance of a mean over blocks, and its degrees of freedom.

    Forecasts `horizon` rows ahead share shocks with their neighbours, so block means vary less
    than independent ones would. This takes squared errors of a random walk, whose correlation at
    lag k is (1 - k / horizon)², and Satterthwaite's degrees of freedom. A horizon of 1 gives
    (1, blocks - 1): the t test on block means (Ibragimov & Müller 2010).
    """
    offsets = np.arange(1 - length, length)
    lags = np.abs(length * np.arange(blocks)[:, None] + offsets)
    by_distance = np.maximum(1 - lags / horizon, 0) ** 2 @ (length - np.abs(offsets))
    covariance = by_distance[np.abs(np.subtract.outer(range(blocks), range(blocks)))]
    centred = covariance - covariance.mean(axis=0)
    seen = np.trace(centred)
    return covariance.mean() * blocks * (blocks - 1) / seen, seen**2 / np.sum(centred * centred.T)


def _highest(metric: str) -> float:
    return 1.0 if metric in CLASS_SHARES else math.inf


def _over_splits(result: ResultMapping, test_per_train: float) -> ConfidenceIntervals:
    """Return the intervals from the scores' spread over repeats with other test rows."""
    metric, values = result["metric"], repeat_scores(result)
    scores = {
        name: Estimate(*np.clip(corrected_t(repeats, test_per_train), 0, _highest(metric)).tolist())
        for name, repeats in values.items()
    }
    ours = values.pop("model")
    leads = {
        name: Lead(*corrected_t(sign(metric) * (ours - theirs), test_per_train))
        for name, theirs in values.items()
    }
    return ConfidenceIntervals(
        scores, leads, f"the corrected resampled t over {len(ours)} random splits", ""
    )


def _over_rows(result: ResultMapping, rows: ScoredRows) -> ConfidenceIntervals | None:
    """Return the intervals from a bootstrap of the scored rows, or None if they are too few."""
    metric, (units, kind) = result["metric"], _units(result, rows)
    if (count := int(units.max()) + 1) < LEAST_UNITS:
        return None
    if metric == "auc":  # the rarer class limits what the rows can show
        positive = rows.values("actual")[:, 0] == rows.positive
        if (rarer := min(positive.sum(), (~positive).sum())) < LEAST_DIFFERENCES:
            return None
    names = ["model", *filter(rows.has, rival_scores(result))]
    losses = np.stack([_row_losses(metric, rows, name) for name in names], axis=1)
    values, drawn = _resampled_scores(metric, rows, losses, units)
    # Plain percentiles are too close together on few units (Hesterberg 2015).
    widened = math.sqrt(count / (count - 1)) * _student(count - 1) if count < 200 else _Z
    tails = _NORMAL.cdf(-widened), _NORMAL.cdf(widened)
    limits = np.quantile(drawn, tails, axis=0).clip(0, _highest(metric))
    ends = np.vstack([values, limits]).T.tolist()
    scores = {name: Estimate(*estimate) for name, estimate in zip(names, ends, strict=True)}
    method = f"a bootstrap over {count:,} {kind}"
    if metric == "auc":  # resamples of a perfect ranking never differ
        scores |= {name: wilson(rarer, rarer) for name, score in scores.items() if score.low == 1}
    if metric == "accuracy" and count == len(units):
        scores = {name: wilson(round(e.value * count), count) for name, e in scores.items()}
        method = f"Wilson's formula on {count:,} rows"

    windows = rows.table["window"].nunique() if "window" in rows.table else 1
    repeated = len(result.get("repeats") or ()) > windows
    leads, by_repeat, (periods, horizon) = {}, repeat_scores(result), _periods(result, rows)
    length = int(periods.max()) + 1
    for column, name in enumerate(names[1:], 1):
        differ = (losses[:, 0] != losses[:, column]).any(axis=1)
        evidence = len(np.unique((periods if kind == _BLOCKS else units)[differ]))
        if evidence < LEAST_DIFFERENCES or length <= horizon or name not in by_repeat:
            continue
        # The lead is that of the reported scores, which may be means over repeats and windows.
        lead = sign(metric) * (model_scores(result)[metric] - rival_scores(result)[name][metric])
        gaps = by_repeat["model"] - by_repeat[name]
        repeat_variance = gaps.var(ddof=1) / len(gaps) if repeated else 0.0
        deviations = sign(metric) * (drawn[:, 0] - drawn[:, column] - (values[0] - values[column]))
        if kind == _BLOCKS:
            factor, degrees = overlap_correction(count, length // count, horizon)
            variance = factor * deviations.var() * count / (count - 1) + repeat_variance
            leads[name] = _t_lead(lead, math.sqrt(variance), degrees)
        else:
            below, above = np.hypot(np.quantile(deviations, tails), _Z * math.sqrt(repeat_variance))
            leads[name] = Lead(lead, lead - below, lead + above)
    scopes = ["pooled over the windows"] * (windows > 1) + ["in the first repeat"] * repeated
    return ConfidenceIntervals(scores, leads, method, " ".join(scopes))


def _units(result: ResultMapping, rows: ScoredRows) -> tuple[np.ndarray, str]:
    """Return each row's number among the units whose errors may be taken as independent."""
    count = len(rows.table)
    if "group" in rows.table and not is_forecast(result):
        return pd.factorize(rows.table["group"], use_na_sentinel=False)[0], "groups of rows"
    if result["metric"] == "mean_error":  # fingerprints from one place are wrong together
        return np.unique(rows.values("actual"), axis=0, return_inverse=True)[1], "positions"
    if is_forecast(result) or rows.come_last:
        periods, horizon = _periods(result, rows)
        count = int(periods.max()) + 1
        blocks = min(count, max(LEAST_UNITS, min(math.isqrt(count), count // (2 * horizon))))
        return periods * blocks // count, _BLOCKS
    return np.arange(count), "rows"


def _periods(result: ResultMapping, rows: ScoredRows) -> tuple[np.ndarray, int]:
    """Return the number of each row's origin, and how many origins fall within one horizon."""
    table, horizon = rows.table, int((result.get("skill") or {}).get("horizon", 1))
    if "forecast_from" not in table:
        return np.arange(len(table)), horizon
    periods = pd.factorize(table["forecast_from"])[0]
    # Where origins were drawn at random, they are fewer than the steps that they span.
    steps = table["time" if "time" in table else "row"].nunique() - table["step"].nunique() + 1
    return periods, math.ceil(horizon * min(1, (periods.max() + 1) / max(1, steps)))


def _row_losses(metric: str, rows: ScoredRows, name: str) -> np.ndarray:
    """Return each row's term of the score, which is 0 where the target is blank.

    Hits, AUC terms and distances are (rows, 1), and errors are (rows, targets).
    """
    actual, predicted = rows.values("actual"), rows.values(name)
    if metric == "auc":
        column = f"{name}_" * (name != "model") + f"probability_{rows.positive}"
        return auc_terms(rows.table[column].to_numpy(float), actual[:, 0] == rows.positive)[:, None]
    if metric == "accuracy":
        return (actual == predicted).astype(float)
    if metric in ("mae", "mase"):
        return np.nan_to_num(rows.absolute_errors(metric, name))
    squares = np.where(pd.isna(actual), 0, (predicted.astype(float) - actual.astype(float)) ** 2)
    return np.sqrt(squares.sum(axis=1, keepdims=True)) if metric == "mean_error" else squares


def _resampled_scores(
    metric: str, rows: ScoredRows, losses: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the models' scores on the rows (models), and on resamples (resamples, models)."""

    def means(terms: np.ndarray) -> np.ndarray:
        flat = terms.reshape(len(terms), -1)
        return np.vstack([flat.mean(0), bootstrap(flat, units)]).reshape(-1, *terms.shape[1:])

    if metric in ("accuracy", "auc", "mean_error"):
        scores = means(losses)[:, :, 0]
        return scores[0], scores[1:]
    actual = rows.values("actual").astype(float)
    known = ~np.isnan(rows.absolute_errors(metric, "model") if metric == "mase" else actual)
    centred = np.where(known, actual - np.nansum(actual, 0) / known.sum(0), 0)
    terms = np.hstack([np.stack([known, centred, centred**2], axis=1), losses])
    varying = np.fmax.reduce(actual) > np.fmin.reduce(actual)
    counted = varying if metric == "relative_mse" else known.any(0)
    sums = means(terms[:, :, counted])  # (1 + resamples, 3 + models, targets)
    first, second, errors = np.split(sums[:, 1:] / sums[:, :1], [1, 2], axis=1)
    if metric == "relative_mse":
        # Each resample has its own variances, since a far-out row raises them with the errors.
        variances = second - first**2
        errors = errors / np.where(variances > 1e-9 * variances[0], variances, np.nan)
    scores = np.sqrt(errors.mean(axis=2)) if metric == "rmse" else errors.mean(axis=2)
    return scores[0], scores[1:][~np.isnan(scores[1:, 0])]


def _t_lead(lead: float, standard_error: float, degrees: float) -> Lead:
    from scipy.special import stdtr

    half = _student(degrees) * standard_error
    p = 2 * stdtr(degrees, -abs(lead) / standard_error) if standard_error else float(not lead)
    return Lead(lead, lead - half, lead + half, float(p))


def _student(degrees: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))
