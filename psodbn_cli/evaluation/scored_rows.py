"""Reading the table of predictions.csv: the rows that were scored, and each model's values."""

import numpy as np
import pandas as pd

from psodbn_cli.evaluation.scoreboard import ResultMapping, scored_split


class ScoredRows:
    """The rows of the predictions that the result's scores are of, in the first repeat."""

    def __init__(self, result: ResultMapping, predictions: pd.DataFrame) -> None:
        table = first_repeat(predictions)
        scored = (table["split"] == scored_split(result)).to_numpy()
        self.table, self.others = table[scored], table[~scored]
        self.targets = [n.removeprefix("actual_") for n in table if n.startswith("actual_")]
        self.positive: str | None = result.get("positive")
        self._by_rank = result["metric"] == "auc"
        # The latest rows and a test file's rows come last; a random draw is spread through.
        self.come_last = bool(len(self.others) and not scored[: len(self.others)].any())

    def values(self, prefix: str) -> np.ndarray:
        """Return the (rows, targets) values of `actual`, `model` or a baseline."""
        return target_values(self.table, prefix, self.targets)

    def absolute_errors(self, metric: str, name: str) -> np.ndarray:
        """Return the (rows, targets) errors, NaN where unknown. For `mase` they are scaled."""
        errors = np.abs(self.values(name).astype(float) - self.values("actual").astype(float))
        units = self.values("mase_unit").astype(float) if metric == "mase" else 1.0
        return errors / np.where(units > 0, units, np.nan)

    def has(self, baseline: str) -> bool:
        """Return whether a baseline has a prediction for every row."""
        name = f"probability_{self.positive}" if self._by_rank else self.targets[0]
        column = self.table.get(f"{baseline}_{name}")
        return column is not None and bool(column.notna().all())

    def are_drawn_at_random(self) -> bool:
        """Return whether another repeat would be tested on other rows."""
        # A test file's rows are numbered from 1 again, so their numbers recur among the others.
        return not self.come_last and not self.table["row"].isin(self.others["row"]).any()


def target_values(table: pd.DataFrame, prefix: str, targets: list[str]) -> np.ndarray:
    """Return the predictions' (rows, targets) of `actual`, `model` or a baseline."""
    prefix = "predicted" if prefix == "model" else prefix
    return table[[f"{prefix}_{target}" for target in targets]].to_numpy()


def first_repeat(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table's rows from the first repeat, whose model was saved."""
    return table[table["repeat"] == table["repeat"].min()] if "repeat" in table else table
