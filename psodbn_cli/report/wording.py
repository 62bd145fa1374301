"""Scores, settings and verdicts as text, for the terminal and the report alike."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from psodbn_cli.metrics import HIGHER_IS_BETTER, LABELS, headline

Scores = Mapping[str, Any]
ScoreRow = tuple[str, Scores, Scores]  # a name, its scores and their SDs

NEGLIGIBLE = 0.01  # a gap to a baseline, as a share of that baseline's error
_IN_TARGET_UNITS = ("rmse", "mse", "mae")
_YARDSTICKS = ("nets_alone", "noise_floor")  # scores of a positioning run that are no baselines


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()  # columns
    bold: Sequence[int] = ()  # rows
    caption: str = ""


def contenders(result: Mapping[str, Any]) -> list[ScoreRow]:
    """The test scores of the model, then of the baselines from the best down."""
    spread = result.get("sd") or {}
    baselines = result.get("baselines") or {}
    rows = [("model", result["test"], spread.get("test") or {})]
    if result.get("single"):
        rows.append(("winner alone", result["single"], spread.get("single") or {}))
    for name in best_first(baselines, result["metric"]):
        rows.append((name, baselines[name], spread.get("baselines", {}).get(name) or {}))
    return rows


def position_table(result: Mapping[str, Any], timings: Mapping[str, Scores]) -> Table:
    """Each method's distances, its mean error along each axis, and its times."""
    rows = contenders(result)
    rows += [(key.replace("_", " "), result[key], {}) for key in _YARDSTICKS if key in result]
    axes = {axis: f"Along {axis}" for axis in result["test"]["per_axis"]}
    rows = [(n, {**s, **{axes[a]: e for a, e in s["per_axis"].items()}}, sd) for n, s, sd in rows]
    table = score_table("Test", rows, [*headline(result["test"]), *axes.values()])
    times = [timings.get(name, {}) for name, _, _ in rows]
    cells = [
        [*row, score(own.get("train_seconds"), 1), score(own.get("predict_seconds"), 3)]
        for row, own in zip(table.rows, times, strict=True)
    ]
    headings = [*table.headings, "Train s", "Predict s"]
    return Table(headings, cells, range(1, len(headings)), table.bold)


def score_table(
    title: str,
    rows: Sequence[ScoreRow],
    keys: Sequence[str],
    caption: str = "",
    bold: Sequence[int] = (0,),
) -> Table:
    """The first row sets each column's decimals. With none in bold, rows may differ in units."""
    cells = [[name] for name, _, _ in rows]
    for key in keys:
        for row, (_, scores, deviations) in zip(cells, rows, strict=True):
            own_units = not bold and key in _IN_TARGET_UNITS
            places = decimals((scores if own_units else rows[0][1]).get(key))
            row.append(score(scores.get(key), places))
            if deviations.get(key) is not None:
                row[-1] += f" ± {score(deviations[key], places)}"
    return Table([title, *map(label, keys)], cells, range(1, len(keys) + 1), bold, caption)


def score_line(scores: Scores) -> str:
    shown = {key: scores.get(key) for key in headline(scores)}
    return ", ".join(f"{label(k)} {score(value, decimals(value))}" for k, value in shown.items())


def verdict(result: Mapping[str, Any]) -> str | None:
    """How the model stands against the best baseline on the headline score."""
    metric, baselines = result["metric"], result.get("baselines") or {}
    ours = result["test"].get(metric)
    if ours is None or not baselines:
        return None
    best = best_first(baselines, metric)[0]
    theirs = baselines[best].get(metric)
    if theirs is None:
        return None
    places = decimals(ours)
    while ours != theirs and score(ours, places) == score(theirs, places) and places < 17:
        places += 1
    figures = f"{label(metric)} {score(ours, places)} against {score(theirs, places)}"
    if ours == theirs:
        return f"The model ties with the best baseline, {best}: {figures}."
    ahead = (ours > theirs) == (metric in HIGHER_IS_BETTER)
    error = 1 - theirs if metric in HIGHER_IS_BETTER else theirs
    if abs(ours - theirs) < NEGLIGIBLE * error:
        side = "just ahead of" if ahead else "just behind"
        return f"The model is about level with the best baseline, {side} {best}: {figures}."
    if ahead:
        return f"The model is ahead of the best baseline, {best}: {figures}."
    return f"A baseline wins. The model is behind {best}: {figures}."


def label(key: str) -> str:
    return LABELS.get(key, key)


def in_prose(key: str) -> str:
    """A score's label in the middle of a sentence."""
    return label(key)[0].lower() + label(key)[1:] if label(key)[1:2].islower() else label(key)


def decimals(value: float | None) -> int:
    """Places that give four significant digits; a fraction gets at least four places."""
    exponent = math.floor(math.log10(abs(value or 1.0)))
    return max(0, 3 - exponent) if exponent >= 0 else max(4, 2 - exponent)


def score(value: float | None, places: int) -> str:
    return "–" if value is None else f"{value:z,.{places}f}"


def setting(value: Any) -> str:
    """A setting in brief: `73-41` for widths, three digits for a rate."""
    if isinstance(value, list):
        widths = bool(value) and all(isinstance(item, int) for item in value)
        return ("-" if widths else ", ").join(map(setting, value))
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def assignment(key: str, value: Any) -> str:
    """A setting in full, as `--set` takes it."""
    return f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"


def best_first(baselines: Mapping[str, Scores], metric: str) -> list[str]:
    sign = -1 if metric in HIGHER_IS_BETTER else 1

    def badness(name: str) -> float:
        value = baselines[name].get(metric)
        return math.inf if value is None else sign * value

    return sorted(baselines, key=badness)


def class_tables(result: Mapping[str, Any], most: int = 12) -> list[Table]:
    """Scores by class and the confusion matrix, if the result has them for few enough classes."""
    classes = result.get("classes") or ()
    if "confusion" not in result or len(classes) > most:
        return []
    spread = (result.get("sd") or {}).get("test", {}).get("per_class", {})
    each = result["test"]["per_class"]
    rows = [(name, each[name], spread.get(name, {})) for name in classes if name in each]
    counts = [
        [name, *(f"{count:,}" for count in row)]
        for name, row in zip(classes, result["confusion"], strict=True)
    ]
    return [
        score_table("Class", rows, ["precision", "recall", "f1"], bold=()),
        Table(["Actual ↓ predicted →", *classes], counts, range(1, len(classes) + 1)),
    ]
