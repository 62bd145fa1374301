"""The closing display: the model against its baselines, for a result of any mode."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from psodbn_cli.cli.terminal import command, show, show_table
from psodbn_cli.metrics import headline
from psodbn_cli.report.wording import (
    class_tables,
    contenders,
    position_table,
    score_table,
    setting,
    verdict,
)
from psodbn_cli.store.folder import REPORT, TIMINGS, RunFolder


def show_result(run: Path, result: Mapping[str, Any]) -> None:
    show()
    if winner := result.get("winner"):
        shown = [key for key in result.get("searched", winner) if winner[key] is not None]
        settings = [f"{key}={setting(winner[key])}" for key in shown]
        show(f"Winner: {', '.join(settings)}")
    if result.get("model"):
        show(f"Model: {result['model']}")
    show()
    title = "Test, mean ± SD" if result.get("sd") else "Test"
    table = score_table(title, contenders(result), headline(result["test"]))
    if "per_axis" in result["test"]:
        folder = RunFolder(run)
        table = position_table(result, folder.read_json(TIMINGS) if folder.has(TIMINGS) else {})
    show_table(table.rows, table.headings, table.numeric, table.bold)
    show()
    each, spread = result["test"].get("per_target", {}), (result.get("sd") or {}).get("test", {})
    rows = [(name, own, spread.get("per_target", {}).get(name, {})) for name, own in each.items()]
    targets = [score_table("Target", rows, ["rmse", "mae", "r2"], bold=())] if rows else []
    for table in targets + class_tables(result):
        show_table(table.rows, table.headings, table.numeric, table.bold)
        show()
    for sentence in filter(None, [verdict(result), *result.get("notes", [])]):
        show(sentence)
    show()
    show(f"Saved in {run}")
    if (report := Path(run, REPORT)).exists():
        show(f"Report: {report}")
    show(f"Next: {command('predict', run, 'DATA', '-o', 'predicted.csv')}")
