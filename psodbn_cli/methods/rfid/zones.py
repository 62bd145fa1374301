"""A DBN that tells a tag's floor or zone from its signals."""

from dataclasses import dataclass, replace

import numpy as np

from psodbn_cli.compute.tasks import Arrays, Routine
from psodbn_cli.data.features import sample
from psodbn_cli.errors import DivergedError, InputError
from psodbn_cli.methods.dbn.cross_validation import CrossValidation
from psodbn_cli.methods.dbn.hyperparameters import TrainingOptions
from psodbn_cli.methods.dbn.stacks import NetSpec
from psodbn_cli.methods.dbn.training import StackTask
from psodbn_cli.methods.predictor import Predictor
from psodbn_cli.methods.rfid.blending import NEIGHBOURS, REFERENCES
from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.model.nets import split_arrays

LABEL_SMOOTHING = 0.02


def zone_data(data: TrainingData) -> TrainingData:
    """Return the data with the zones as its target. Rows without one must stay out of folds."""
    assert data.zones is not None
    schema = replace(data.schema, targets=("zone",), classes=data.zone_levels)
    y = data.zones[:, None]
    return data.cached("zones", lambda: replace(data, schema=schema, y=y))


@dataclass(frozen=True)
class ZoneTask:
    spec: NetSpec
    device: str

    def __call__(self, data: TrainingData) -> Arrays:
        options = TrainingOptions("log_loss", keep=True, device=self.device)
        return StackTask((self.spec,), options)(zone_data(data))


def train_zone_nets(
    data: TrainingData, like: list[NetSpec], device: str, progress: float
) -> Routine[CrossValidation]:
    """Train a classifier in the manner of each of these nets."""
    zoned, specs = zone_data(data), []
    for spec in like:
        train, validation = (
            rows[~np.isnan(zoned.y[rows, 0])] for rows in (spec.fold.train, spec.fold.validation)
        )
        if len(train) and len(validation):
            fold = replace(spec.fold, train=train, validation=validation)
            params = replace(spec.params, loss="log_loss", label_smoothing=LABEL_SMOOTHING)
            specs.append(replace(spec, fold=fold, params=params))
    if not specs:
        raise InputError("dataset.zone has a value at too few reference points. Fill it in.")
    tasks = {f"zones-{spec.fold.name}": ZoneTask(spec, device) for spec in specs}
    done = yield from data.run(tasks, dict.fromkeys(tasks, progress / len(tasks)))
    results = [split_arrays(arrays)[0] | {"seconds": np.array(s)} for arrays, s in done.values()]
    nets = CrossValidation(zoned, [specs], [results], "log_loss")
    if nets.failed:
        raise DivergedError("The nets for dataset.zone diverged. Lower dbn.learning_rate.")
    return nets


def wknn_zones(data: TrainingData, validated: np.ndarray, distance: str, k: int) -> Predictor:
    """Return the baseline: a vote of the nearest reference fingerprints, by inverse distance."""
    zoned = zone_data(data)
    rows = sample(np.flatnonzero(~np.isnan(zoned.y[:, 0])), REFERENCES)
    votes = zoned.y[rows] == np.arange(zoned.classes)
    neighbours, out_of_fold = NEIGHBOURS[distance](data.x[rows], votes), zoned.blank_outputs()
    if not data.tested:
        barred = data.splitter.groups[validated], data.splitter.groups[rows]
        out_of_fold[validated] = neighbours.match(data.x[validated], k, barred).wknn(k)
    return Predictor(lambda x: neighbours.match(x, k).wknn(k), out_of_fold)
