"""How a model stands against its baselines, in the words that every display uses."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from psodbn_cli.evaluation.confidence import Lead, confidence_intervals
from psodbn_cli.evaluation.scoreboard import (
    ResultMapping,
    in_prose,
    is_forecast,
    model_scores,
    naive_baselines,
    ranked_baselines,
    scored_split,
    sign,
)
from psodbn_cli.evaluation.scored_rows import ScoredRows
from psodbn_cli.formatting import aligned, counted, number

OPTIMISM = (
    "There are no test rows. Validation scores are somewhat optimistic, "
    "as the model was chosen on them."
)
NO_BETTER = "The model is no better than the mean: it has learnt nothing of use."
_NAIVE = {
    "persistence": "persistence (repeating the last value)",
    "drift": "drift (the last value plus the mean change)",
    "mean": "the mean (of the training period)",
    "seasonal_naive": "seasonal naive (repeating the last season)",
}


def verdict(
    result: ResultMapping, predictions: pd.DataFrame, label: Callable[[str], str] = str
) -> str:
    """Return whether the model is ahead of the best baseline, behind it, or within chance of it.

    `predictions` is the table of predictions.csv. Without test rows, a second sentence says that
    the scores are optimistic. `label` gives the name under which a baseline is shown.
    """
    caveat = "" if result.get("test") else OPTIMISM
    return f"{_comparison(result, predictions, label)} {caveat}".strip()


def with_skill(
    result: ResultMapping, predictions: pd.DataFrame, horizon: int | None
) -> dict[str, Any]:
    """Return the result with notes on how it compares with naive guesses, in place of any before.

    A forecast, which has a `horizon`, also gets the key `skill`.
    """
    notes = [
        note
        for note in result.get("notes", [])
        if note != NO_BETTER and not any(naive in note for naive in _NAIVE.values())
    ]
    judged = {**result, "notes": notes + [NO_BETTER] * _is_no_better_than_the_mean(result)}
    if horizon and is_forecast(result) and len(predictions):
        judged["skill"] = {"horizon": horizon}  # the intervals allow for it
        judged["skill"] |= _skill(judged, predictions)
        judged["notes"].insert(0, _skill_note(judged))
    return judged


def _comparison(
    result: ResultMapping, predictions: pd.DataFrame, label: Callable[[str], str]
) -> str:
    metric, parts = result["metric"], result.get("in_model") or ()
    ranked = [name for name in ranked_baselines(result) if name not in parts]
    if _lacks_a_class(result):
        where = f"The {scored_split(result)} rows" + " of a split" * bool(result.get("repeats"))
        return f"{where} hold only one of the two classes, so they cannot judge the model."
    ours = model_scores(result).get(metric)
    if ours is None or not ranked or result["baselines"][ranked[0]].get(metric) is None:
        return ""
    leads = found.leads if (found := confidence_intervals(result, predictions)) else {}
    name, rival = ranked[0], f"the best baseline, {label(ranked[0])}"
    # A forecast is ahead of nothing unless it clearly beats the naive ones, as its first note says.
    if is_forecast(result) and _wins(leads.get(name)):
        naive = _naive_rival(result, leads)
        name, rival = (name, rival) if _wins(leads.get(naive)) else (naive, label(naive))
    theirs, lead = result["baselines"][name][metric], leads.get(name)

    digits = next((d for d in range(4, 9) if aligned(ours, ours, d) != aligned(theirs, ours, d)), 4)
    figures = f"{scored_split(result)} {in_prose(metric)} {aligned(ours, ours, digits)}"
    figures += f" against {aligned(theirs, ours, digits)}"
    if ours == theirs:
        return f"The model ties with {rival}: {figures}."
    if lead is None:
        return f"There are too few rows to tell the model from {rival}: {figures}."
    ends = (lead.low, lead.high) if lead.value > 0 else (-lead.high, -lead.low)
    interval = "95% interval {} to {}".format(*(aligned(end, ours, digits) for end in ends))
    if _wins(lead):
        return f"The model is ahead of {rival}: {figures}, a gap beyond chance ({interval})."
    if lead.high < 0:
        behind = f"A baseline wins. The model is behind {label(name)}"
        return f"{behind}: {figures}, a gap beyond chance ({interval})."
    undecided = f"These rows do not settle whether the model is better or worse than {rival}"
    return f"{undecided}: {figures}, a gap within chance ({interval})."


def _lacks_a_class(result: ResultMapping) -> bool:
    """Return whether a run that AUC should judge has none, so that only accuracy is left."""
    scores = model_scores(result)
    return "positive_recall" in scores and scores["auc"] is None


def _wins(lead: Lead | None) -> bool:
    return lead is not None and lead.low > 0


def _is_no_better_than_the_mean(result: ResultMapping) -> bool:
    """Return whether the model fails to beat the mean.

    A classifier must fail on log loss too: with a rare class, a useful one may tie on accuracy.
    """
    ours, mean = model_scores(result), (result.get("baselines") or {}).get("mean") or {}
    keys = [k for k in (result["metric"], "log_loss") if None not in (ours.get(k), mean.get(k))]
    worse = [sign(key) * ours[key] <= sign(key) * mean[key] for key in keys]
    return bool(worse) and all(worse) and not _lacks_a_class(result)


def _naive_rival(result: ResultMapping, leads: dict[str, Lead]) -> str:
    """Return the best naive forecast, unless the model fails to clearly beat another.

    Of those that it fails against, persistence is named first, as the plainest.
    """
    ranked = naive_baselines(result)
    return next(
        (name for name in ("persistence", *ranked) if not _wins(leads.get(name))), ranked[0]
    )


def _skill(result: ResultMapping, predictions: pd.DataFrame) -> dict[str, Any]:
    found, rows = confidence_intervals(result, predictions), ScoredRows(result, predictions)
    leads, metric = found.leads if found else {}, result["metric"]
    name = _naive_rival(result, leads)
    ours, theirs = (np.nansum(rows.absolute_errors(metric, n), axis=1) for n in ("model", name))
    scores, naive = model_scores(result), result["baselines"][name]
    return {
        "against": name,
        "ratio": scores[metric] / naive[metric] if naive[metric] else None,
        "mse_ratio": scores["mse"] / naive["mse"] if naive["mse"] else None,
        "p_value": leads[name].p if name in leads else None,
        "shown": _wins(leads.get(name)),
        "rows": len(ours),
        "rows_won": int((ours < theirs).sum()),
    }


def _skill_note(result: ResultMapping) -> str:
    skill, split = result["skill"], scored_split(result)
    ratio, p = skill["ratio"], skill["p_value"]
    naive = _NAIVE.get(skill["against"], _NAIVE["seasonal_naive"])
    if ratio is None:
        return f"The model does not beat {naive}, which is exact on the {split} rows."
    figures = (
        f"its {split} {in_prose(result['metric'])} is {aligned(ratio, ratio)} times that "
        f"baseline's, and it is closer on {skill['rows_won']:,} of "
        f"{counted(skill['rows'], 'forecast')}"
    )
    if skill["shown"]:
        return f"The model beats {naive}, the best naive forecast: {figures}."
    if ratio >= 1:
        return f"The model does not beat {naive}: {figures}."
    doubt = f"That may be chance (p = {number(p, 2)})."
    if p is None:
        doubt = f"At a horizon of {skill['horizon']:,}, that is too few rows to rule out chance."
    return f"The model does not clearly beat {naive}: {figures}. {doubt}"
