"""Axis labels that name a score and its units."""

from psodbn_cli.evaluation.scoreboard import in_prose
from psodbn_cli.report.drawing import brief
from psodbn_cli.report.record import Record


def column_label(record: Record, name: str, most: int = 28) -> str:
    """Return a column's label. Its own name is shortened, but never a label that the user gave."""
    return brief(record.labels.column(name), 1000 if name in record.labels.given else most)


def unit_label(record: Record, target: str, most: int = 28) -> str:
    """Return a target's unit or, where none is known, its name, which then stands for that."""
    return record.labels.unit(target) or column_label(record, target, most)


def score_label(record: Record) -> str:
    metric = record.result["metric"]
    name = in_prose(metric)
    if metric == "mean_error":
        name += f" ({record.distance_unit})"
    elif metric in ("rmse", "mae") and len(record.targets) == 1:
        name += f" ({unit_label(record, record.targets[0])})"
    return f"{record.split.capitalize()} {name}"


def fitness_label(record: Record) -> str:
    if record.locates:
        measure = {"distance": "mean error", "mae": "MAE"}[record.config["pso"]["fitness"]]
        return f"Training {measure} ({record.distance_unit})"
    metric = record.config.get("fitness", {}).get("metric")
    if record.config["mode"] == "coevolution":
        classifies = record.config["dataset"]["task"] == "classification"
        return "Training log loss" if classifies else "Training MSE (scaled targets)"
    if not metric:
        return "Cost"
    name = f"Validation {in_prose(metric)}"
    if metric == "log_loss":
        return name
    dataset = record.config["dataset"]
    if dataset.get("smoothing") or (dataset.get("series") and dataset["difference"]):
        return f"{name} (scaled)"
    several = len(record.targets) > 1
    return f"{name} ({'standardised' if several else unit_label(record, record.targets[0], 20)})"
