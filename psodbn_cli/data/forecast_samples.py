"""A split of a series' rows as a Dataset of samples, which is what a method learns from."""

from dataclasses import replace

import numpy as np

from psodbn_cli.data.dataset import Dataset
from psodbn_cli.data.dates import as_datetimes
from psodbn_cli.data.forecasting.samples import Samples, has_target
from psodbn_cli.data.limits import check_size
from psodbn_cli.data.notes import Omission
from psodbn_cli.data.splits import Split
from psodbn_cli.errors import InputError


def as_samples(dataset: Dataset, split: Split) -> tuple[Dataset, Split]:
    """Return the samples in the order of their origins, and their split.

    A training row is forecast from each origin within the horizon before it. A test row gives the
    origin a whole horizon before it, with every step, so that all steps are scored equally often.
    Beyond `dataset.samples` on a side, some are drawn at random.
    """
    series, most, rng = dataset.series, dataset.config.samples, np.random.default_rng(0)
    assert series and most
    history, ahead = series.history, series.design.steps

    def drawn(count: int, most: int) -> np.ndarray:
        """Draw one from each of so many equal stretches: neighbours tell much the same."""
        edges = np.linspace(0, count, min(count, most) + 1).round().astype(int)
        return rng.integers(edges[:-1], edges[1:])

    row, step = np.divmod(drawn(len(split.train) * len(ahead), most), len(ahead))
    train = series.rows[split.train[row]], ahead[step]
    ends = series.rows[split.test]
    ends = ends[ends - ahead[-1] >= series.first_origins[ends]]
    if len(split.test) and not len(ends):
        raise InputError("No test row has a whole horizon before it. Lower dataset.horizon.")
    ends = ends[drawn(len(ends), max(1, most // len(ahead)))]
    test = (ends[:, None] - ahead[-1] + ahead).ravel(), np.tile(ahead, len(ends))

    labelled, sides = has_target(series.schema, history), []
    for rows, steps in (train, test):
        usable = labelled[rows] & (rows - steps >= series.first_origins[rows])
        origins, steps = (rows - steps)[usable], steps[usable]
        sides.append(
            np.array([origins, steps])[:, np.lexsort((steps, origins, series.ticks[origins]))]
        )
    origins, steps = np.hstack(sides)
    windows = series.design.windows
    check_size(len(origins), len(windows.columns) * len(windows.lags + windows.moving_averages))
    samples = Samples(series.design, series.schema, history, origins, steps)
    rows = origins + steps
    times = history.times[rows]
    times = as_datetimes(times) if series.time and series.time.kind == "date" else times
    notes = dataset.notes
    if (possible := len(split.train) * len(ahead)) > most:
        note = Omission(
            f"Of about {possible:,} forecasts to learn from, {most:,} are drawn at random, and at "
            "most as many to test on. dataset.samples raises that."
        )
        notes += (note,)
    table = replace(
        dataset,
        notes=notes,
        schema=replace(series.schema, inputs=tuple(item.column for item in samples.inputs)),
        x=samples.matrix(),
        y=samples.outputs(samples.actual),
        source_rows=series.source_rows[rows],
        given_test=None,
        times=times if series.time else None,
        # Forecasts from within one horizon of each other share their errors.
        groups=history.starts[origins] + (origins - history.starts[origins]) // ahead[-1],
        samples=samples,
    )
    train_rows, test_rows = np.split(np.arange(len(origins)), [sides[0].shape[1]])
    return table, replace(split, train=train_rows, test=test_rows, unlabelled=train_rows[:0])
