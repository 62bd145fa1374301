"""A run folder as the report reads it: finished, unfinished, or an earlier round."""

import csv
import hashlib
from collections.abc import Container
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from psodbn_cli.evaluation.confidence import ConfidenceIntervals, confidence_intervals
from psodbn_cli.evaluation.scoreboard import in_prose, is_forecast, model_scores, scored_split
from psodbn_cli.evaluation.scored_rows import first_repeat, target_values
from psodbn_cli.evaluation.verdict import verdict, with_skill
from psodbn_cli.report.labels import Labels, default_labels
from psodbn_cli.store.folder import ROUND_OUTPUTS, TIMINGS, DamagedRunError, RunFolder
from psodbn_cli.store.formats import unescaped
from psodbn_cli.store.labels import read_labels
from psodbn_cli.store.manifest import Manifest

_PREDICTIONS = "predictions.csv"
# `64` is one width, and `2020` may be the name of a column or a series.
_TEXT_COLUMNS = ("hidden", "column", "series")


@dataclass(frozen=True, eq=False)
class Record:
    """A run's files, each read when it is first needed."""

    folder: RunFolder  # of the round
    home: RunFolder  # of the run; the same, but for an earlier round
    manifest: Manifest
    config: dict[str, Any]
    result: dict[str, Any]  # empty while the run is unfinished
    given_labels: dict[str, str] | None = None  # in place of those in its config.yaml
    _tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, result: dict[str, Any] | None = None) -> Self:
        """Read a run or one of its rounds. `result` stands in for a result.json not yet written."""
        place = path.resolve()
        earlier = place.parent.name == "rounds" and place.name.isdigit() and place.is_dir()
        home = RunFolder.existing(place.parents[1] if earlier else path)
        manifest, folder = Manifest.read(home), RunFolder(path)
        rounds = manifest.rounds[: int(place.name)] if earlier else manifest.rounds
        config = manifest.model_copy(update={"rounds": rounds}).latest_config()
        return cls(folder, home, manifest, config, result or folder.read_result() or {})

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def is_builtin(self) -> bool:
        return bool(self.config["dataset"].get("builtin"))

    @property
    def name(self) -> str:
        name = self.home.path.resolve().name
        return name + f", round {self.folder.path.resolve().name}" * (self.home != self.folder)

    @property
    def source(self) -> str:
        dataset = self.config["dataset"]
        return Path(dataset.get("path") or dataset.get("builtin") or "a table in memory").name

    @cached_property
    def labels(self) -> Labels:
        given = read_labels(self.home) if self.given_labels is None else self.given_labels
        return Labels(given, default_labels(self.config, self.is_mixed))

    @property
    def is_mixed(self) -> bool:
        """Whether the model is something else than the searched net by itself."""
        result = self.result
        net = result.get("pso-dbn") or result.get("nets_alone")
        return bool(result.get("members") or (net and net != model_scores(result)))

    def table(self, name: str) -> pd.DataFrame:
        """Return a CSV file of the run, or an empty table if it is absent."""
        if name not in self._tables:
            self._tables[name] = self._read(name)
        return self._tables[name]

    def first_repeat(self, name: str) -> pd.DataFrame:
        """Return a table's rows from the first repeat, whose model was saved."""
        return first_repeat(self.table(name))

    def history(self, column: str) -> pd.DataFrame:
        """Return a column of history.csv, with a row per iteration and a column per swarm.

        A swarm that has stopped keeps its last value.
        """
        if not len(history := self.table("history.csv")):
            return history
        swarms = [name for name in ("repeat", "window", "restart") if name in history]
        table = history.set_index(["iteration", *swarms])[[column]]
        return table.unstack(swarms).ffill() if swarms else table

    def rows_of(self, split: str) -> pd.DataFrame:
        """Return the predictions for the `train`, `validation` or `test` rows."""
        table = self.first_repeat(_PREDICTIONS)
        return table[table["split"] == split] if len(table) else table

    @property
    def split(self) -> str:
        """The rows that the scores are of: `test`, or `validation` in a run without test rows."""
        return scored_split(self.result)

    @property
    def validation(self) -> float:
        """The headline score on the validation rows, or NaN."""
        value = (self.result.get("validation") or {}).get(self.result["metric"])
        return np.nan if value is None else value

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The predictions for the rows that the scores are of."""
        return self.rows_of(self.split)

    @cached_property
    def confidence(self) -> ConfidenceIntervals | None:
        return confidence_intervals(self._judged, self.table(_PREDICTIONS))

    @property
    def verdict(self) -> str:
        return verdict(self._judged, self.table(_PREDICTIONS))

    @property
    def labelled_verdict(self) -> str:
        return verdict(self._judged, self.table(_PREDICTIONS), self.labels.model)

    @property
    def notes(self) -> list[str]:
        """The result's notes, then its sentences on data that was left out."""
        return [*self._judged["notes"], *(self.result.get("omissions") or ())]

    @cached_property
    def _judged(self) -> dict[str, Any]:
        """The result judged anew, so that the notes of an older run agree with the verdict."""
        return with_skill(self.result, self.table(_PREDICTIONS), self.horizon)

    @property
    def horizon(self) -> int | None:
        return self.config["dataset"].get("horizon")

    @property
    def has_paths(self) -> bool:
        """Whether the scored forecasts are of several steps or series, and so make no one line."""
        scored = self.scored
        return "step" in scored and ("series" in scored or scored["step"].nunique() > 1)

    @property
    def timings(self) -> dict[str, Any]:
        """Each positioning method's seconds for training and predicting."""
        return self.folder.read_json(TIMINGS) if self.locates and self.folder.has(TIMINGS) else {}

    @cached_property
    def targets(self) -> list[str]:
        columns = self.manifest.data.columns
        return self._named("actual_") or [c["name"] for c in columns if c["role"] == "target"]

    @property
    def inputs(self) -> list[str]:
        columns = self.manifest.data.columns
        return [column["name"] for column in columns if column["role"] == "input"]

    @cached_property
    def classes(self) -> list[str]:
        return self._named("probability_")

    @cached_property
    def network(self) -> dict[str, Any]:
        """A co-evolved net's weights before and after pruning."""
        drawn = self.result and self.folder.has("network.json")
        return dict(self.folder.read_json("network.json")) if drawn else {}

    @property
    def splits(self) -> str:
        """The splits that the scores are means over, such as `5 repeats`."""
        count = len(self.result["repeats"])
        if "window" not in self.scored:
            return f"{count:,} repeats"
        return f"{count:,} windows" + " and repeats" * (self.config["repeats"] > 1)

    @property
    def locates(self) -> bool:
        """Whether the targets are the coordinates of a position."""
        return bool(self.config.get("mode") == "rfid")

    @property
    def distance_unit(self) -> str:
        """The unit in the first axis's label, else metres for the simulator."""
        known = "m" if self.is_builtin else "survey units"
        return self.labels.unit(self.targets[0]) or known

    @property
    def score_label(self) -> str:
        """The name of the headline score with its unit, such as `Test RMSE (MPa)`."""
        name = in_prose(metric := self.result["metric"])
        if metric == "mean_error":
            name += f" ({self.distance_unit})"
        elif metric in ("rmse", "mae") and len(self.targets) == 1:
            name += f" ({self.labels.unit_or_name(self.targets[0])})"
        return f"{self.split.capitalize()} {name}"

    @property
    def fitness_label(self) -> str:
        """The name of what the search minimised, with its unit."""
        config, dataset = self.config, self.config["dataset"]
        if self.locates:
            measure = {"distance": "mean error", "mae": "MAE"}[config["pso"]["fitness"]]
            return f"Training {measure} ({self.distance_unit})"
        if config["mode"] == "coevolution":
            classifies = dataset["task"] == "classification"
            return "Training log loss" if classifies else "Training MSE (scaled targets)"
        if not (metric := config.get("fitness", {}).get("metric")):
            return "Cost"
        name = f"Validation {in_prose(metric)}"
        if metric == "log_loss":
            return name
        if dataset.get("smoothing") or (dataset.get("series") and dataset["difference"]):
            return f"{name} (scaled)"
        unit = "standardised" if self.targets[1:] else self.labels.unit_or_name(self.targets[0], 20)
        return f"{name} ({unit})"

    @property
    def in_time_order(self) -> bool:
        method = self.config.get("split", {}).get("method", "auto")
        timed = any(column["role"] == "time" for column in self.manifest.data.columns)
        return is_forecast(self.result) or method == "chronological" or (method == "auto" and timed)

    def values(self, rows: pd.DataFrame, prefix: str) -> np.ndarray:
        """Return the (rows, targets) values of `actual`, `model` or a baseline."""
        return target_values(rows, prefix, self.targets)

    def predicts(self, baseline: str) -> bool:
        """Return whether predictions.csv has this baseline's predictions."""
        return f"{baseline}_{self.targets[0]}" in self.scored

    @cached_property
    def scored_fingerprint(self) -> str:
        """A hash of the scored rows and their targets. It keeps no table in memory."""
        kept = ["row", *(f"actual_{name}" for name in self.targets)]
        table = first_repeat(self._read(_PREDICTIONS, {"repeat", "split", *kept}))
        if not len(table):
            return self.manifest.data.fingerprint
        rows = pd.util.hash_pandas_object(
            table.loc[table["split"] == self.split, kept], index=False
        )
        return hashlib.sha256(rows.to_numpy().tobytes()).hexdigest()

    @cached_property
    def _predicted_columns(self) -> list[str]:
        if _PREDICTIONS in self._tables:
            return list(self._tables[_PREDICTIONS])
        return _header(path) if (path := self._path(_PREDICTIONS)) else []

    def _named(self, prefix: str) -> list[str]:
        names = self._predicted_columns
        return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]

    def _read(self, name: str, columns: Container[str] | None = None) -> pd.DataFrame:
        return _read_table(path, columns) if (path := self._path(name)) else pd.DataFrame()

    def _path(self, name: str) -> Path | None:
        """Return None for an absent table, and for one that may be left from an earlier round."""
        of_round = name in ROUND_OUTPUTS
        path = (self.folder if of_round else self.home).path / name
        return path if path.exists() and (self.result or not of_round) else None


def _header(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return next(csv.reader(file), [])


def _read_table(path: Path, columns: Container[str] | None) -> pd.DataFrame:
    try:
        names = _header(path)
        # Beside probabilities, the other predictions are class labels, which may look like numbers.
        probabilities = tuple(name for name in names if name.startswith("probability_"))
        names = [name for name in names if columns is None or name in columns]
        texts = [
            name
            for name in names
            if name in _TEXT_COLUMNS
            or (probabilities and "_" in name and not name.endswith(probabilities))
        ]
        table = pd.read_csv(
            path,
            usecols=names,
            dtype=dict.fromkeys(texts, str) | {"split": "category"},
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except ValueError as error:
        raise DamagedRunError(path, "is not the table that was written") from error
    for name in texts:
        table[name] = table[name].map(
            {text: unescaped(text) for text in table[name].dropna().unique()}
        )
    return table
