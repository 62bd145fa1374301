"""A study's scores as rows with every digit, and as tables to print."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from psodbn_cli.evaluation.metrics import headline
from psodbn_cli.evaluation.scoreboard import in_prose, label, model_scores, sign
from psodbn_cli.formatting import aligned, number
from psodbn_cli.report import wording
from psodbn_cli.report.record import Record
from psodbn_cli.report.study.entries import Entry
from psodbn_cli.report.study.naming import value_text
from psodbn_cli.report.study.ranking import Ranking
from psodbn_cli.report.wording import TextTable

SPLITS = {"test": "Test", "validation": "Validation", "train": "Training"}
MOST_PARTS = 12  # targets or classes that get a column
_DISTANCES = ("mean_error", "median_error", "p90_error")

Row = dict[str, Any]


def summary_rows(ranking: Ranking) -> list[Row]:
    """Return a row for each alternative and model. Its test is against the first alternative."""
    contrasts = {
        contrast.theirs: contrast
        for contrast in reversed(ranking.contrasts)
        if contrast.theirs.role != "net" or contrast.ours.role == "net"
    }
    rows = []
    for entry in ranking.entries:
        row = _identity(entry) | {"runs": entry.seeds}
        for split in _splits(ranking):
            for key in score_keys(ranking):
                values = entry.column(split, key)
                row |= {f"{split}_{key}_mean": _mean(values), f"{split}_{key}_sd": _sd(values)}
        contrast = contrasts.get(ranking.shown_as(entry) or entry)
        rows.append(
            row | {"against": contrast and contrast.ours.label, "p": contrast and contrast.test.p}
        )
    return rows


def score_rows(ranking: Ranking) -> list[Row]:
    """Return a row for each alternative, model, seed and repeat."""
    return [
        _identity(entry) | row
        for entry in ranking.entries
        for row in entry.scores.droplevel("test_rows").reset_index().to_dict("records")
    ]


def contrast_rows(ranking: Ranking) -> list[Row]:
    """Return a row for each test of one model against another."""
    rows = []
    for ours, theirs, test in ranking.contrasts:
        gaps, paired = theirs.gaps_to(ours), test.alone.paired
        rows.append(
            {
                "model": ours.label,
                "rival": theirs.label,
                "score": f"{ranking.split}_{ranking.metric}",
                "paired": paired,
                "splits": min(test.alone.sizes),
                "wins": int((sign(ranking.metric) * gaps < 0).sum()) if paired else None,
                "ties": int((gaps == 0).sum()) if paired else None,
                "mean_gap": float(
                    gaps.mean() if paired else theirs.values.mean() - ours.values.mean()
                ),
                "p": test.alone.p,
                "p_holm": test.p,
            }
        )
    return rows


def tables(ranking: Ranking) -> dict[str, TextTable]:
    """Return each table that has something to show, by the name of its files."""
    keys, splits = score_keys(ranking), _splits(ranking)
    found = {
        splits[0]: score_table(ranking, splits[0], keys),
        "paired-tests": _contrast_table(ranking),
        "per-class" if ranking.record.classes else "per-target": _part_table(ranking),
        **{split: score_table(ranking, split, keys) for split in splits[1:]},
        "search": _search_table(ranking),
        "ensemble": _weight_table(ranking),
        "settings": _settings_table(ranking),
    }
    return {name: table for name, table in found.items() if table.rows}


def score_keys(ranking: Ranking) -> list[str]:
    scores = model_scores(ranking.record.result)
    return headline(scores) if ranking.record.locates else wording.shown_keys(scores)


def score_table(ranking: Ranking, split: str, keys: Sequence[str]) -> TextTable:
    """Return each model's mean ± SD on the `test`, `validation` or `train` rows."""
    rows, unknown = [], []
    if split == "train":  # a model that remembers its rows has an RPD in the millions
        keys = [key for key in keys if key != "rpd"]
    for entry in ranking.shown:
        columns = {key: entry.column(split, key) for key in keys}
        means = {key: _mean(values) for key, values in columns.items()}
        if all(mean is None for mean in means.values()):
            unknown.append(entry.label)
        else:
            rows.append((entry.label, means, {key: _sd(v) for key, v in columns.items()}))
    keys = [key for key in keys if any(means[key] is not None for _, means, _ in rows)]
    caption = f"Scores on the {SPLITS[split].lower()} rows, {ranking.mean_in_words}."
    if split == "validation":
        caption += " These rows chose the settings, so the scores are somewhat optimistic."
    if unknown:
        caption += f" Not scored on these rows: {', '.join(unknown)}."
    caption += f" {wording.MACRO}" * ("f1" in keys)
    if len(ranking.record.targets) > 1 and "rmse" in keys:
        caption += f" {wording.POOLED}"
    table = wording.score_table("Model", rows, keys, caption)
    headings = ["Model", *(_heading(ranking.record, key) for key in keys)]
    return replace(table, headings=headings, bold=())


def _identity(entry: Entry) -> Row:
    values = {k: v if np.isscalar(v) else value_text(k, v) for k, v in entry.arm.values.items()}
    return {"alternative": entry.arm.name, **values, "model": entry.model, "label": entry.label}


def _splits(ranking: Ranking) -> list[str]:
    return [*SPLITS][ranking.split != "test" :]


def _mean(values: Iterable[float]) -> float | None:
    """Return the mean, or None if any value is unknown: a mean of the rest would not compare."""
    mean = pd.Series(values, dtype=float).mean(skipna=False)
    return None if np.isnan(mean) else float(mean)


def _sd(values: Iterable[float]) -> float | None:
    sd = pd.Series(values, dtype=float).std(skipna=False)
    return None if np.isnan(sd) else float(sd)


def _spread(values: Iterable[float], like: float | None) -> str:
    return wording.with_sd(_mean(values), _sd(values), like)


def _heading(record: Record, key: str) -> str:
    unit = record.labels.unit(record.targets[0])
    if key in _DISTANCES:
        return f"{label(key)} ({record.distance_unit})"
    if not (unit and key in wording.IN_TARGET_UNITS and len(record.targets) == 1):
        return label(key)
    squared = f"{unit}²" if unit.isalpha() else f"({unit})²"
    return f"{label(key)} ({squared if key == 'mse' else unit})"


def _contrast_table(ranking: Ranking) -> TextTable:
    like, metric = ranking.shown[0].values.mean(), in_prose(ranking.metric)
    rows = [
        [
            row["model"],
            row["rival"],
            "+" * (row["mean_gap"] > 0) + aligned(row["mean_gap"], like),
            "{wins}–{ties}–{}".format(row["splits"] - row["wins"] - row["ties"], **row)
            if row["paired"]
            else "unpaired",
            *(
                aligned(row[key], 0.5) if row[key] >= 1e-4 else number(row[key], 2)
                for key in ("p", "p_holm")
            ),
        ]
        for row in contrast_rows(ranking)
    ]
    caption = (
        f"Two-sided Wilcoxon tests on the {ranking.split} {metric}. The gap is the rival's mean "
        "less the model's. Won, tied and lost count the model's splits. Holm's correction is for "
        "a model's tests against the other alternatives, or against the baselines."
    )
    headings = ["Model", "Rival", f"Gap in {metric}", "Won–tied–lost", "p", "p (Holm)"]
    return TextTable(headings, rows, caption, text_columns=2)


def _part_table(ranking: Ranking) -> TextTable:
    record = ranking.record
    key, parts = ("f1", record.classes) if record.classes else ("rmse", record.targets)
    shown = [part for part in parts if f"{key}_{part}" in ranking.shown[0].scores][:MOST_PARTS]
    rows = [[entry.label] for entry in ranking.shown if len(parts) > 1 and shown]
    for part in shown:
        # A class that a split neither has nor predicts has no score there.
        columns = [e.column(ranking.split, f"{key}_{part}").dropna() for e in ranking.shown]
        for row, values in zip(rows, columns, strict=False):
            row.append(_spread(values, 0.5 if record.classes else _mean(columns[0])))
    caption = f"{SPLITS[ranking.split]} {label(key, of_one_class=True)} of each "
    caption += f"{'class' if record.classes else 'target'}, {ranking.mean_in_words}."
    caption += f" The first {len(shown)} of {len(parts)}." * (len(shown) < len(parts))
    headings = ["Model", *map(record.labels.column, shown)]
    return TextTable(headings, rows, caption)


def _search_table(ranking: Ranking) -> TextTable:
    rows, nets = [], [net for net in ranking.searches if net.evaluations]
    for net in nets:
        counts, curves = sorted(set(net.evaluations)), net.group.best_fitness
        like = nets[0].group.best_fitness.iloc[-1].mean()
        made = f"{counts[0]:,}" + f" to {counts[-1]:,}" * (len(counts) > 1)
        rows.append([net.label, made, *(_spread(curves.iloc[at], like) for at in (0, -1))])
    measure = nets[0].record.fitness_label if nets else ""
    caption = f"The searches. Fitness: {measure}, {ranking.mean_in_words}."
    headings = ["Search", "Evaluations", "Best fitness at the start", "Best fitness at the end"]
    return TextTable(headings, rows, caption)


def _weight_table(ranking: Ranking) -> TextTable:
    weights = {
        entry.label: pd.DataFrame(
            {kind: member["weight"] for kind, member in run.result["members"].items()}
            for run in entry.group.runs
            if run.result.get("members")
        )
        .fillna(0)
        .mean()
        for entry in ranking.of("ensemble")
    }
    table = pd.DataFrame({name: row for name, row in weights.items() if len(row)})
    kinds = list(dict.fromkeys(kind for row in weights.values() for kind in row.index))
    rows = [
        [name, *("–" if np.isnan(row[kind]) else f"{row[kind]:.0%}" for kind in kinds)]
        for name, row in table.items()
    ]
    headings = ["Model", *map(ranking.record.labels.model, kinds)]
    caption = "The mean weight of each kind of member. The optimiser tunes only the nets."
    return TextTable(headings, rows, caption)


def _settings_table(ranking: Ranking) -> TextTable:
    rows = []
    for entry in (*ranking.of("net"), *ranking.of("baseline")):
        settings = entry.settings
        keys = entry.record.result.get("searched", settings) if entry.role == "net" else settings
        shown = {key: settings[key] for key in keys if settings.get(key) is not None}
        shown |= {"max_features": "all"} if shown.get("max_features") == 1 else {}  # a share
        texts = [f"{key.replace('_', ' ')} {wording.setting(v)}" for key, v in shown.items()]
        rows += [[entry.label, ", ".join(texts)]] * bool(texts)
    caption = f"The settings that were chosen with seed {ranking.record.config['seed']}."
    return TextTable(["Model", "Settings"], rows, caption, text_columns=2)
