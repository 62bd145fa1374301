"""The closing display: the model against its baselines, for a result of any mode."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from psodbn_cli.cli.terminal import command, show, show_table
from psodbn_cli.evaluation.metrics import headline
from psodbn_cli.evaluation.scoreboard import model_scores
from psodbn_cli.report import wording
from psodbn_cli.report.record import Record
from psodbn_cli.store.checksums import edits_explained
from psodbn_cli.store.folder import REPORT

MOST_CLASSES = 12


def show_result(run: Path, result: Mapping[str, Any]) -> None:
    """Print the winner, the score tables, the verdict and the notes of a finished run."""
    record = Record.read(run, dict(result))
    with edits_explained([run]):
        tables, sentences = list(_tables(record)), [record.verdict, *record.notes]
    show()
    if winner := result.get("winner"):
        shown = [key for key in result.get("searched", winner) if winner[key] is not None]
        show("Winner: " + ", ".join(f"{key}={wording.setting(winner[key])}" for key in shown))
    if result.get("model"):
        show(f"Model: {result['model']}")
    show()
    for table in tables:
        show_table(table.rows, table.headings, table.numeric, table.bold)
        if table.caption:
            show(table.caption)
        show()
    for sentence in filter(None, sentences):
        show(sentence)
    show()
    show(f"Saved in {run}")
    if (report := Path(run, REPORT)).exists():
        show(f"Report: {report}")
    forecasts = record.horizon and record.config["dataset"].get("steps") == "all"
    use, output = ("forecast", "forecast.csv") if forecasts else ("predict", "predicted.csv")
    show(f"Next: {command(use, run, 'DATA', '-o', output)}")


def _tables(record: Record) -> Iterator[wording.TextTable]:
    result, scores = record.result, model_scores(record.result)
    yield wording.baseline_table(result, headline(scores, result["metric"]), record.timings)
    if result.get("members"):
        yield wording.member_table(result)
    if "per_target" in scores:
        yield wording.target_table(result, ["rmse", "mae", "mase", "r2"])
    if record.classes:
        yield wording.class_table(result, record.classes, MOST_CLASSES)
    if 0 < len(record.classes) <= MOST_CLASSES:
        yield wording.confusion_table(result, record.classes)
