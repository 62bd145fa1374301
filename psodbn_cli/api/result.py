"""What `search` returns, from an evaluation in memory or from a run folder."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Self

import pandas as pd

from psodbn_cli.evaluation.loop import Evaluation
from psodbn_cli.evaluation.metrics import headline
from psodbn_cli.evaluation.plan import Plan
from psodbn_cli.evaluation.result import Result
from psodbn_cli.evaluation.scoreboard import ranked_baselines
from psodbn_cli.evaluation.verdict import verdict, with_skill
from psodbn_cli.model.ensemble import MAIN
from psodbn_cli.model.files import alternatives_at
from psodbn_cli.model.saved import load_model
from psodbn_cli.model.table import Model
from psodbn_cli.report import wording
from psodbn_cli.report.record import Record
from psodbn_cli.store.folder import is_run_file


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SearchResult(Result):
    """A `Result` with the model and the tables. It shows as the scores, verdict and notes."""

    model: Model
    predictions: pd.DataFrame  # as in predictions.csv
    tables: dict[str, pd.DataFrame]  # the other CSV files, by name
    columns: pd.DataFrame  # the role of each column of the data, as `psodbn check` shows it
    data_notes: list[str]  # what was decided before training
    folder: Path | None = None

    @classmethod
    def of(cls, plan: Plan, evaluation: Evaluation) -> Self:
        """Return the result of a run that wrote no files."""
        return cls.from_json(
            evaluation.result.to_json(),
            model=evaluation.model,
            predictions=evaluation.predictions.reset_index(drop=True),
            tables={name: pd.DataFrame(rows) for name, rows in sorted(evaluation.tables.items())},
            columns=pd.DataFrame(map(asdict, plan.dataset.roles)).set_index("name"),
            data_notes=plan.notes,
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Return the result of a finished run."""
        record = Record.read(folder)
        paths = filter(is_run_file, sorted(folder.glob("*.csv")))  # the user may keep others there
        tables = {path.stem: _typed_table(record, path) for path in paths}
        predictions = tables.pop("predictions")
        return cls.from_json(
            # A format-1 result may lack a side, and its notes may not agree with today's verdict.
            {"train": None} | with_skill(record.result, predictions, record.horizon),
            model=_with_alternatives(folder),
            predictions=predictions,
            tables=tables,
            columns=pd.DataFrame(record.manifest.data.columns).set_index("name"),
            data_notes=list(record.manifest.data.notes),
            folder=folder,
        )

    @cached_property
    def verdict(self) -> str:
        """Whether the model is ahead of the best baseline by more than chance."""
        return verdict(self.to_json(), self.predictions)

    @property
    def leaderboard(self) -> pd.DataFrame:
        """The headline scores of the model and `pso-dbn`, then of the baselines, best first."""
        baselines = {name: self.baselines[name] for name in ranked_baselines(self.to_json())}
        table = pd.DataFrame.from_dict(self.model_scores | baselines, orient="index")
        return table[headline(self.scores, self.metric)].rename_axis(
            "test" if self.test else "validation"
        )

    def __repr__(self) -> str:
        table = self._scores_as_text().to_string(index=False)
        return "\n".join([f"Model: {self.description}", "", table, "", *self._sentences()])

    def _repr_html_(self) -> str:
        """Return what a notebook shows. The classes keep a user's `$` from starting a formula."""
        lines = [f"Model: {self.description}", *self._sentences()]
        first, *rest = (f"<p>{escape(line)}</p>" for line in lines)
        body = "".join([first, self._scores_as_text().to_html(index=False, border=0), *rest])
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

    def _scores_as_text(self) -> pd.DataFrame:
        table = wording.baseline_table(self.to_json(), headline(self.scores, self.metric), {})
        return pd.DataFrame(table.rows, columns=table.headings)

    def _sentences(self) -> list[str]:
        place = [f"Saved in {self.folder}"] if self.folder else []
        sentences = [self.verdict, *self.notes, *self.data_notes, *self.omissions, *place]
        return [*filter(None, dict.fromkeys(sentences))]


def _with_alternatives(folder: Path) -> Model:
    """Return a run's model with all that is saved beside it."""
    model = load_model(folder)
    others = {name: load_model(folder, name) for name in alternatives_at(folder / "model")}
    intervals = {name: other.intervals[MAIN] for name, other in others.items() if other.intervals}
    members = {name: other.ensemble for name, other in others.items()}
    return replace(model, alternatives=members, intervals={**model.intervals, **intervals})


def _typed_table(record: Record, path: Path) -> pd.DataFrame:
    """Return a run's table with the types that its columns had in memory."""
    table = record.table(path.name)
    for name in ("time", "forecast_from"):
        if name in table and table[name].dtype.kind == "O":
            table[name] = pd.to_datetime(table[name], format="ISO8601")
    if path.stem != "predictions":
        return table
    ends = () if record.classes else tuple(f"_{target}" for target in record.targets)
    values = [name for name in table.select_dtypes(int) if name.endswith(ends)]
    return table.astype({"split": str} | dict.fromkeys(values, float))
