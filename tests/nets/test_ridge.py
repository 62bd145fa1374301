import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

from psodbn_cli.nets.ridge import PENALTIES, ridge


@pytest.mark.parametrize("rows, columns", [(40, 3), (12, 30), (2, 1)])
def test_the_weights_and_errors_are_those_of_scikit_learn(rows, columns):
    rng = np.random.default_rng(0)
    x = rng.normal(3, size=(rows, columns))
    y = x[:, :1] + rng.normal(size=(rows, 2)) * [0.01, 2]
    model = RidgeCV(PENALTIES * rows, gcv_mode="svd", alpha_per_target=True).fit(x, y)
    weights, errors = ridge(x, y)
    np.testing.assert_allclose(errors, -model.best_score_, rtol=1e-5)
    if rows > 2:  # else every penalty has the same error
        np.testing.assert_allclose(weights, model.coef_, atol=1e-8)
