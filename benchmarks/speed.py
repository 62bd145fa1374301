"""Time and peak memory of the commands and of the Python calls, each beside a quick peer.

    python benchmarks/speed.py
    python benchmarks/speed.py --only long series --scale 0.1

Each result goes to stderr as it arrives. Two Markdown tables go to stdout at the end, also after
Ctrl-C. Commands are whole processes with their default settings, on every core.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import synthetic
import yaml
from harness import PSODBN, attempt, rmse, workspace
from speed_peer import HORIZON

PEER, PYTHON = (
    (sys.executable, Path(__file__).with_name(f"speed_{n}.py")) for n in ("peer", "python")
)
LEAST_ROWS = 100


class Table(NamedTuple):
    draw: Callable[[int], pd.DataFrame]
    rows: int
    detail: str
    dataset: dict[str, Any] = {"target": "y"}  # noqa: RUF012


TABLES = {
    "small": Table(synthetic.measurements, 100, "8 inputs"),
    "medium": Table(synthetic.measurements, 20_000, "8 inputs"),
    "long": Table(synthetic.measurements, 1_000_000, "8 inputs"),
    "wide": Table(partial(synthetic.measurements, inputs=500), 2000, "500 inputs"),
    "classes": Table(partial(synthetic.clusters, classes=100), 3000, "100 classes"),
    "series": Table(
        synthetic.sales,
        200_000,
        f"series of {synthetic.DAYS} days",
        {"target": "y", "series": "shop", "horizon": HORIZON},
    ),
}
MODES = {
    "rfid": Table(synthetic.fingerprints, 20_000, "8 readers", {}),
    "ecbo": Table(partial(synthetic.clusters, classes=3), 20_000, "3 classes"),
    "coevolution": TABLES["medium"],
}
# The first table's rows. Each peer's stands under the command that it does the work of.
COMMANDS = {
    "check": "pandas reads the file",
    "search": "LightGBM",
    "predict": "LightGBM and pandas",
    "predict --interval 0.9": None,
    "forecast": "LightGBM on lags",
    "explain --rows 200": "LightGBM's TreeSHAP",
    "optimise": "SciPy's differential evolution",
    "report": None,
    "export": None,
}
PARTS = [*TABLES, *MODES, "study", "place", "python"]


class Bench:
    """Runs the parts, and keeps the cells of both tables."""

    def __init__(self, folder: Path, scale: float, settings: dict[str, Any], limit: float) -> None:
        self.folder, self.scale, self.settings, self.limit = folder, scale, settings, limit
        self.columns: dict[str, dict[str, str]] = {}  # of the first table, with a cell by row
        self.lines: list[list[str]] = []  # of the second

    def commands(self, name: str) -> None:
        """Time each command that suits a table, in the structure mode."""
        title, data, config, run = self._prepare(name, TABLES[name])
        cells = self.columns[title] = {}
        cells["check"] = self._psodbn("check", config)
        cells[COMMANDS["check"]] = self._cost([*PEER, "read", data, run])
        cells["search"], cells[COMMANDS["search"]] = self._search(data, config, run)
        out, goal = self.folder / f"{name}-out", self.folder / "goal.yaml"
        goal.write_text("goal: {y: max}\n")
        arguments = {
            "predict": [data, "-o", f"{out}.csv"],
            "predict --interval 0.9": [data, "-o", f"{out}.csv"],
            "forecast": [data, "-o", f"{out}.csv"],
            "explain --rows 200": ["-o", out],
            "optimise": [goal, "-o", out],
            "report": [],
            "export": ["-o", f"{out}.onnx"],
        }
        unsuited = {
            "classes": {"predict --interval 0.9", "forecast", "optimise"},
            "series": {"predict", "predict --interval 0.9", "optimise", "export"},
        }.get(name, {"forecast"})
        for command in (command for command in arguments if command not in unsuited):
            word, *option = command.split()
            cells[command] = self._psodbn(word, run, *option, *arguments[command])
            if COMMANDS[command] and (name, word) != ("series", "explain"):
                cells[COMMANDS[command]] = self._cost([*PEER, word, data, run])

    def mode(self, mode: str) -> None:
        title, data, config, run = self._prepare(mode, MODES[mode], mode)
        peer = "k-NN" if mode == "rfid" else "LightGBM"
        ours, theirs = self._search(data, config, run)
        self.lines.append([f"`search`, {mode} mode", title, ours, f"{peer}: {theirs}"])
        ours = self._psodbn("predict", run, data, "-o", self.folder / f"{mode}-out.csv")
        theirs = self._cost([*PEER, "predict", data, run])
        self.lines.append([f"`predict`, {mode} mode", title, ours, f"{peer}: {theirs}"])

    def study(self) -> None:
        title, _, config, run = self._prepare("study", TABLES["small"])
        cost = self._psodbn(
            "study", config, "--vary", "pso.method=[pso, gwo]", "--seeds", 2, "-o", run
        )
        self.lines.append(["`study` of 2 optimisers × 2 seeds", title, cost, ""])

    def place(self) -> None:
        cost = self._psodbn("place", "-o", self.folder / "readers.csv")
        self.lines.append(["`place`", "the default room", cost, ""])

    def python(self) -> None:
        calls = [("fit", "medium"), ("predict", "medium"), ("search", "small")]
        for call, name in calls:
            title, _, config, _ = self._prepare(f"python-{name}", TABLES[name])
            ours, label, theirs = self._call("psodbn", call, config), "search", ""
            if call != "search":
                label = f"PSODBNRegressor.{call}"
                theirs = f"LGBMRegressor: {self._call('lightgbm', call, config)}"
            self.lines.append([f"`{label}` in Python", title, ours, theirs])

    def show(self) -> None:
        rows = []
        for command, peer in COMMANDS.items():
            for key, label in ((command, f"`{command}`"), (peer, f"↳ {peer}")):
                if any(cells := [column.get(key, "") for column in self.columns.values()]):
                    rows.append([label, *cells])
        markdown(["", *self.columns], rows)
        markdown(["", "Data", "psodbn", "Peer"], self.lines)

    def _prepare(
        self, name: str, table: Table, mode: str = "structure"
    ) -> tuple[str, Path, Path, Path]:
        """Write a table and its config. Return its title, those two, and the place for its run."""
        rows, run = max(LEAST_ROWS, round(table.rows * self.scale)), self.folder / name
        data, config = run.with_suffix(".csv"), run.with_suffix(".yaml")
        table.draw(rows).to_csv(data, index=False)
        settings = {"mode": mode, "dataset": table.dataset | {"path": str(data)}}
        config.write_text(json.dumps(settings | (self.settings if mode == "structure" else {})))
        shutil.rmtree(run, ignore_errors=True)
        return f"{rows:,} rows, {table.detail}", data, config, run

    def _search(self, data: Path, config: Path, run: Path) -> tuple[str, str]:
        """Return the cells of a search and of its peer, with their scores on the same test rows."""
        ours = self._psodbn("search", config, "--out", run)
        if not (run / "result.json").exists():
            return ours, ""
        tested = pd.read_csv(run / "predictions.csv").query("split == 'test'")
        np.savez(run.with_suffix(".npz"), row=tested["row"] - 1, step=tested.get("step", 0))
        metric, score = test_score(tested)
        theirs = self._cost([*PEER, "fit", data, run], lambda out: f", {metric} {float(out):.3f}")
        return f"{ours}, {metric} {score:.3f}", theirs

    def _psodbn(self, *arguments: object) -> str:
        return self._cost([*PSODBN, *arguments])

    def _call(self, library: str, call: str, config: Path) -> str:
        return self._cost([*PYTHON, library, call, config], prints_seconds=True)

    def _cost(
        self,
        command: Sequence[object],
        score: Callable[[str], str] = lambda _: "",
        prints_seconds: bool = False,
    ) -> str:
        """Run a process, and return its cell. `score` adds to it from what was printed."""
        ending = attempt(command, self.limit)
        if ending.code == 0:
            seconds = float(ending.stdout) if prints_seconds else ending.cost.seconds
            time = f"{seconds:.0f}" if seconds >= 10 else f"{seconds:.2g}"
            cell = f"{time} s, {ending.cost.gigabytes:.1f} GB{score(ending.stdout)}"
        else:
            cell = f"over {self.limit:g} s" if ending.code is None else "failed"
            print(ending.stderr[-500:], file=sys.stderr)
        print(*(Path(str(word)).name for word in command[1:]), "→", cell, file=sys.stderr)
        return cell


def test_score(tested: pd.DataFrame) -> tuple[str, float]:
    """Return the name and the value of the score that suits these rows of predictions.csv."""
    actual, predicted = (tested.filter(regex=f"^{n}_").to_numpy() for n in ("actual", "predicted"))
    if actual.dtype == object:
        return "accuracy", float(np.mean(actual == predicted))
    if actual.shape[1] > 1:
        return "mean error", float(np.linalg.norm(actual - predicted, axis=1).mean())
    if "step" in tested:
        return "MAE", float(np.abs(actual - predicted).mean())
    return "RMSE", rmse(actual, predicted)


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    if lines := [f"| {' | '.join(row)} |" for row in rows]:
        print(f"| {' | '.join(header)} |", "|---" * len(header) + "|", *lines, "", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--scale", type=float, default=1, help="multiplies each table's rows")
    parser.add_argument(
        "--settings", type=yaml.safe_load, default={}, help="for the structure mode, as YAML"
    )
    parser.add_argument("--limit", type=float, default=200, help="seconds for one process")
    parser.add_argument("--out", type=Path, help="for tables and runs; default: a temporary folder")
    args = parser.parse_args()
    bench = Bench(workspace(args.out).resolve(), args.scale, args.settings, args.limit)
    try:
        for part in args.only:
            if part in TABLES:
                bench.commands(part)
            elif part in MODES:
                bench.mode(part)
            else:
                getattr(bench, part)()
    finally:
        bench.show()


if __name__ == "__main__":
    main()
