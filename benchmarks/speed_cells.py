"""One timed process for each command, mode and shape, and for the peer beside it."""

import json
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import PSODBN, Ending, attempt, rmse
from synthetic import Shape, table_file

PEER = (sys.executable, Path(__file__).with_name("speed_peer.py"))
MODEL_ROWS = 20_000  # longer files are predicted by the model of this many rows
DATASETS = {
    "structure": {"target": "y", "ignore": "grade"},
    "rfid": {},
    "ecbo": {"target": "grade", "ignore": "y"},
    "coevolution": {"target": "y", "ignore": "grade"},
}
MEASURES = {"rfid": "mean error", "ecbo": "accuracy"}  # otherwise RMSE
REFUSED = 2  # the exit code
COPY = "pandas reads and writes"


class Cell(NamedTuple):
    text: str
    seconds: float | None = None  # None: it did not finish


class Bench:
    """Its cells, by table, row and column, are kept in the folder: calls can fill them in turn."""

    def __init__(self, folder: Path, limit: float) -> None:
        self.folder, self.limit, self._log = folder, limit, folder / "cells.jsonl"
        self._log.touch()
        earlier = map(json.loads, self._log.read_text().splitlines())
        self.cells = {tuple(place): Cell(*cell) for place, cell in earlier}
        self._tried: set[Path] = set()
        self._peers: dict[tuple[object, ...], Ending] = {}

    def note(self, table: str, row: str, column: object, ending: Ending, score: str = "") -> None:
        seconds = ending.cost.seconds
        cost = f"{seconds:.{2 if seconds < 10 else 0}f} s, {ending.cost.gigabytes:.2f} GB"
        if ending.code == 0:
            cell = Cell(", ".join(filter(None, (cost, score))), seconds)
        elif ending.code is None:
            cell = Cell(f"over {self.limit:g} s")
        else:
            print(ending.stderr.strip()[-300:], file=sys.stderr)
            cell = Cell(f"{'refused' if ending.code == REFUSED else 'failed'} after {cost}")
        self.cells[place := (table, row, str(column))] = cell
        with self._log.open("a") as log:
            print(json.dumps([place, cell]), file=log)
        print(f"{table}, {column}, {row}: {cell.text}", file=sys.stderr, flush=True)

    def psodbn(self, *parts: object) -> Ending:
        return attempt([*PSODBN, *parts], self.limit)

    def peer(self, *parts: object) -> Ending:
        """Modes that share a file share its peer's time."""
        if parts not in self._peers:
            self._peers[parts] = attempt([*PEER, *parts], self.limit)
        return self._peers[parts]

    def data(self, mode: str, shape: Shape) -> Path:
        return table_file(self.folder, shape, signals=mode == "rfid")

    def config(self, mode: str, shape: Shape) -> Path:
        dataset = DATASETS[mode] | {"path": self.data(mode, shape).name}
        path = self.folder / f"{mode}-{shape}.yaml"
        path.write_text(json.dumps({"mode": mode, "dataset": dataset}))
        return path

    def search(self, config: Path) -> tuple[Path, Ending]:
        run = self.folder / "runs" / config.stem
        shutil.rmtree(run, ignore_errors=True)
        self._tried.add(run)
        return run, self.psodbn("search", config, "--out", run)

    def run_of(self, mode: str, shape: Shape) -> Path | None:
        """A finished run, which an earlier call with the same folder may have left."""
        run = self.folder / "runs" / f"{mode}-{shape}"
        if not (run / "result.json").exists() and run not in self._tried:
            self.search(self.config(mode, shape))
        return run if (run / "result.json").exists() else None

    def model_for(self, mode: str, shape: Shape) -> Path | None:
        return self.run_of(mode, shape._replace(rows=min(shape.rows, MODEL_ROWS)))

    def scratch(self, name: str) -> Path:
        path = self.folder / "scratch" / name
        shutil.rmtree(path.parent, ignore_errors=True)
        path.parent.mkdir()
        return path

    def time(self, mode: str, shape: Shape, command: str) -> None:
        def note(row: str, ending: Ending) -> None:
            self.note(mode, row, shape, ending)

        data, config, label = self.data(mode, shape), self.config(mode, shape), f"`{command}`"
        if command == "init":
            note(label, self.psodbn("init", data, "-o", self.scratch("drafted.yaml")))
        elif command == "check":
            note(label, ending := self.psodbn("check", config))
            if ending.code != REFUSED:
                note("pandas reads", self.peer("read", data))
        elif command == "search":
            self._search_beside_peer(mode, shape)
        elif command == "predict":
            if run := self.model_for(mode, shape):
                note(label, self.psodbn("predict", run, data, "-o", self.scratch("predicted.csv")))
                note(COPY, self.peer("copy", data, self.scratch("copy.csv")))
        elif run := self.run_of(mode, shape):
            note(label, self.psodbn(command, *self._arguments(command, run)))

    def _arguments(self, command: str, run: Path) -> list[object]:
        """For a command on a finished run. It gets a copy, since it may change the run."""
        copy = shutil.copytree(run, self.scratch("run"))
        if command == "resume":  # as if killed just before the end
            (copy / "result.json").unlink()
        further = {
            "finals": ["--set", "finals.top_k=1"],
            "compare": [run],
            "export": ["-o", copy.with_suffix(".onnx")],
        }
        return [copy, *further.get(command, [])]

    def _search_beside_peer(self, mode: str, shape: Shape) -> None:
        run, ending = self.search(self.config(mode, shape))
        measure, score, test_rows = MEASURES.get(mode, "RMSE"), "", []
        if ending.code == 0:
            rows = pd.read_csv(run / "predictions.csv").query("split == 'test'")
            score, test_rows = f"{measure} {_score(mode, rows):.3f}", [run.with_suffix(".npy")]
            np.save(test_rows[0], rows["row"] - 1)
        self.note(mode, "`search`", shape, ending, score)
        if ending.code != REFUSED:
            peer = self.peer("fit", self.data(mode, shape), mode, *test_rows)
            score = f"{measure} {float(peer.stdout):.3f}" if peer.code == 0 else ""
            self.note(mode, "k-NN" if mode == "rfid" else "LightGBM", shape, peer, score)


def _score(mode: str, rows: pd.DataFrame) -> float:
    actual, predicted = (rows.filter(like=side).to_numpy() for side in ("actual_", "predicted_"))
    if mode == "ecbo":
        return float(np.mean(actual == predicted))
    if mode == "rfid":
        return float(np.linalg.norm(actual - predicted, axis=1).mean())
    return rmse(actual, predicted)
