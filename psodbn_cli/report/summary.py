"""What a report says in words and tables."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from psodbn_cli.metrics import LABELS
from psodbn_cli.report.intervals import Estimate, Intervals, intervals
from psodbn_cli.report.record import Record
from psodbn_cli.report.wording import (
    Table,
    best_first,
    contenders,
    decimals,
    in_prose,
    position_table,
    score,
    score_table,
    setting,
    verdict,
)
from psodbn_cli.store import checksums
from psodbn_cli.store.folder import TIMINGS

BASELINES = {
    "mean": "the same guess for every row",
    "ridge": "ridge regression",
    "logistic": "logistic regression",
    "boosting": "gradient-boosted trees",
    "dbn": "an untuned DBN",
    "bp": "an untuned net without pretraining",
    "forest": "a random forest",
    "wknn": "weighted k-nearest neighbours",
    "nearest": "the nearest reference point",
    "persistence": "the last known value",
    "drift": "the last known value plus the mean change",
}


def answer(record: Record) -> dict[str, Any]:
    """The opening of a finished run's report."""
    result, found = record.result, intervals(record)
    metric = result["metric"]
    value, spread = result["test"][metric], result.get("sd", {}).get("test", {}).get(metric)
    places = decimals(value)
    beside = []
    if spread is not None:
        beside.append(f"± {score(spread, places)} (SD over {record.splits})")
    if found:
        own = found.scores["model"]
        scope = found.scope and f"{found.scope} {score(own.value, places)}, "
        beside.append(f"{scope}95% interval {_range(own, places)}")
    winner = result.get("winner") or {}
    return {
        "label": in_prose(metric),
        "score": score(value, places),
        "beside": "; ".join(beside) or "too few test rows for an interval",
        "verdict": " ".join(
            filter(None, [verdict(result), _lead(record, found, places) if found else None])
        ),
        "winner": {key: setting(own) for key, own in winner.items() if own is not None},
        "model": result.get("model"),
    }


def unfinished(record: Record) -> str:
    state, history = record.manifest.state_now(record.home), record.table("history.csv")
    words = {
        "running": "is still running",
        "searched": "has not had its final round",
        "interrupted": "was interrupted",
    }
    text = f"This run {words.get(state, state)}, so it has no winner or test score yet."
    if len(history) and history["best_fitness"].notna().any():
        text += f" The best fitness so far is {history['best_fitness'].min():.4g}."
    advice = {"running": "", "failed": record.manifest.error}
    return f"{text} {advice.get(state, 'psodbn resume continues it.')}".strip()


def edits(record: Record) -> list[str]:
    """A sentence for each file that is not as the run wrote it."""
    return [
        f"{path.name} has changed since the run wrote it, and this report follows the changed file."
        for path in checksums.changed(record.home, record.manifest.checksums)
        if path.parent.resolve() in (record.home.path.resolve(), record.folder.path.resolve())
    ]


def score_tables(record: Record) -> Iterator[Table]:
    result = record.result
    spread, test = result.get("sd") or {}, result["test"]
    keys = [key for key in LABELS if key in test]
    mean = ", mean ± SD" if spread else ""
    legend = [f"{name}: {text}" for name, text in BASELINES.items() if name in result["baselines"]]
    if record.locates:
        timings = record.folder.read_json(TIMINGS) if record.folder.has(TIMINGS) else {}
        table = position_table(result, timings)
    else:
        table = score_table(f"Test{mean}", contenders(result), keys)
    yield replace(table, caption="; ".join(legend))

    counts = result.get("rows", {})
    sides = [
        (name + (f" ({counts[name]:,} rows)" if name in counts else ""), own, spread.get(name, {}))
        for name in ("test", "validation", "train")
        if (own := result.get(name))
    ]
    caption = "The test rows decided nothing, so theirs are the scores to quote."
    if "per_target" in test:
        caption += " Scores are pooled over the targets, so RMSE, MSE and MAE mix their units."
    if reason := test.get("mape_undefined"):
        caption += f" MAPE is undefined where {reason}."
    yield score_table(f"The model{mean}", sides, keys, caption=caption)

    for part in ("per_target", "per_class"):
        if each := test.get(part):
            rows = [
                (n, own, spread.get("test", {}).get(part, {}).get(n, {})) for n, own in each.items()
            ]
            keys = [key for key in LABELS if key in rows[0][1]]
            yield score_table(f"Test, by {part[4:]}{mean}", rows, keys, bold=())


def facts(record: Record) -> dict[str, str]:
    """Where the numbers come from."""
    data = record.manifest.data
    inputs = sum(column["role"] == "input" for column in data.columns)
    lines = {
        "Data": f"{record.source}: {data.rows:,} rows, {inputs:,} inputs",
        "Target": ", ".join(record.targets),
        "Rows dropped": "; ".join(f"{rows:,} {why}" for why, rows in data.dropped.items()),
        "Notes": " ".join(data.notes),
        "Mode and seed": f"{record.config['mode']}, {record.config['seed']}",
    }
    if record.result and record.folder == record.home:
        lines["Running time"] = f"{record.manifest.seconds:,.0f} s"
    for attempt in record.manifest.attempts[-1:]:
        workers = [f"{attempt.workers} worker(s)"] if attempt.workers else []
        lines["Hardware"] = ", ".join([*map(str, attempt.hardware.values()), *workers])
        lines["Versions"] = ", ".join(" ".join(pair) for pair in attempt.versions.items())
    return {name: text for name, text in lines.items() if text}


def _lead(record: Record, found: Intervals, places: int) -> str | None:
    ranked = best_first(record.result.get("baselines", {}), record.result["metric"])
    if not ranked or (lead := found.leads.get(ranked[0])) is None or lead.low == lead.high:
        return None
    if lead.value < 0:
        lead, subject = Estimate(-lead.value, -lead.high, -lead.low), f"The lead of {ranked[0]}"
    else:
        subject = "The model's lead"
    subject += found.scope and f" {found.scope}"
    reading = "more than chance" if lead.low > 0 else "within chance"
    figures = f"{score(lead.value, places)} (95% interval {_range(lead, places)})"
    return f"{subject}, {figures}, is {reading}."


def _range(estimate: Estimate, places: int) -> str:
    return f"{score(estimate.low, places)} to {score(estimate.high, places)}"
