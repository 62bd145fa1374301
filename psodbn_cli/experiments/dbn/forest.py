"""A random forest (Breiman 2001) of scikit-learn's trees, with its forest's default settings.

On a small table, RandomForestClassifier spends most of its time copying and checking trees.
"""

from functools import reduce
from typing import Self

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

TREES, FEWEST_TREES = 100, 30
WORK = 15_000_000  # trees × rows × √columns, beyond which a large table gets fewer trees
TREE_ROWS = 50_000  # a tree draws at most so many


class Forest:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.RandomState(seed)

    def fit(self, inputs: np.ndarray, classes: np.ndarray) -> Self:
        inputs = inputs.astype(np.float32)
        count = int(np.clip(WORK / len(inputs) / inputs.shape[1] ** 0.5, FEWEST_TREES, TREES))
        with config_context(assume_finite=True, skip_parameter_validation=True):
            self.trees = [self._grow(inputs, classes) for _ in range(count)]
        self.classes_ = self.trees[0].classes_
        return self

    def predict_proba(self, inputs: np.ndarray) -> np.ndarray:
        inputs = inputs.astype(np.float32)
        return reduce(np.add, (tree.tree_.predict(inputs) for tree in self.trees)) / len(self.trees)

    def _grow(self, inputs: np.ndarray, classes: np.ndarray) -> DecisionTreeClassifier:
        drawn = self.rng.randint(len(inputs), size=min(len(inputs), TREE_ROWS))
        tree = DecisionTreeClassifier(max_features="sqrt", random_state=self.rng)
        return tree.fit(inputs, classes, np.bincount(drawn, minlength=len(inputs)), False)
