"""A random forest (Breiman 2001) of scikit-learn's trees, with its forest's default settings.

On a small table, RandomForestClassifier spends most of its time copying and checking trees.
"""

from functools import reduce
from typing import Self

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

TREES = 100
TREE_ROWS = 50_000  # a tree draws at most so many


class Forest:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.RandomState(seed)

    def fit(self, inputs: np.ndarray, classes: np.ndarray) -> Self:
        inputs = inputs.astype(np.float32)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            self.trees = [self._grow(inputs, classes) for _ in range(TREES)]
        self.classes_ = self.trees[0].classes_
        return self

    def predict_proba(self, inputs: np.ndarray) -> np.ndarray:
        inputs = inputs.astype(np.float32)
        return reduce(np.add, (tree.tree_.predict(inputs) for tree in self.trees)) / TREES

    def _grow(self, inputs: np.ndarray, classes: np.ndarray) -> DecisionTreeClassifier:
        drawn = self.rng.randint(len(inputs), size=min(len(inputs), TREE_ROWS))
        tree = DecisionTreeClassifier(max_features="sqrt", random_state=self.rng)
        return tree.fit(inputs, classes, np.bincount(drawn, minlength=len(inputs)), False)
