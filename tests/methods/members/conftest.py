import numpy as np
import pytest

from psodbn_cli.data.features import fit_features
from psodbn_cli.methods.members.table import CANDIDATES, MemberData


@pytest.fixture(scope="session")
def member_data():
    """Makes the data of a table. The folds default to three interleaved ones."""

    def make(x, y, classes=0, transforms=(), folds=None, categorical=None):
        y, rows = np.reshape(y, (len(x), -1)).astype(float), np.arange(len(x))
        features = fit_features(x, categorical or [False] * x.shape[1])
        folds = folds or [(rows[rows % 3 != k], rows[k::3]) for k in range(3)]
        return MemberData(x, y, features, classes, transforms, folds, [rows[:0]] * len(folds))

    return make


@pytest.fixture(scope="session")
def fit():
    """Fits a candidate, by default with little effort."""

    def run(name, data, effort=0.02, seed=0, dbn=None):
        return CANDIDATES[name].fit(data, seed, effort, dbn)

    return run
