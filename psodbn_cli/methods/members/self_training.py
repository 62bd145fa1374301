"""A Gaussian process that learns from the labelled rows and from pseudo-labels of the others."""

import numpy as np

from psodbn_cli.data.features import sample
from psodbn_cli.methods.members.fitting import Fitting
from psodbn_cli.methods.members.kernel import condition
from psodbn_cli.methods.members.sizes import kernel_size
from psodbn_cli.methods.members.table import MemberData
from psodbn_cli.methods.spreading import ENCODING, spread_labels, spreading_rows
from psodbn_cli.model.kernel import GaussianProcess, Kernel, KernelHead
from psodbn_cli.nets.net import Arrays

VARIANCES = np.array([0.3, 0, 1, 0.02])  # as in `Kernel`: pseudo-labels are smooth, and not exact
DISTANCE = 3.0  # the root mean square between two rows, in length scales


def fit_self_trained(data: MemberData, seed: int, effort: float) -> Arrays:
    """Fit a `kernel` member. Each fold spreads the labels of its own training rows alone."""
    fitting = Fitting(data, ENCODING, unlabelled=True)
    most = spreading_rows(len(data.features), effort)
    cells = kernel_size(data.shape, effort / 8).cells

    def process(train: np.ndarray, unlabelled: np.ndarray) -> GaussianProcess:
        units, labels = fitting.examples(train, most)
        units = np.vstack([units, fitting.inputs(data.x[sample(unlabelled, most)])])
        probabilities, mapping = spread_labels(units, labels)
        mapping *= DISTANCE / (np.sqrt(2 * (units @ mapping).var(0).sum()) or 1)
        columns = np.arange(units.shape[1])
        kernel = Kernel(columns, np.zeros(len(columns)), mapping, VARIANCES)
        return condition(kernel, units, probabilities, cells, seed)

    for (train, validation), unlabelled in zip(data.folds, data.unlabelled, strict=True):
        fitting.validate([process(train, unlabelled)], validation)
    everything = fitting.rows, np.arange(len(data.y), len(data.x))
    return fitting.result(KernelHead, lambda: [process(*everything)])
