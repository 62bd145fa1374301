import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from psodbn_cli.experiments.dbn.forest import Forest


def test_it_differs_from_scikit_learns_forest_no_more_than_another_seed_does():
    rng = np.random.default_rng(0)
    x, unseen = rng.normal(size=(2, 200, 6))
    y = 2 * np.digitize(x[:, 0] * x[:, 1] + x[:, 2], [-0.5, 0.5])
    one, other = (
        RandomForestClassifier(random_state=seed).fit(x, y).predict_proba(unseen) for seed in (0, 1)
    )
    forest = Forest(0).fit(x, y)
    assert forest.classes_.tolist() == [0, 2, 4]
    ours = forest.predict_proba(unseen)
    assert np.abs(ours - one).mean() == pytest.approx(np.abs(other - one).mean(), rel=0.2)
