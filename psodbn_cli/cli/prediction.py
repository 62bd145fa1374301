"""The work of `predict`: a file's predictions a piece at a time, and their scores."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from psodbn_cli.cli.terminal import tell
from psodbn_cli.data.names import locate
from psodbn_cli.errors import ExtrapolatedIntervalWarning, InputError, ReaderWarning
from psodbn_cli.evaluation.coverage import coverage_scores, coverage_sentence
from psodbn_cli.evaluation.new_rows import scorable, score_predictions
from psodbn_cli.formatting import number
from psodbn_cli.io.reading import naming, read_chunks, without_advice
from psodbn_cli.io.text import STRAY_LINES
from psodbn_cli.model.locator import Locator
from psodbn_cli.model.row_warnings import WARNING
from psodbn_cli.model.series import DUE, Forecaster
from psodbn_cli.model.table import Model
from psodbn_cli.report.wording import score_line

NO_DATA = "no data: blank, units, a repeated header or totals"


class FilePrediction:
    """Predicts piece by piece, keeping only what scoring needs."""

    def __init__(self, model: Model, level: float | None, keep: bool) -> None:
        self.rows = 0
        self.flagged = 0
        self.skipped: Counter[str] = Counter()  # rows that have no output, by reason
        self.ahead: list[dict[str, Any]] = []  # the forecast made from a series' last row
        self._model = model
        self._level = level
        self._keep = keep
        self._scoring = True
        self._gaps: list[int] = []  # as in a Table; those that have yet to be written
        self._labelled: list[tuple[np.ndarray, pd.DataFrame]] = []
        self._hits: list[np.ndarray] = []  # whether each known floor or zone was predicted

    def pieces(self, data: Path, sheet: str | None) -> Iterator[pd.DataFrame]:
        """Yield the output's rows, a piece of the file at a time."""
        for frame in self._model.pieces(self._frames(data, sheet), tell):
            with naming(data), warnings.catch_warnings():
                warnings.simplefilter("ignore", ExtrapolatedIntervalWarning)  # it has been told
                warnings.simplefilter("ignore", ReaderWarning)  # as has this
                predicted = self._model.predict(frame, interval=self._level, warnings=True)
            self.ahead = predicted.iloc[len(frame) :].to_dict("records")
            if self._scoring:
                self._remember(frame, predicted.iloc[: len(frame)])
            if self._keep:  # predictions of an earlier model stay, under other names
                frame, predicted = self._lined_up(frame, predicted)
                earlier = {name: f"input_{name}" for name in predicted.columns}
                predicted = pd.concat([frame.rename(columns=earlier), predicted], axis=1)
            self.flagged += int((predicted[WARNING] != "").sum())
            lines = self._with_gaps(predicted)
            lines[WARNING] = lines[WARNING].where(lines[WARNING] != "")  # an empty cell, not text
            yield lines
            self.rows += len(predicted)

    def _lined_up(
        self, frame: pd.DataFrame, predicted: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Give the file's columns a row for each added forecast, with its series and its time."""
        if not isinstance(model := self._model, Forecaster):
            return frame, predicted
        predicted, cells = predicted.reset_index(drop=True), {}
        if model.keys.series:
            cells[model.keys.series] = predicted.pop(model.keys.series)[len(frame) :]
        if model.time and DUE in predicted:
            cells[model.time.name] = predicted[DUE][len(frame) :]
        added = pd.DataFrame(index=predicted.index[len(frame) :])
        for name, place in locate(list(cells), frame.columns).items():
            as_text = frame.dtypes.iloc[place].kind == "O"
            added[frame.columns[place]] = cells[name].map(_time_text) if as_text else cells[name]
        return pd.concat([frame, added], ignore_index=True), predicted

    def scores(self) -> tuple[int, dict[str, Any] | None]:
        """Return how many rows have a target, and the scores on them."""
        if not self._scoring or not self._labelled:
            return 0, None
        actual, predicted = zip(*self._labelled, strict=True)
        targets, table = np.concatenate(actual), pd.concat(predicted)
        scores, names = score_predictions(self._model, targets, table), self._model.schema.targets
        if self._level:
            scores["intervals"] = coverage_scores(targets, table, names, self._level)
        if self._hits and len(hits := np.concatenate(self._hits)):
            scores["hit_rate"] = float(hits.mean())
        return len(targets), scores

    def _frames(self, data: Path, sheet: str | None) -> Iterator[pd.DataFrame]:
        """Yield the file's chunks, and note what the reader passed over."""
        for place, chunk in enumerate(read_chunks(data, self._model.schema, sheet)):
            for note in () if place else chunk.notes:
                tell(without_advice(note))
            skipped = chunk.dropped
            if not self._model.aggregates(chunk.frame):
                self._gaps += chunk.gaps
                skipped = {STRAY_LINES: skipped.get(STRAY_LINES, 0)}
            self.skipped += Counter(skipped)
            yield chunk.frame

    def _with_gaps(self, predicted: pd.DataFrame) -> pd.DataFrame:
        """Insert a blank row where the file has a row without data, so that the two line up."""
        if not self._gaps:
            return predicted
        order = np.insert(np.arange(len(predicted)), np.subtract(self._gaps, self.rows), -1)
        self._gaps.clear()
        whole = dict.fromkeys(predicted.select_dtypes("integer"), "Int64")  # or 4 becomes 4.0
        lined_up = predicted.astype(whole).reset_index(drop=True).reindex(order)
        return lined_up.fillna({WARNING: NO_DATA})

    def _remember(self, frame: pd.DataFrame, predicted: pd.DataFrame) -> None:
        try:
            actual = self._model.schema.target_matrix(frame)
        except InputError as error:  # predictions do not need the target, so they go on
            tell(f"The predictions are not scored: {error}")
            self._scoring = False
            return
        # A series' first rows have no forecast, and a tag that no reader heard has no position.
        made = predicted[f"predicted_{self._model.schema.targets[0]}"].notna().to_numpy()
        if actual is not None and (known := made & scorable(self._model, actual)).any():
            without_warnings = predicted[known].iloc[:, :-1]
            self._labelled.append((actual[known], without_warnings))
            if isinstance(self._model, Locator) and (zones := self._model.zones):
                self._hits.append(zones.hits(zones.codes(frame)[known], without_warnings))


def summarise(
    scored: int,
    scores: dict[str, Any] | None,
    ahead: list[dict[str, Any]],
    say: Callable[[str], None],
) -> None:
    """Say the scores, and the forecasts that go beyond the file."""
    if scores:
        rows = f"{scored:,} rows with both a target and a prediction"
        say(f"On the {rows}, trained on or not: {score_line(scores)}")
    if scores and "intervals" in scores:
        say(coverage_sentence(scores["intervals"]))
    if scores and "hit_rate" in scores:
        say(f"The zone is right for {scores['hit_rate']:.1%} of those that have one.")
    if scores and "persistence" in scores:
        say(f"Persistence on the same rows: {score_line(scores['persistence'])}")
    if len(ahead) > 1:
        say(f"The {len(ahead):,} added last rows are each series' forecast beyond the file.")
    elif ahead:
        values = {name: v for name, v in ahead[0].items() if name.startswith("predicted_")}
        text = ", ".join(f"{name} {number(v, 6)}" for name, v in values.items() if not isnan(v))
        when = f", for {_time_text(ahead[0][DUE])}" if DUE in ahead[0] else ""
        if text:
            say(f"The added last row is the forecast beyond the file: {text}{when}")
        else:
            say("The added last row is blank, as it lacks the inputs that are known in advance.")


def _time_text(time: Any) -> str:
    return f"{time:.15g}" if isinstance(time, float) else str(time).removesuffix(" 00:00:00")
