"""The baselines that come from scikit-learn, and the settings that tuning may try."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from psodbn_cli.compute.tasks import Arrays
from psodbn_cli.data.features import sample
from psodbn_cli.methods.preprocessing import fit_preprocessing
from psodbn_cli.methods.training_data import Fold, TrainingData

MOST_CELLS = 40_000_000  # a larger table is sampled, as these learners copy it several times
PREDICTED_CELLS = 2_000_000  # at a time
ROUNDS, TREES = 100, 100  # scikit-learn's defaults for boosting and for a forest
RATE, HIGHEST_RATE = 0.1, 0.5  # of boosting: the default, and the most if a budget cuts its rounds
FOREST_WORK = 15_000_000  # trees × rows × √columns, beyond which a large table gets fewer trees
FEWEST_TREES, TREE_ROWS = 30, 50_000


@dataclass(frozen=True)
class Learner:
    make: Callable[["LearnerTask", np.ndarray, np.ndarray], Any]  # given the inputs and a target
    seconds_per_cell: float
    most_rows: int = MOST_CELLS
    # The values to try for each setting, the usual one first.
    regression: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    classification: Mapping[str, tuple[Any, ...]] | None = None  # None: as in regression
    trial_rows: int = 10_000  # the most that a fit learns from while the settings are tried
    block: int = PREDICTED_CELLS  # the most rows that it predicts at a time

    def space(self, classifies: bool) -> Mapping[str, tuple[Any, ...]]:
        return (self.classification if classifies else None) or self.regression

    def rows(self, data: TrainingData) -> int:
        """Return the most rows of this table that it learns from."""
        return min(len(data.y), self.most_rows, MOST_CELLS // len(data.features))


@dataclass(frozen=True, eq=False)
class LearnerTask:
    """Fits a learner on a fold's training rows, and returns its `outputs`.

    They are those of the `shown` rows of the training data, then of the `unseen` inputs.
    """

    learner: Learner
    fold: Fold
    shown: np.ndarray
    unseen: np.ndarray
    seed: int
    share: float = 1.0  # of the boosting rounds
    settings: Mapping[str, Any] = field(default_factory=dict)  # in place of the defaults

    def __call__(self, data: TrainingData) -> Arrays:
        rows = sample(self.fold.train, self.learner.rows(data))
        preprocessing = fit_preprocessing(data, self.fold, "standard")
        encode, scale = preprocessing.encoder, preprocessing.targets
        inputs = encode(data.x[rows]).astype(float)
        targets = (
            data.y[rows].astype(int) if data.classes else scale.encode(data.y[rows]).astype(float)
        )
        fitted = []
        for target in targets.T:
            known = slice(None) if np.isfinite(target).all() else np.isfinite(target)
            table = inputs[known], target[known]
            if not len(table[1]):  # a fold may have no value of a target
                table = inputs, np.zeros(len(inputs))
            one_class = data.classes and not np.ptp(target)
            fitted.append((_prior if one_class else self.learner.make)(self, *table).fit(*table))

        def outputs(inputs: np.ndarray) -> np.ndarray:
            return np.stack([model.predict(inputs) for model in fitted], 1)

        shift = np.zeros(scale.outputs)
        if scale.transforms:
            some = sample(np.arange(len(rows)))
            shift = scale.mean_shift(scale.decode(outputs(inputs[some])), data.y[rows[some]])

        def predict(x: np.ndarray) -> np.ndarray:
            inputs = encode(x).astype(float)
            if not data.classes:
                return scale.decode(outputs(inputs) + shift)
            probabilities = np.zeros((len(x), data.classes))
            probabilities[:, fitted[0].classes_] = fitted[0].predict_proba(inputs)
            return probabilities

        step = int(np.clip(PREDICTED_CELLS // len(data.features), 1, self.learner.block))
        tables = data.x[self.shown], self.unseen
        pieces = [predict(x[at : at + step]) for x in tables for at in range(0, len(x), step)]
        return {"outputs": np.concatenate(pieces)}


def _prior(task: LearnerTask, inputs: np.ndarray, target: np.ndarray) -> Any:
    from sklearn.dummy import DummyClassifier

    return DummyClassifier()


def _linear(task: LearnerTask, inputs: np.ndarray, target: np.ndarray) -> Any:
    from sklearn.linear_model import LogisticRegression, RidgeCV

    if target.dtype.kind == "i":
        return LogisticRegression(max_iter=1000, **task.settings)
    tall = len(inputs) > inputs.shape[1]  # then one SVD is up to three times as fast as `auto`
    return RidgeCV(np.logspace(-4, 4, 17), gcv_mode="svd" if tall else "eigen")


def _boosting(task: LearnerTask, inputs: np.ndarray, target: np.ndarray) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    rounds = max(5, int(task.settings.get("max_iter", ROUNDS) * task.share))
    settings = {**task.settings, "max_iter": rounds, "random_state": task.seed}
    settings["learning_rate"] = RATE / max(task.share, RATE / HIGHEST_RATE)
    if target.dtype.kind != "i":
        return HistGradientBoostingRegressor(**settings)
    lone = 1 in np.bincount(target)  # its own hold-out needs two rows of every class
    return HistGradientBoostingClassifier(**settings, early_stopping=False if lone else "auto")


def _forest(task: LearnerTask, inputs: np.ndarray, target: np.ndarray) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    rows, columns = inputs.shape
    trees = int(np.clip(FOREST_WORK / rows / columns**0.5, FEWEST_TREES, TREES))
    kind = RandomForestClassifier if target.dtype.kind == "i" else RandomForestRegressor
    most = TREE_ROWS if rows > TREE_ROWS else None
    return kind(trees, max_samples=most, random_state=task.seed, **task.settings)


def _support_vectors(task: LearnerTask, inputs: np.ndarray, target: np.ndarray) -> Any:
    from sklearn.svm import SVR

    from psodbn_cli.evaluation.estimators import SoftmaxSVC

    settings = dict(task.settings)
    settings["gamma"] = settings.pop("gamma_times_inputs") / inputs.shape[1]
    return (SoftmaxSVC if target.dtype.kind == "i" else SVR)(**settings)


def _neighbours(task: LearnerTask, inputs: np.ndarray, target: np.ndarray) -> Any:
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    kind = KNeighborsClassifier if target.dtype.kind == "i" else KNeighborsRegressor
    return kind(**{**task.settings, "n_neighbors": min(task.settings["n_neighbors"], len(target))})


def _gaussian_process(task: LearnerTask, inputs: np.ndarray, target: np.ndarray) -> Any:
    from psodbn_cli.evaluation.estimators import GaussianProcess, IndicatorClassifier

    regressor = GaussianProcess(**task.settings)
    return IndicatorClassifier(regressor) if target.dtype.kind == "i" else regressor


def _extreme_learning(task: LearnerTask, inputs: np.ndarray, target: np.ndarray) -> Any:
    from psodbn_cli.evaluation.estimators import ExtremeLearningMachine, IndicatorClassifier

    regressor = ExtremeLearningMachine(task.seed, **task.settings)
    return IndicatorClassifier(regressor) if target.dtype.kind == "i" else regressor


# More rows would not change a linear fit, and would make it the slowest task.
LINEAR = Learner(_linear, 2e-7, 100_000, classification={"C": (1, 0.01, 0.1, 10, 100)})
_BOOSTING = {"max_iter": (ROUNDS, 30, 300), "max_leaf_nodes": (31, 8), "min_samples_leaf": (20, 5)}
BOOSTING = Learner(_boosting, 8e-7, regression=_BOOSTING)
_FOREST = {"max_features": ("sqrt", 0.6, 1.0), "min_samples_leaf": (1, 5)}
FOREST = Learner(_forest, 2e-6, regression=_FOREST, trial_rows=5000)
_SVM = {"C": (10, 1, 100), "gamma_times_inputs": (1, 0.03, 0.1, 0.3, 3)}
SVM = Learner(_support_vectors, 3e-5, 10_000, _SVM | {"epsilon": (0.1, 0.02)}, _SVM, 2000)
_NEIGHBOURS = {
    "n_neighbors": (5, 1, 3, 10, 20, 50),
    "weights": ("distance", "uniform"),
    "p": (2, 1),
}
NEIGHBOURS = Learner(_neighbours, 1e-5, 100_000, _NEIGHBOURS, trial_rows=20_000)
_GP = {"kernel": ("matern", "gaussian"), "noise_factor": (1, 0.3)}
GP = Learner(_gaussian_process, 5e-5, 4000, _GP, trial_rows=4000, block=2000)
_ELM = {"hidden": (200, 50, 600), "weight_scale": (2, 0.5, 1, 4)}
ELM = Learner(_extreme_learning, 1e-5, 50_000, _ELM, trial_rows=5000, block=20_000)
