"""One call of psodbn's Python interface or of LightGBM's, which speed.py runs as a process.

    speed_python.py {psodbn,lightgbm} {fit,predict,search} CONFIG.yaml

It prints the seconds of the call alone, without imports. `predict` takes the model of `fit`.
"""

import json
import pickle
import sys
import time
from functools import partial
from importlib import import_module
from pathlib import Path

import pandas as pd


def main(library: str, call: str, config: Path) -> None:
    settings = json.loads(config.read_text())
    x = pd.read_csv(settings.pop("dataset")["path"])
    y, saved = x.pop("y"), config.with_suffix(f".{library}.pickle")
    if library == "lightgbm":
        model = import_module("lightgbm").LGBMRegressor(verbose=-1)
    else:
        from psodbn_cli import PSODBNRegressor, search

        import_module("torch")
        model = PSODBNRegressor(settings)
    if call == "predict":
        work = partial(pickle.loads(saved.read_bytes()).predict, x)
    else:
        work = partial(model.fit, x, y) if call == "fit" else partial(search, config)
    start = time.perf_counter()
    work()
    print(time.perf_counter() - start)
    if call == "fit":
        saved.write_bytes(pickle.dumps(model))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
