"""The search as scikit-learn estimators."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from psodbn_cli.api import arrays
from psodbn_cli.api.errors import UnusedDataWarning, argument_errors
from psodbn_cli.api.options import (
    Budget,
    ConfigLike,
    Seed,
    library_config,
    library_launch,
    library_settings,
)
from psodbn_cli.api.search import search_in_memory
from psodbn_cli.config.dataset import DatasetConfig, Task
from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.settings import merged
from psodbn_cli.data.columns import COUNTER, VARIED
from psodbn_cli.data.dataset import Dataset
from psodbn_cli.data.limits import MIN_ROWS
from psodbn_cli.data.names import listed, select
from psodbn_cli.data.notes import NO_DATE
from psodbn_cli.errors import InputError, warn
from psodbn_cli.evaluation.plan import make_plan
from psodbn_cli.model.conformal import DEFAULT_LEVEL, checked_level
from psodbn_cli.model.table import Model

# The caller has set the test rows aside, and has marked missing values with NaN.
DEFAULTS = {"split": {"test": 0}, "dataset": {"missing": []}}

_MANUAL = """

    Parameters
    ----------
    config : path or dict, optional
        A YAML file, or a dict of the same keys. X and y take the place of its data file.
    n_jobs : int, optional
        The number of worker processes, by default one per core. It changes no result.
    budget : float or str, optional
        The time for one fit: seconds, or a time such as "10m".
    random_state : int, RandomState or Generator, optional
        By default the config's `seed`, which is 0 unless it is set.
    verbose : bool
        Whether to print the decisions on the data, and the progress, on stderr.

    Attributes
    ----------
    result_ : SearchResult
        The validation scores beside the baselines', the winner, and the role of each column.
    model_ : Model
        What `save` writes and `load_model` returns.
    n_features_in_, feature_names_in_ :
        The number of columns of X, and their names if it had any.
    """


class _Estimator(BaseEstimator):
    _task: ClassVar[Task]

    def __init__(
        self,
        config: ConfigLike = None,
        *,
        n_jobs: int | None = None,
        budget: Budget = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.config = config
        self.n_jobs = n_jobs
        self.budget = budget
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Search for a model of y. X may hold numbers, text, categories, dates and blanks.

        A row whose y is blank is unlabelled: it serves pretraining and self-training.
        """
        self.__dict__.pop("model_", None)  # a fit that fails must not leave parts of two models
        with argument_errors(), library_launch(self.n_jobs, self.verbose) as launch:
            with argument_errors(ValueError, TypeError):
                config, table = self._training_table(X, y)
            plan = make_plan(config, table)
            if sentences := _unused_data(plan.dataset, config.dataset):
                warn(" ".join(sentences), UnusedDataWarning)
            result = search_in_memory(plan, launch)
        self.result_ = replace(result, model=self._for_files(result.model))
        self.model_ = self.result_.model
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a folder, for `load_model` and the commands."""
        check_is_fitted(self)
        with argument_errors():
            self.model_.save(Path(path).expanduser())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _training_table(self, X: Any, y: Any) -> tuple[RunConfig, pd.DataFrame]:
        """Return the config, and X and y side by side as the table that it describes."""
        table = arrays.as_table(X)
        validate_data(self, table, y, skip_check_array=True)
        config = self._config(table)
        if len(table) < MIN_ROWS:
            raise InputError(f"X has {len(table)} sample(s); at least {MIN_ROWS} are needed.")
        table.columns = self._input_names = arrays.input_names(table)
        targets = self._targets(y, config.dataset)
        check_consistent_length(table, targets)
        settings = {
            "task": self._task,
            "target": tuple(targets.columns),
            "categorical": (*config.dataset.categorical, *arrays.numeric_categories(table)),
            "footer_rows": 0,
        }
        config = config.model_copy(update={"dataset": config.dataset.model_copy(update=settings)})
        return config, pd.concat([table, targets], axis=1)

    def _config(self, table: pd.DataFrame) -> RunConfig:
        settings = library_settings(self.config, self.budget, self.random_state)
        # A section whose lines are all commented out reads as None.
        settings = {key: value for key, value in settings.items() if value is not None}
        if settings.get("mode") == "rfid":
            raise InputError("The estimators do not locate tags. Use psodbn_cli.search.")
        config = library_config(merged(DEFAULTS, settings), self.config, table)
        if config.dataset.horizon:
            raise InputError("The estimators do not forecast a series. Use psodbn_cli.search.")
        if config.dataset.task not in (None, self._task):
            raise InputError(
                f"{type(self).__name__} is for {self._task}, but the config's mode or "
                f"dataset.task is for {config.dataset.task}."
            )
        return config

    def _targets(self, y: Any, config: DatasetConfig) -> pd.DataFrame:
        """Return y as the table's last columns, and keep what `predict` needs to answer in kind."""
        raise NotImplementedError

    def _for_files(self, model: Model) -> Model:
        """Return the model as it is saved. If X had no names, a file to predict needs none."""
        if hasattr(self, "feature_names_in_"):
            return model
        positions = (*self._input_names, *model.schema.targets)
        conventions = replace(model.schema.conventions, positions=positions)
        return replace(model, schema=replace(model.schema, conventions=conventions))

    def _predicted(self, X: Any, level: float | None = None) -> pd.DataFrame:
        check_is_fitted(self)
        with argument_errors(ValueError, TypeError):
            table = arrays.as_table(X)
            validate_data(self, table, reset=False, skip_check_array=True)
        with argument_errors():
            return self.model_.predict(table.set_axis(self._input_names, axis=1), interval=level)


class PSODBNRegressor(RegressorMixin, _Estimator):
    __doc__ = f"Deep belief networks, tuned by particle swarm, for one or more numbers.{_MANUAL}"
    _task = "regression"

    def predict(self, X: Any) -> np.ndarray:
        """Return the predictions as (rows,), or as (rows, targets) if y had two dimensions."""
        predicted = self._predicted(X).to_numpy(np.float64, copy=True)
        return predicted[:, 0] if self._flat else predicted

    def predict_interval(self, X: Any, level: float = DEFAULT_LEVEL) -> np.ndarray:
        """Return the lower and upper bounds between which this share of new rows lie.

        The shape is (rows, 2), or (rows, targets, 2) if y had two dimensions.
        """
        with argument_errors():
            level = checked_level(level)
        columns, targets = self._predicted(X, level), len(self.model_.schema.targets)
        bounds = columns.iloc[:, targets:].to_numpy(np.float64, copy=True).reshape(-1, targets, 2)
        return bounds[:, 0] if self._flat else bounds

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², averaged over the targets. Each is scored on the rows that have it."""
        predicted = self.predict(X)
        with argument_errors(ValueError):
            actual = arrays.as_numbers(y)
            check_consistent_length(predicted, actual, sample_weight)
            weights = np.ones(len(actual)) if sample_weight is None else np.asarray(sample_weight)
            columns = (values.reshape(len(actual), -1).T for values in (actual, predicted))
            scores = [
                r2_score(values[known], guesses[known], sample_weight=weights[known])
                for values, guesses in zip(*columns, strict=True)
                if (known := ~np.isnan(values)).any()
            ]
        return float(np.mean(scores))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _targets(self, y: Any, config: DatasetConfig) -> pd.DataFrame:
        values = arrays.as_numbers(y)
        self._flat, values = values.ndim == 1, values.reshape(len(values), -1)
        names = arrays.target_names(y, values.shape[1], config.target, self._input_names)
        return pd.DataFrame(values, columns=names)


class PSODBNClassifier(ClassifierMixin, _Estimator):
    __doc__ = f"Deep belief networks, tuned by particle swarm, for the labels `classes_`.{_MANUAL}"
    _task = "classification"

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's likeliest label, or the one that `dataset.threshold` gives."""
        probabilities = self._predicted(X).iloc[:, 1:].to_numpy(np.float64)
        codes = self.model_.schema.predicted_classes(probabilities)
        return np.asarray(self.classes_[np.argsort(self._class_positions)[codes]])

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities as (rows, classes), in the order of `classes_`."""
        probabilities = self._predicted(X).iloc[:, 1:].to_numpy(np.float64)
        return np.ascontiguousarray(probabilities[:, self._class_positions])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the rows that have a label."""
        predicted = self.predict(X)
        with argument_errors(ValueError):
            actual = arrays.as_labels(y)
            check_consistent_length(predicted, actual, sample_weight)
        known = ~pd.isna(actual)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average(predicted[known] == actual[known], weights=weights))

    def _targets(self, y: Any, config: DatasetConfig) -> pd.DataFrame:
        codes, self.classes_ = arrays.as_classes(y)
        names = arrays.class_names(self.classes_, config.missing or ())
        self._class_positions = pd.Index(sorted(names)).get_indexer(names)  # among the model's
        # A row that spelled the name of every column would pass for a repeat of the header.
        (target,) = arrays.target_names(y, 1, config.target, [*self._input_names, *names])
        return pd.DataFrame({target: pd.Categorical.from_codes(codes, names)})

    def _for_files(self, model: Model) -> Model:
        """Also give labels that are text their own spelling back."""
        model, labels = super()._for_files(model), self.classes_[np.argsort(self._class_positions)]
        if not all(isinstance(label, str) for label in labels):
            return model
        return replace(model, schema=replace(model.schema, classes=tuple(map(str, labels))))


def _unused_data(dataset: Dataset, given: DatasetConfig) -> list[str]:
    """Return a sentence for each automatic decision that keeps values of X from the model."""
    advice = {
        COUNTER: "numbers the rows. To learn from it, name it in dataset.features, beside '*'",
        VARIED: "differs in most rows. To learn from it, list it in dataset.categorical or .text",
    }
    if given.time is None:
        advice["time"] = "is the time of the rows. To learn from it, set dataset.time: false"
    if given.group is None:
        advice["group"] = "is an ID that repeats. To learn from it, set dataset.group: false"
    ignored = select(given.ignore, [role.name for role in dataset.roles], "dataset.ignore")
    sentences, roles = [], [role for role in dataset.roles if role.name not in ignored]
    for reason, text in advice.items():
        if names := [role.name for role in roles if reason in (role.role, role.detail)]:
            sentences.append(f"{listed(names)} is no input, as it {text}.")
    if undated := dataset.dropped.get(NO_DATE):
        sentences.append(f"{undated:,} row(s) have no time, and are left out.")
    return sentences
