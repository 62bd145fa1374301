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
from psodbn_cli.report.charts.convergence import by_iteration
from psodbn_cli.report.charts.labels import fitness_label
from psodbn_cli.report.record import Record
from psodbn_cli.report.study.contest import Contest, Duel, Entry
from psodbn_cli.report.wording import TextTable

SPLITS = {"test": "Test", "validation": "Validation", "train": "Training"}
MOST_PARTS = 12  # targets or classes that get a column
_IN_UNITS = ("rmse", "mae", "mse")
_DISTANCES = ("mean_error", "median_error", "p90_error")

Row = dict[str, Any]


def summary_rows(contest: Contest) -> list[Row]:
    """Return a row for each alternative and model. Its test is against the first alternative."""
    duels = {
        duel.theirs: duel
        for duel in reversed(contest.duels)
        if duel.theirs.role != "net" or duel.ours.role == "net"
    }
    rows = []
    for entry in contest.entries:
        row = _identity(entry) | {"runs": entry.scores.index.get_level_values("seed").nunique()}
        for split in _splits(contest):
            for key in score_keys(contest):
                values = entry.column(split, key)
                row |= {f"{split}_{key}_mean": _mean(values), f"{split}_{key}_sd": _sd(values)}
        duel = duels.get(contest.twin(entry) or entry)
        rows.append(row | {"against": duel and duel.ours.label, "p": duel and duel.p})
    return rows


def score_rows(contest: Contest) -> list[Row]:
    """Return a row for each alternative, model, seed and repeat."""
    return [
        _identity(entry) | row
        for entry in contest.entries
        for row in entry.scores.droplevel("test_rows").reset_index().to_dict("records")
    ]


def duel_rows(contest: Contest) -> list[Row]:
    return [
        {
            "model": duel.ours.label,
            "rival": duel.theirs.label,
            "score": f"{contest.split}_{contest.metric}",
            "paired": duel.test.paired,
            "splits": min(duel.test.sizes),
            "wins": _wins(duel, contest),
            "mean_gap": _gap(duel),
            "p": duel.test.p,
            "p_holm": duel.p,
        }
        for duel in contest.duels
    ]


def tables(contest: Contest) -> dict[str, TextTable]:
    """Return each table that has something to show, by the name of its files."""
    keys, splits = score_keys(contest), _splits(contest)
    found = {
        splits[0]: score_table(contest, splits[0], keys),
        "paired-tests": _duel_table(contest),
        "per-class" if contest.record.classes else "per-target": _part_table(contest),
        **{split: score_table(contest, split, keys) for split in splits[1:]},
        "search": _search_table(contest),
        "ensemble": _weight_table(contest),
        "settings": _settings_table(contest),
    }
    return {name: table for name, table in found.items() if table.rows}


def score_keys(contest: Contest) -> list[str]:
    scores = model_scores(contest.record.result)
    return headline(scores) if contest.record.locates else wording.shown_keys(scores)


def score_table(contest: Contest, split: str, keys: Sequence[str]) -> TextTable:
    """Return each model's mean ± SD on the `test`, `validation` or `train` rows."""
    rows, unknown = [], []
    if split == "train":  # a model that remembers its rows has an RPD in the millions
        keys = [key for key in keys if key != "rpd"]
    for entry in contest.shown:
        columns = {key: entry.column(split, key) for key in keys}
        means = {key: _mean(values) for key, values in columns.items()}
        if all(mean is None for mean in means.values()):
            unknown.append(entry.label)
        else:
            rows.append((entry.label, means, {key: _sd(v) for key, v in columns.items()}))
    keys = [key for key in keys if any(means[key] is not None for _, means, _ in rows)]
    caption = f"Scores on the {SPLITS[split].lower()} rows, {averaged(contest)}."
    if split == "validation":
        caption += " These rows chose the settings, so the scores are somewhat optimistic."
    if unknown:
        caption += f" Not scored on these rows: {', '.join(unknown)}."
    caption += f" {wording.MACRO}" * ("f1" in keys)
    if len(contest.record.targets) > 1 and "rmse" in keys:
        caption += " Scores are pooled over the targets, so RMSE, MSE and MAE mix their units."
    table = wording.score_table("Model", rows, keys, caption)
    headings = ["Model", *(_heading(contest.record, key) for key in keys)]
    return replace(table, headings=headings, bold=())


def over(contest: Contest) -> str:
    """Return what the means are over, such as `10 seeds`."""
    runs = sorted({len(entry.group.runs) for entry in contest.entries})
    seeds = (
        f"{runs[0]} to {runs[-1]} seeds" if runs[1:] else f"{runs[0]} seed" + "s" * (runs[0] > 1)
    )
    return seeds + (f" × {contest.record.splits}" if contest.record.result.get("repeats") else "")


def averaged(contest: Contest) -> str:
    several = any(len(entry.scores) > 1 for entry in contest.entries)
    return f"as mean ± SD over {over(contest)}" if several else "from a single run"


def evaluations(entry: Entry) -> list[int]:
    """Return how many candidates the optimiser scored in each run, if the mode has one."""
    return [
        search.get("trials") or search["iterations"] * run.record.config["pso"]["particles"]
        for run in entry.group.runs
        if (search := run.record.result.get("search"))
    ]


def best_fitness(entry: Entry) -> pd.DataFrame:
    """Return the best fitness so far, with a row per iteration and a column per search."""
    histories = (run.record.table("history.csv") for run in entry.group.runs)
    curves = [by_iteration(history, "best_fitness") for history in histories if len(history)]
    return (
        pd.concat(curves, axis=1, ignore_index=True).sort_index().ffill()
        if curves
        else pd.DataFrame()
    )


def searches(contest: Contest) -> list[Entry]:
    """Return the nets whose search has a fitness of the first one's kind."""
    nets = [net for net in contest.of("net") if best_fitness(net).notna().any(axis=None)]
    return [net for net in nets if fitness_label(net.record) == fitness_label(nets[0].record)]


def _identity(entry: Entry) -> Row:
    values = {k: v if np.isscalar(v) else wording.setting(v) for k, v in entry.arm.values.items()}
    return {"alternative": entry.arm.name, **values, "model": entry.model, "label": entry.label}


def _splits(contest: Contest) -> list[str]:
    return [*SPLITS][contest.split != "test" :]


def _mean(values: Iterable[float]) -> float | None:
    """Return the mean, or None if any value is unknown: a mean of the rest would not compare."""
    mean = pd.Series(values, dtype=float).mean(skipna=False)
    return None if np.isnan(mean) else float(mean)


def _sd(values: Iterable[float]) -> float | None:
    sd = pd.Series(values, dtype=float).std(skipna=False)
    return None if np.isnan(sd) else float(sd)


def _spread(values: Iterable[float], like: float | None) -> str:
    sd = _sd(values)
    return aligned(_mean(values), like) + ("" if sd is None else f" ± {aligned(sd, like)}")


def _heading(record: Record, key: str) -> str:
    unit = record.labels.unit(record.targets[0])
    if key in _DISTANCES:
        return f"{label(key)} ({record.distance_unit})"
    if not (unit and key in _IN_UNITS and len(record.targets) == 1):
        return label(key)
    squared = f"{unit}²" if unit.isalpha() else f"({unit})²"
    return f"{label(key)} ({squared if key == 'mse' else unit})"


def _gap(duel: Duel) -> float:
    return float(
        duel.gaps.mean()
        if duel.test.paired
        else duel.theirs.values.mean() - duel.ours.values.mean()
    )


def _wins(duel: Duel, contest: Contest) -> int | None:
    return int((sign(contest.metric) * duel.gaps < 0).sum()) if duel.test.paired else None


def _duel_table(contest: Contest) -> TextTable:
    like, metric = contest.shown[0].values.mean(), in_prose(contest.metric)
    rows = [
        [
            row["model"],
            row["rival"],
            "+" * (row["mean_gap"] > 0) + aligned(row["mean_gap"], like),
            f"{row['wins']} of {row['splits']}" if row["paired"] else "unpaired",
            *(
                aligned(row[key], 0.5) if row[key] >= 1e-4 else number(row[key], 2)
                for key in ("p", "p_holm")
            ),
        ]
        for row in duel_rows(contest)
    ]
    caption = (
        f"Two-sided Wilcoxon tests on the {contest.split} {metric}. The gap is the rival's mean "
        "less the model's, and wins are the splits on which the model is better. Holm's correction "
        "is for a model's tests against the other alternatives, or against the baselines."
    )
    headings = ["Model", "Rival", f"Gap in {metric}", "Wins", "p", "p (Holm)"]
    return TextTable(headings, rows, range(2, 6), (), caption)


def _part_table(contest: Contest) -> TextTable:
    record = contest.record
    key, parts = ("f1", record.classes) if record.classes else ("rmse", record.targets)
    shown = [part for part in parts if f"{key}_{part}" in contest.shown[0].scores][:MOST_PARTS]
    rows = [[entry.label] for entry in contest.shown if len(parts) > 1 and shown]
    for part in shown:
        # A class that a split neither has nor predicts has no score there.
        columns = [e.column(contest.split, f"{key}_{part}").dropna() for e in contest.shown]
        for row, values in zip(rows, columns, strict=False):
            row.append(_spread(values, 0.5 if record.classes else _mean(columns[0])))
    caption = f"{SPLITS[contest.split]} {label(key, of_one_class=True)} of each "
    caption += f"{'class' if record.classes else 'target'}, {averaged(contest)}."
    caption += f" The first {len(shown)} of {len(parts)}." * (len(shown) < len(parts))
    headings = ["Model", *map(record.labels.column, shown)]
    return TextTable(headings, rows, range(1, len(headings)), (), caption)


def _search_table(contest: Contest) -> TextTable:
    rows, nets = [], [net for net in searches(contest) if evaluations(net)]
    for net in nets:
        counts, curves = sorted(set(evaluations(net))), best_fitness(net)
        like = best_fitness(nets[0]).iloc[-1].mean()
        made = f"{counts[0]:,}" + f" to {counts[-1]:,}" * (len(counts) > 1)
        rows.append([net.label, made, *(_spread(curves.iloc[at], like) for at in (0, -1))])
    measure = fitness_label(nets[0].record) if nets else ""
    caption = f"The searches. Fitness: {measure}, {averaged(contest)}."
    headings = ["Search", "Evaluations", "Best fitness at the start", "Best fitness at the end"]
    return TextTable(headings, rows, range(1, 4), (), caption)


def _weight_table(contest: Contest) -> TextTable:
    weights = {
        entry.label: pd.DataFrame(
            {kind: member["weight"] for kind, member in run.record.result["members"].items()}
            for run in entry.group.runs
            if run.record.result.get("members")
        )
        .fillna(0)
        .mean()
        for entry in contest.of("ensemble")
    }
    table = pd.DataFrame({name: row for name, row in weights.items() if len(row)})
    kinds = list(dict.fromkeys(kind for row in weights.values() for kind in row.index))
    rows = [
        [name, *("–" if np.isnan(row[kind]) else f"{row[kind]:.0%}" for kind in kinds)]
        for name, row in table.items()
    ]
    headings = ["Model", *map(contest.record.labels.model, kinds)]
    caption = "The mean weight of each kind of member. The optimiser tunes only the nets."
    return TextTable(headings, rows, range(1, len(headings)), (), caption)


def _settings_table(contest: Contest) -> TextTable:
    rows = []
    for entry in (*contest.of("net"), *contest.of("baseline")):
        settings = entry.settings
        keys = entry.record.result.get("searched", settings) if entry.role == "net" else settings
        shown = {key: settings[key] for key in keys if settings.get(key) is not None}
        texts = [f"{key.replace('_', ' ')} {wording.setting(v)}" for key, v in shown.items()]
        rows += [[entry.label, ", ".join(texts)]] * bool(texts)
    caption = f"The settings that were chosen with seed {contest.record.config['seed']}."
    return TextTable(["Model", "Settings"], rows, caption=caption)
