"""Scores and settings as text and tables, for the terminal and the report alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from psodbn_cli.evaluation.metrics import CLASS_SHARES, LABELS, headline
from psodbn_cli.evaluation.scoreboard import (
    ResultMapping,
    in_prose,
    label,
    model_scores,
    ranked_baselines,
    scored_split,
)
from psodbn_cli.formatting import aligned, number
from psodbn_cli.report.labels import PLAIN_NAMES, Labels

Scores = Mapping[str, Any]
ScoreRow = tuple[str, Scores, Scores]  # a name, its scores and their SDs

MACRO = "Macro scores are unweighted means over the classes."
POOLED = "Scores are pooled over the targets, so RMSE, MSE and MAE mix their units."
IN_TARGET_UNITS = ("rmse", "mse", "mae")
_SHARES = ("r2", "pcd", *CLASS_SHARES)  # always to four places
_FLATTERED_BY_TRENDS = ("r2", "rpd", "relative_mse")
_YARDSTICKS = ("nets_alone", "noise_floor")  # scores of a positioning run that are no baselines
_DBNS = {
    "pso-dbn": "the swarm's best pretrained DBN, by itself",
    "winner alone": "the final round's best net, pretrained or not",
}


@dataclass(frozen=True)
class TextTable:
    """A table whose cells are ready to print."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    bold: Sequence[int] = ()  # rows
    text_columns: int = 1  # on the left; the others hold numbers

    @property
    def numeric(self) -> range:
        return range(self.text_columns, len(self.headings))


def with_sd(mean: float | None, sd: float | None, like: float | None) -> str:
    """Return `mean ± sd`, or the mean alone, with the decimals that `like` needs."""
    return aligned(mean, like) + ("" if sd is None else f" ± {aligned(sd, like)}")


def shown_keys(scores: Scores) -> list[str]:
    """Return the keys of every score worth showing. A forecast's leave out R² and its kin."""
    hidden = _FLATTERED_BY_TRENDS if "scaled_mse" in scores else ()
    return [key for key in LABELS if key in scores and key not in hidden]


def model_spread(result: ResultMapping) -> Scores:
    """Return the SDs of the model's scores over the repeats, if there were any."""
    return (result.get("sd") or {}).get(scored_split(result)) or {}


def titled(title: str, result: ResultMapping) -> str:
    """Return a table's title, which says so if the scores are means over repeats."""
    return f"{title}, mean ± SD" if result.get("sd") else title


def baseline_table(
    result: ResultMapping,
    keys: Sequence[str],
    timings: Mapping[str, Scores],
    labels: Labels = PLAIN_NAMES,
) -> TextTable:
    """Return the model's scores, then the baselines' from the best down.

    Positions also get the mean error along each axis, and each method's times.
    """
    spread, scores = result.get("sd") or {}, model_scores(result)
    rows = [("model", scores, model_spread(result))]
    if result.get("pso-dbn") and labels.model("pso-dbn") != labels.model("model"):
        rows.append(("pso-dbn", result["pso-dbn"], spread.get("pso-dbn") or {}))
    if result.get("single") and result["single"] != result.get("pso-dbn"):
        rows.append(("winner alone", result["single"], spread.get("single") or {}))
    for name in ranked_baselines(result):
        rows.append((name, result["baselines"][name], spread.get("baselines", {}).get(name) or {}))
    rows += [(k, result[k], spread.get(k) or {}) for k in _YARDSTICKS if result.get(k)]
    names = [name for name, _, _ in rows]
    rows = [(labels.model(name), _with_axes(values), _with_axes(sds)) for name, values, sds in rows]
    axes = [f"Along {axis}" for axis in scores.get("per_axis", ())]
    title = titled(scored_split(result).capitalize(), result)
    legend = [f"{labels.model(name)}: {_DBNS[name]}." for name in names if name in _DBNS]
    if "positive_recall" in keys:
        positive = labels.column(result["positive"])
        legend.insert(0, f"Recall and precision are of the class {positive}.")
    caption = " ".join([MACRO] * ("f1" in keys) + legend)
    table = score_table(title, rows, [*keys, *axes], caption)
    if not timings:
        return table
    # Prediction is timed on the test rows.
    stages = ("train", "predict") if result.get("test") else ("train",)
    cells = [
        [*row, *(number(timings.get(name, {}).get(f"{stage}_seconds"), 2) for stage in stages)]
        for name, row in zip(names, table.rows, strict=True)
    ]
    headings = [*table.headings, *(f"{stage.capitalize()} s" for stage in stages)]
    return replace(table, headings=headings, rows=cells)


def member_table(result: ResultMapping, labels: Labels = PLAIN_NAMES) -> TextTable:
    """Return each kind of member's weight in the model, and its headline score by itself."""
    metric, members = result["metric"], result["members"]
    sides = [side for side in ("validation", "test") if result.get(side)]
    like = model_scores(result)[metric]
    rows = [
        [
            labels.model(name),
            f"{member['weight']:.0%}",
            *(aligned(member[side][metric], like) for side in sides),
        ]
        for name, member in {"model": {**result, "weight": 1}, **members}.items()
    ]
    headings = ["Member", "Weight", *(f"{side.capitalize()} {in_prose(metric)}" for side in sides)]
    caption = "Each member is scored by itself, as --model NAME would predict."
    if (fitness := result["search"]["fitness"]) != metric:
        caption += f" The weights were chosen by {in_prose(fitness)}."
    if result.get("sd"):
        caption += " Weights and scores are means over the splits."
    return TextTable(headings, rows, caption, bold=[0])


def target_table(
    result: ResultMapping, keys: Sequence[str], labels: Labels = PLAIN_NAMES
) -> TextTable:
    """Return the model's scores for each of several targets, in that target's units."""
    spread = model_spread(result).get("per_target", {})
    per_target = model_scores(result)["per_target"]
    rows = [(labels.column(n), scores, spread.get(n, {})) for n, scores in per_target.items()]
    keys = [key for key in keys if key in shown_keys(rows[0][1])]
    return score_table(titled("Target", result), rows, keys, bold=())


def confusion_counts(result: ResultMapping) -> np.ndarray:
    """Return the confusion matrix, summed over the repeats, with a row for each actual class."""
    if "confusion" in result:
        return np.array(result["confusion"])
    repeats = len(result.get("repeats") or [result])  # format 1 may have only their mean
    return np.rint(np.array(model_scores(result)["confusion"]) * repeats).astype(int)


def class_table(
    result: ResultMapping,
    classes: Sequence[str],
    most: int | None = None,
    labels: Labels = PLAIN_NAMES,
) -> TextTable:
    """Return each class's rows and scores; past `most`, the rarest and the worst recalled."""
    per_class = model_scores(result)["per_class"]
    sizes = dict(zip(classes, confusion_counts(result).sum(axis=1).tolist(), strict=True))
    names, caption = [name for name in classes if name in per_class], ""
    if most and len(names) > most:
        present = [name for name in names if sizes[name]]
        rarest = sorted(present, key=sizes.__getitem__)[: most // 2]
        worst = sorted(present, key=lambda name: per_class[name]["recall"])
        names = list(dict.fromkeys(rarest + worst))[:most]
        caption = f"The rarest of {len(classes):,} classes, then those with the lowest recall."
    if result.get("repeats"):
        caption += " Rows are summed over the repeats."
    spread = model_spread(result).get("per_class", {})
    rows = [(name, per_class[name], spread.get(name, {})) for name in names]
    table = score_table("Class", rows, ["precision", "recall", "f1"], bold=())
    cells = [[labels.column(name), f"{sizes[name]:,}", *scores] for name, *scores in table.rows]
    return TextTable(["Class", "Rows", *table.headings[1:]], cells, caption.strip())


def confusion_table(result: ResultMapping, classes: Sequence[str]) -> TextTable:
    rows = [
        [name, *(f"{count:,}" for count in counts)]
        for name, counts in zip(classes, confusion_counts(result), strict=True)
    ]
    return TextTable(["Actual ↓ predicted →", *classes], rows)


def score_table(
    title: str,
    rows: Sequence[ScoreRow],
    keys: Sequence[str],
    caption: str = "",
    bold: Sequence[int] = (0,),
) -> TextTable:
    """Return a table whose first row sets each column's decimals.

    With no row in bold, the rows are targets or classes, and may differ in units.
    """
    cells = [[name] for name, _, _ in rows]
    for key in keys:
        for row, (_, scores, deviations) in zip(cells, rows, strict=True):
            like = (scores if not bold and key in IN_TARGET_UNITS else rows[0][1]).get(key)
            like = 0.5 if key in _SHARES else like
            row.append(with_sd(scores.get(key), deviations.get(key), like))
    headings = [title, *(label(key, of_one_class=not bold) for key in keys)]
    return TextTable(headings, cells, caption, bold)


def score_line(scores: Scores) -> str:
    """Return the headline scores in a line."""
    return ", ".join(f"{label(key)} {number(scores[key])}" for key in headline(scores))


def setting(value: Any) -> str:
    """Return a setting in brief: `73-41` for widths, three digits for a rate."""
    if isinstance(value, list):
        widths = bool(value) and all(isinstance(item, int) for item in value)
        return ("-" if widths else ", ").join(map(setting, value))
    if isinstance(value, bool):
        return str(value).lower()
    return number(value, 3) if isinstance(value, float) else str(value)


def _with_axes(scores: Scores) -> Scores:
    return {**scores, **{f"Along {axis}": e for axis, e in scores.get("per_axis", {}).items()}}
