"""What a report says in words and tables."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from psodbn_cli.evaluation.metrics import headline
from psodbn_cli.evaluation.scoreboard import in_prose, model_scores
from psodbn_cli.evaluation.verdict import OPTIMISM
from psodbn_cli.formatting import aligned, counted, number
from psodbn_cli.report import wording
from psodbn_cli.report.labels import BASELINES
from psodbn_cli.report.record import Record
from psodbn_cli.report.wording import TextTable
from psodbn_cli.store import checksums


def answer(record: Record) -> dict[str, Any]:
    """Return the opening of a finished run's report."""
    result, metric = record.result, record.result["metric"]
    value, spread = model_scores(result)[metric], wording.model_spread(result).get(metric)
    beside = []
    if spread is not None:
        beside.append(f"± {aligned(spread, value)} (SD over {record.splits})")
    if found := record.confidence:
        centre, low, high = (aligned(end, value) for end in found.scores["model"])
        beside.append(f"{found.scope and f'{found.scope} {centre}, '}95% interval {low} to {high}")
    winner = result.get("winner") or {}
    return {
        "label": f"{record.split.capitalize()} {in_prose(metric)}",
        "score": aligned(value, value),
        "beside": "; ".join(beside) or f"too few {record.split} rows for an interval",
        "verdict": record.labelled_verdict,
        "winner": {key: wording.setting(v) for key, v in winner.items() if v is not None},
        "model": result.get("model"),
    }


def unfinished(record: Record) -> str:
    """Return how far an unfinished run has got, and what to do."""
    state, history = record.manifest.state_now(record.home), record.table("history.csv")
    words = {
        "running": "is still running",
        "searched": "has not had its final round",
        "interrupted": "was interrupted",
    }
    text = f"This run {words.get(state, state)}, so it has no winner or test score yet."
    if len(history) and history["best_fitness"].notna().any():
        text += f" The best fitness so far is {number(history['best_fitness'].min())}."
    advice = {"running": "", "failed": record.manifest.error}
    return f"{text} {advice.get(state, 'psodbn resume continues it.')}".strip()


def edits(record: Record) -> list[str]:
    """Return a sentence for each file that is not as the run wrote it."""
    return [
        f"{path.name} has changed since the run wrote it, and this report follows the changed file."
        for path in checksums.changed(record.home, record.manifest.checksums)
        if path.parent.resolve() in (record.home.path.resolve(), record.folder.path.resolve())
    ]


def score_tables(record: Record) -> Iterator[TextTable]:
    """Yield the scores against the baselines, by split, and by target or class."""
    result, scores = record.result, model_scores(record.result)
    keys = headline(scores) if record.locates else wording.shown_keys(scores)
    labels = record.labels
    described = (name for name in result["baselines"] if name in BASELINES)
    legend = [f"{labels.model(name)}: {BASELINES[name][1]}." for name in described]
    legend += ["The baselines were tuned on the model's folds."] * ("tuned" in result)
    table = wording.baseline_table(result, keys, record.timings, labels)
    yield replace(table, caption=" ".join([table.caption, *legend]).strip())

    if result.get("members"):
        yield wording.member_table(result, labels)

    unit = "forecast" if record.horizon else "row"
    counts, spread = result.get("rows", {}), result.get("sd") or {}
    splits = [
        (
            f"{name} ({counted(counts[name], unit)})" if name in counts else name,
            result[name],
            spread.get(name) or {},
        )
        for name in ("test", "validation", "train")
        if result.get(name)
    ]
    caption = "The test rows decided nothing, so theirs are the scores to quote."
    caption = caption if result["test"] else OPTIMISM
    if "per_target" in scores:
        caption += f" {wording.POOLED}"
    if reason := scores.get("mape_undefined"):
        caption += f" MAPE is undefined where {reason}."
    yield wording.score_table(wording.titled(labels.model("model"), result), splits, keys, caption)
    if "per_target" in scores:
        yield wording.target_table(result, keys, labels)
    if record.classes:
        yield wording.class_table(result, record.classes, labels=labels)


def task(record: Record) -> str:
    """Return what the run predicts, and from what."""
    targets = ", ".join(map(record.labels.column, record.targets))
    if record.horizon:
        reach = "up to " * record.has_paths + counted(record.horizon, "step")
        return f"Forecasting {targets} {reach} ahead from {_data(record)}"
    return f"Predicting {targets} from {_data(record)}"


def facts(record: Record) -> dict[str, str]:
    """Return where the numbers come from: the data, the machine and the libraries."""
    data = record.manifest.data
    lines = {
        "Data": _data(record),
        "Target": ", ".join(record.targets),
        "Rows dropped": "; ".join(f"{rows:,} {why}" for why, rows in data.dropped.items()),
        "Notes": " ".join(data.notes),
        "Mode and seed": f"{record.config['mode']}, {record.config['seed']}",
    }
    if record.result and record.folder == record.home:
        lines["Running time"] = f"{record.manifest.seconds:,.0f} s"
    for attempt in record.manifest.attempts[-1:]:
        workers = [counted(attempt.workers, "worker")] if attempt.workers else []
        lines["Hardware"] = ", ".join([*map(str, attempt.hardware.values()), *workers])
        lines["Versions"] = ", ".join(" ".join(pair) for pair in attempt.versions.items())
    return {name: text for name, text in lines.items() if text}


def _data(record: Record) -> str:
    data, inputs = record.manifest.data, len(record.inputs)
    if not record.horizon:
        return f"{record.source}: {counted(data.rows, 'row')}, {counted(inputs, 'input')}"
    others = f" and {counted(inputs, 'other column')}" if inputs else ""
    return f"{record.source}: {data.rows:,} rows, each forecast from the target's past{others}"
