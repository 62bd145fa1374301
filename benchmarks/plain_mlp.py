"""The classic light search's fine-tuning by scikit-learn's MLP, a candidate on each core.

Usage: plain_mlp.py ROWS.npz OUT.json WIDTHS...
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.neural_network import MLPRegressor

BATCH, EPOCHS, RATE = 64, 25, 0.001


def error(hidden: str, rows: dict[str, np.ndarray]) -> float:
    warnings.simplefilter("ignore")  # that it has not converged
    mlp = MLPRegressor(
        hidden_layer_sizes=[int(width) for width in hidden.split("-")],
        alpha=0,
        batch_size=BATCH,
        learning_rate_init=RATE,
        max_iter=EPOCHS,
        n_iter_no_change=EPOCHS,
        random_state=0,
    )
    predicted = mlp.fit(rows["x"], rows["y"][:, 0]).predict(rows["held_x"])
    return float(np.sqrt(np.mean((predicted - rows["held_y"][:, 0]) ** 2)))


if __name__ == "__main__":
    given = dict(np.load(sys.argv[1]))
    errors = Parallel(-1)(delayed(error)(hidden, given) for hidden in sys.argv[3:])
    Path(sys.argv[2]).write_text(json.dumps(errors))
