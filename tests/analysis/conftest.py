"""Models whose predictions are known laws, so that the right answers are known too."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.model.domain import fit_domain
from psodbn_cli.model.table import Model


@dataclass
class Law:
    """A member that is a function of the columns."""

    function: object

    def __call__(self, x, threads=1):
        return np.reshape(self.function(*x.T), (-1, len(x))).T.astype(float)


def _column(name, cells):
    if cells.dtype.kind == "M":
        return Column(name, "date")
    if cells.dtype.kind in "fi":
        return Column(name, "numeric")
    return Column(name, "category", tuple(sorted(cells.dropna().unique())))


@pytest.fixture(scope="session")
def law_model():
    """Make the model that predicts by `function`, as if trained on the frame."""

    def make(frame, function, targets=("y",), classes=()):
        frame = pd.DataFrame(frame)
        schema = Schema(tuple(_column(*item) for item in frame.items()), targets, classes)
        return Model(schema, Law(function), domain=fit_domain(schema.matrix(frame), schema))

    return make
