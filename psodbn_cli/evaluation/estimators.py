"""The rivals that scikit-learn has only the parts of, with its `fit` and `predict`."""

from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import RidgeCV
from sklearn.svm import SVC

from psodbn_cli.data.features import sample

LIKELIHOOD_ROWS, LIKELIHOOD_STEPS = 300, 25
MOST_LENGTH_SCALES = 32  # with more inputs, all share one


class ExtremeLearningMachine:
    """A ridge regression on one layer of random sigmoid units (Huang et al. 2006)."""

    def __init__(self, seed: int, hidden: int, weight_scale: float) -> None:
        self.seed, self.hidden, self.weight_scale = seed, hidden, weight_scale

    def fit(self, inputs: np.ndarray, targets: np.ndarray) -> Self:
        rng, columns = np.random.default_rng(self.seed), inputs.shape[1]
        self.weights = rng.normal(0, self.weight_scale / columns**0.5, (columns, self.hidden))
        self.biases = rng.normal(0, 1, self.hidden)
        self.ridge = RidgeCV(np.logspace(-6, 3, 10)).fit(self._units(inputs), targets)
        return self

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return self.ridge.predict(self._units(inputs))

    def _units(self, inputs: np.ndarray) -> np.ndarray:
        return expit(inputs @ self.weights + self.biases)


class GaussianProcess:
    """A process whose kernel maximises the marginal likelihood of a sample of the rows.

    A sample takes fine detail for noise, so `noise_factor` scales the noise that it found.
    """

    def __init__(self, kernel: str, noise_factor: float) -> None:
        self.nu, self.noise_factor = {"matern": 1.5, "gaussian": np.inf}[kernel], noise_factor

    def fit(self, inputs: np.ndarray, targets: np.ndarray) -> Self:
        rows, columns = sample(np.arange(len(inputs)), LIKELIHOOD_ROWS), inputs.shape[1]
        lengths = np.full(columns if columns <= MOST_LENGTH_SCALES else 1, columns**0.5)
        kernel = ConstantKernel(1, (1e-2, 1e3)) * Matern(lengths, (1e-2, 1e4), self.nu)
        kernel += WhiteKernel(0.1, (1e-5, 10))
        trial = GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True)
        trial.fit(inputs[rows], targets[rows])

        def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
            likelihood, gradient = trial.log_marginal_likelihood(theta, eval_gradient=True)
            return -likelihood, -gradient

        # Its own optimiser has no limit on steps, and warns of every input that does not matter.
        steps = {"maxfun": LIKELIHOOD_STEPS}
        theta = minimize(loss, kernel.theta, jac=True, bounds=kernel.bounds, options=steps).x
        theta[-1] += np.log(self.noise_factor)
        self.process = trial.set_params(kernel=kernel.clone_with_theta(theta)).fit(inputs, targets)
        return self

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return self.process.predict(inputs)


class IndicatorClassifier:
    """Classifies by a regression on an indicator of each class."""

    def __init__(self, regressor: Any) -> None:
        self.regressor = regressor

    def fit(self, inputs: np.ndarray, labels: np.ndarray) -> Self:
        self.classes_ = np.unique(labels)
        self.regressor.fit(inputs, (labels[:, None] == self.classes_).astype(float))
        return self

    def predict_proba(self, inputs: np.ndarray) -> np.ndarray:
        return softmax(self.regressor.predict(inputs), axis=1)


class SoftmaxSVC(SVC):
    """An SVM whose probabilities follow its decisions, and cost no further cross-validation."""

    def predict_proba(self, inputs: np.ndarray) -> np.ndarray:
        margins = self.decision_function(inputs)
        return softmax(margins if margins.ndim > 1 else np.outer(margins, [-0.5, 0.5]), axis=1)
