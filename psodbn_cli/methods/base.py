"""What a method is given, and what it gives back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from psodbn_cli.methods.dbn.hyperparameters import TrainingOptions

if TYPE_CHECKING:
    from psodbn_cli.compute.session import Session
    from psodbn_cli.compute.tasks import Routine
    from psodbn_cli.config.run import RunConfig
    from psodbn_cli.methods.dbn.cross_validation import CrossValidation
    from psodbn_cli.methods.predictor import Predictor
    from psodbn_cli.methods.training_data import Fold, TrainingData
    from psodbn_cli.model.ensemble import Member

Row = dict[str, Any]
Tables = dict[str, list[Row]]

HISTORY = ("best_fitness", "mean_fitness", "diversity")


def history_rows(history: np.ndarray) -> list[Row]:
    """Return the rows of history.csv from an array of (iterations, `HISTORY`)."""
    return [
        {"iteration": iteration} | dict(zip(HISTORY, values, strict=True))
        for iteration, values in enumerate(history.tolist(), 1)
    ]


@dataclass(frozen=True)
class BaselineOptions:
    """How the baselines are trained, so that the comparison with this model is fair."""

    net: Mapping[str, Any] = field(default_factory=dict)  # changes to the plain net
    pretraining: Mapping[str, Any] = field(default_factory=dict)  # further ones for `dbn`
    folds: Sequence[Sequence[Fold]] = ()  # of the nets, for each seed; by default all rows
    training: TrainingOptions | None = None
    stack_size: int = 16
    share: float = 1.0  # of the boosting rounds, under a budget


class Alternative(NamedTuple):
    """A model that is saved beside the main one, and that `--model` selects."""

    member: Member
    out_of_fold: np.ndarray


@dataclass(frozen=True, eq=False)
class Fitted:
    """A method's model for one split, with its out-of-fold outputs and its tables."""

    member: Member  # what is saved
    out_of_fold: np.ndarray  # as in `Predictor`
    description: str  # a few words on the model
    winner: dict[str, Any] = field(default_factory=dict)  # the settings that were chosen
    validated: np.ndarray | None = None  # the rows to validate on; by default all out of fold
    held_out: bool = False  # validation rows are shown with their out-of-fold outputs
    in_sample: bool = True  # False: outputs for rows that were trained on would mean nothing
    seconds: float | None = None
    alternatives: Mapping[str, Alternative] = field(default_factory=dict)  # saved too, by name
    variants: Mapping[str, Predictor] = field(default_factory=dict)  # scored beside the model
    baselines: Mapping[str, Predictor] = field(default_factory=dict)  # that the method fits itself
    zone_classifier: Member | None = None  # of a survey's floors or zones; it is saved too
    zones: Mapping[str, Predictor] = field(default_factory=dict)  # it, as `model`, and its rivals
    baseline_options: BaselineOptions = BaselineOptions()
    baseline_tables: Callable[[str, CrossValidation], Tables] | None = None  # rows for their nets
    # Entries of result.json: those of the first split, and those that are averaged over all.
    details: Mapping[str, Any] = field(default_factory=dict)
    measures: Mapping[str, Any] = field(default_factory=dict)
    tables: Tables = field(default_factory=dict)  # the splits' rows are joined
    documents: Mapping[str, Any] = field(default_factory=dict)  # JSON files of the first split
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Context:
    """What a method may ask of the run that it is part of."""

    session: Session
    stage: Callable[[str, float], None]  # begins a stage of the display, with its total cost
    publish: Callable[[str, int, list[Row]], None]  # a split's rows of a table, as far as known
    baseline_seconds: Callable[[TrainingData, BaselineOptions], float]  # expected, on one core
    rounds: Sequence[RunConfig]  # the config of each final round; the last is the current one
    finals: bool = True  # False: stop after the search
    known_trials: Sequence[Row] = ()  # rows of trials.csv that are not to be trained again


class Method(ABC):
    """A mode's way of fitting. It is made from the config and one split's training data.

    The constructor fills in the config's defaults and refuses what cannot work. It imports no
    torch, as it is all that `check` runs.
    """

    reads_text: ClassVar[bool] = False  # free text is an input
    runs_on_gpu: ClassVar[bool] = True

    def __init__(self, config: Any, data: TrainingData) -> None:
        self.config = config  # making the method again from it changes nothing
        self.notes: list[str] = []
        self.omissions: list[str] = []  # sentences on data that training leaves out
        self.work: list[tuple[str, str]] = []  # a label and a line for each part of the work
        self.baselines: Sequence[str] = ("logistic" if data.classes else "ridge", "boosting")
        self.tunes_baselines = False  # on the folds of its `BaselineOptions`
        self.step_size = 0  # weights × batch rows of the largest net, for `--device auto`

    @abstractmethod
    def fit(self, splits: Sequence[TrainingData], context: Context) -> Routine[list[Fitted]]:
        """Fit a model on each split, or return none if the run stops before the final round.

        It must be deterministic: a resume calls it again, and the journal supplies the results.
        """

    def folds(self, data: TrainingData) -> list[Fold]:
        return data.folds(self.config.split)

    def splits_at_once(self, workers: int, most: int) -> int:
        """Return how many splits `fit` takes in one call, given how many fit in the memory."""
        return most

    def summary(self, measures: Mapping[str, Any]) -> list[str]:
        """Return sentences on the `Fitted.measures`, once they are averaged over the splits."""
        return []

    def joined(self, tables: Tables) -> Tables:
        """Return the tables to write, given the rows of all splits."""
        return tables
