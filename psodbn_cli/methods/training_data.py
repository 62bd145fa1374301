"""The rows that a method may see, and their folds. Test rows are not among them."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from psodbn_cli.compute.tasks import Arrays, Done, Job, Routine
from psodbn_cli.config.dataset import SplitConfig
from psodbn_cli.data.features import Features, sample
from psodbn_cli.data.forecasting.trends import limited_to
from psodbn_cli.data.schema import Schema
from psodbn_cli.data.splitter import Splitter
from psodbn_cli.data.targets import TargetScale, fit_target_scale
from psodbn_cli.methods.seeds import derive, stream

T = TypeVar("T")

WATCHED_ROWS = 256  # of a net that trains on all rows, enough to notice that it has diverged


@dataclass(frozen=True)
class Fold:
    """Indices into a `TrainingData`. The name identifies the fold throughout its split."""

    name: str
    epoch: int  # rows in an epoch; the folds of one draw agree on it, so their nets share stacks
    train: np.ndarray = field(compare=False, repr=False)
    validation: np.ndarray = field(compare=False, repr=False)
    unlabelled: np.ndarray = field(compare=False, repr=False)  # for pretraining and self-training

    def subset(self, rows: int, rng: np.random.Generator) -> "Fold":
        """Return a sample of the fold, with at most so many training and unlabelled rows."""
        train, unlabelled = (
            np.sort(rng.permutation(indices)[:rows]) if len(indices) > rows else indices
            for indices in (self.train, self.unlabelled)
        )
        return Fold(self.name, min(rows, self.epoch), train, sample(self.validation), unlabelled)


@dataclass(frozen=True, eq=False)
class TrainingData:
    """One split's labelled rows, then those without a target. Each worker is given it once."""

    number: int  # of the split: it counts the walk-forward windows, latest first, in each repeat
    run_seed: int
    schema: Schema
    x: np.ndarray
    y: np.ndarray  # of the labelled rows only; NaN where a row lacks one of several targets
    features: Features
    splitter: Splitter
    transforms: tuple[str, ...] = ()  # the scale on which each numeric target is learnt
    levels: tuple[int, ...] | None = None  # of a series: the inputs that follow its trend
    # Of a series: the inputs that hold each simple forecast, and whether the last is the step.
    simple_forecasts: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    has_steps: bool = False
    signals: bool = False  # the inputs are signal strengths, and the targets a position
    zones: np.ndarray | None = None  # of a survey's labelled rows: a floor's index, or NaN
    zone_levels: tuple[str, ...] = ()
    tested: bool = True  # False: there are no test rows, and the model should learn from all
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def classes(self) -> int:
        """The number of classes, 0 in regression."""
        return len(self.schema.classes)

    @property
    def outputs(self) -> int:
        return self.classes or self.y.shape[1]

    @property
    def has_outliers(self) -> bool:
        """Whether a target is learnt on the robust scale, so that squared errors would mislead."""
        return "robust" in self.transforms

    @property
    def semi_supervised(self) -> bool:
        """Whether enough rows lack a target to be worth learning from: a third of all."""
        return len(self.x) >= 1.5 * len(self.y)

    def seed(self, *purpose: object) -> int:
        """Return the seed of this split for a named purpose."""
        return derive(self.run_seed, self.number, *purpose)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, which this process calls only once for a key."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    def features_of(self, rows: np.ndarray) -> Features:
        """Return the features for training on these rows. A series' limits come from them alone."""
        if self.levels is None:
            return self.features
        return limited_to(self.features, self.x[rows], self.y[rows], self.levels)

    def target_scale(self, rows: np.ndarray, minmax: bool = False) -> TargetScale:
        """Return the targets' scale, fitted on these rows."""
        return fit_target_scale(self.y[rows], self.classes, self.transforms, minmax)

    def folds(self, config: SplitConfig, draw: int = 0) -> list[Fold]:
        """Return the folds. Each draw of cross-validation folds is new; a hold-out is the same."""
        count, labelled, splitter = config.folds or 1, len(self.y), self.splitter
        draw = draw if count > 1 else 0
        rng = stream(self.seed("folds", draw))
        sides = splitter.folds(np.arange(labelled), count, config.validation, rng)
        epoch = round(np.mean([len(train) for train, _ in sides]))
        folds = []
        for number, (train, validation) in enumerate(sides):
            unlabelled = splitter.apart_from(np.arange(labelled, len(self.x)), validation)
            if splitter.chronological:
                unlabelled = unlabelled[splitter.steps[unlabelled] < splitter.steps[validation[0]]]
            name = f"{self.number}.{draw}.{number}"
            folds.append(Fold(name, epoch, train, validation, unlabelled))
        return folds

    def all_rows(self) -> Fold:
        """Return the fold that trains on every row. Its validation rows are training rows too."""
        train, unlabelled = np.split(np.arange(len(self.x)), [len(self.y)])
        watched = sample(train, WATCHED_ROWS)
        return Fold(f"{self.number}.all", len(train), train, watched, unlabelled)

    def needs_refit(self, folds: list[Fold]) -> bool:
        """Return whether the model should learn from every row, and these folds leave some out.

        A forecast should in any case: its folds lack the latest rows, which are most like the next.
        """
        wanted = not self.tested or bool(self.simple_forecasts)
        return wanted and (len(folds) == 1 or self.splitter.chronological)

    def blank_outputs(self) -> np.ndarray:
        """Return a (labelled rows, outputs) array of NaN, to fill with out-of-fold outputs."""
        return np.full((len(self.y), self.outputs), np.nan)

    def run(
        self,
        tasks: Mapping[str, Callable[["TrainingData"], Arrays]],
        costs: Mapping[str, float] | None = None,
    ) -> Routine[dict[str, Done]]:
        """Have the workers call each task with this data, and return the results by name.

        Within a split, a name must always stand for the same work. A task costs 1 by default.
        """
        done = yield {
            f"{self.number}-{name}": Job(task, (self.number,), (costs or {}).get(name, 1.0))
            for name, task in tasks.items()
        }
        return dict(zip(tasks, done.values(), strict=True))
