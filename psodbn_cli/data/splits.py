"""Setting a dataset's test rows aside. Only a classification split looks at the targets."""

from dataclasses import dataclass

import numpy as np

from psodbn_cli.config.dataset import SplitConfig
from psodbn_cli.config.ecbo import CountedSplitConfig
from psodbn_cli.data.counts import rows_by_count
from psodbn_cli.data.dataset import Dataset
from psodbn_cli.data.limits import MIN_ROWS
from psodbn_cli.data.splitter import Sides, Splitter
from psodbn_cli.errors import InputError


@dataclass(frozen=True, eq=False)
class Split:
    """Ascending indices into a Dataset."""

    train: np.ndarray  # labelled rows for training and validation
    test: np.ndarray
    unlabelled: np.ndarray  # rows without a target that pretraining may use
    description: str


def splitter_of(dataset: Dataset, config: SplitConfig) -> Splitter:
    """Return the splitter that keeps this dataset's groups, classes and time order."""
    if dataset.series:
        return _forecast_splitter(dataset, config)
    steps, periods = np.arange(len(dataset.y)), None
    if config.method == "chronological" or (config.method == "auto" and dataset.times is not None):
        periods = steps if dataset.times is None else dataset.times
        periods = dataset.groups if dataset.config.group else periods
    classes = dataset.y[:, 0] if dataset.schema.classes else None
    return Splitter(dataset.groups, steps, classes, periods)


def _forecast_splitter(dataset: Dataset, config: SplitConfig) -> Splitter:
    """Return the splitter of a series' rows by their time, or of its samples by their origin."""
    series, samples = dataset.series, dataset.samples
    assert series
    if config.method == "random":
        raise InputError(
            "split.method: random would train a forecast on its own future. Leave the key out."
        )
    if samples:
        origins, due = series.ticks[[samples.origins, samples.origins + samples.steps]]
    else:
        origins, due = series.ticks[[series.longest_origins, series.rows]]
    periods = origins if samples else due
    return Splitter(dataset.groups, periods, None, periods, origins, due)


def has_fixed_test(dataset: Dataset, config: SplitConfig) -> bool:
    """Return whether every seed gives the same training and test rows."""
    if _counts(config):
        return False
    none = not (config.test or config.test_rows)
    return none or dataset.given_test is not None or splitter_of(dataset, config).chronological


def split_dataset(
    dataset: Dataset, config: SplitConfig, rng: np.random.Generator, window: int = 0
) -> Split:
    """Return the split of one walk-forward window, counting back from the latest."""
    splitter = splitter_of(dataset, config)
    _check_order(config, splitter.chronological)
    if counts := _counts(config):
        train, test = rows_by_count(dataset, *counts, rng)
        return Split(train, test, train[:0], "random, with fixed counts per class")
    labelled, given = dataset.labelled, dataset.given_test
    train = np.flatnonzero(labelled if given is None else labelled & ~given)
    if len(train) < MIN_ROWS:
        problem = f"Only {len(train)} row(s) have a target; at least {MIN_ROWS} are needed."
        raise InputError(f"{problem} {dataset.orientation_hint}".strip())
    if given is not None:
        test, description = np.flatnonzero(labelled & given), "the given test rows"
    elif share := _test_share(len(train), config):
        train, test = splitter.hold_out(train, share, rng)
        description = _describe(dataset, splitter.chronological, test)
    else:
        test, description = train[:0], "split.test is 0"
    if config.windows > 1:
        description += f", walking forward in {config.windows} windows"
        train, test = _walk_forward(splitter, train, test, config.windows, window)
    train = splitter.known_by(train, test)[-(config.train_rows or len(train)) :]
    _require_something_to_learn(dataset, train, description)

    unlabelled = np.flatnonzero(~labelled if given is None else ~labelled & ~given)
    unlabelled = splitter.apart_from(unlabelled, test)
    if splitter.chronological:
        order = splitter.steps if dataset.times is None else dataset.times
        if len(test) and (given is None or dataset.times is not None):
            unlabelled = unlabelled[order[unlabelled] < order[test[0]]]
        if config.train_rows:
            unlabelled = unlabelled[unlabelled > train[0]]
    return Split(train, test, unlabelled, description)


def _counts(config: SplitConfig) -> tuple[dict[str, int] | None, dict[str, int] | None] | None:
    """Return the training and test rows wanted of each class, if the config counts any."""
    if isinstance(config, CountedSplitConfig) and (config.train_per_class or config.test_per_class):
        return config.train_per_class, config.test_per_class
    return None


def _check_order(config: SplitConfig, chronological: bool) -> None:
    """Refuse the settings that mean nothing, or leak, in a split of this kind."""
    if chronological:
        if _counts(config):
            raise InputError(
                "Counts per class draw rows at random, but this split is chronological. "
                "Leave the counts out, or set split.method: random."
            )
    elif config.windows > 1 or config.train_rows:
        key = "train_rows" if config.train_rows else "windows"
        raise InputError(
            f"split.{key} needs rows in time order. Set dataset.time, or split.method: "
            "chronological to take the file's order."
        )


def _test_share(rows: int, config: SplitConfig) -> float:
    if config.test_rows is None:
        return config.test
    if (wanted := config.test_rows * config.windows) >= rows:
        raise InputError(
            f"Testing on {wanted:,} of {rows:,} rows leaves none to train on. "
            "Lower split.test_rows or split.windows."
        )
    return wanted / rows


def _walk_forward(
    splitter: Splitter, train: np.ndarray, test: np.ndarray, windows: int, window: int
) -> Sides:
    """Return the rows of one window, 0 being the latest. Earlier windows join the training rows."""
    units = splitter.units(test)[0] if len(test) else test
    if (count := int(units.max(initial=-1)) + 1) < windows:
        raise InputError(
            f"split.windows: {count} test time(s) cannot fill {windows} windows. "
            "Lower it, or raise split.test."
        )
    back = (count - 1 - units) * windows // count
    return np.union1d(train, test[back > window]), test[back == window]


def _require_something_to_learn(dataset: Dataset, train: np.ndarray, description: str) -> None:
    if len(train) < MIN_ROWS // 2:
        raise InputError(f"Only {len(train)} row(s) are left to train on. Lower split.test.")
    y = dataset.y
    spans = np.fmax.reduce(y[train]) - np.fmin.reduce(y[train])
    # A constant among several targets of a table is predicted as that constant.
    excused = (spans == 0) & (spans > 0).any() & (dataset.series is None)
    for name, learnable in zip(dataset.schema.targets, (spans > 0) | excused, strict=True):
        if not learnable:
            raise InputError(
                f"The target {name!r} has one value in all training rows ({description}), "
                "so there is nothing to learn. Check dataset.target and split.method."
            )


def _describe(dataset: Dataset, chronological: bool, test: np.ndarray) -> str:
    group = dataset.config.group
    if not chronological:
        stratified = ", stratified by class" if dataset.schema.classes else ""
        return f"random{stratified}" + (f", grouped by {group}" if group else "")
    if group:
        return f"chronological, testing on the latest groups of {group}"
    if dataset.times is None:
        return "chronological, testing on the file's last rows"
    start = dataset.times[test[0]]
    shown = np.datetime_as_string(start, "auto") if start.dtype.kind == "M" else f"{start:.15g}"
    return f"chronological, testing from {shown}"
