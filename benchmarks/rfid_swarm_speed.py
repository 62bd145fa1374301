"""CPU time of the published RFID swarm, beside PySwarms with a NumPy forward pass per particle."""

import argparse
import contextlib
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from harness import CONFIGS, show

from psodbn_cli.compute.cores import single_threaded
from psodbn_cli.config.loading import load_config
from psodbn_cli.experiments.rfid.planning import RfidPlan, dimension, hidden_layers, plan
from psodbn_cli.experiments.rfid.swarm import SwarmTask
from psodbn_cli.experiments.rfid.training import Start
from psodbn_cli.model.ensemble import split_arrays


def ours(planned: RfidPlan) -> float:
    """Pretraining and a validation score per new leader are included."""
    config = planned.config
    result = SwarmTask(config.dbn, config.pso, Start(0, 0, None), "cpu")(planned.site)
    return split_arrays(result)[0]["best_fitness"][-1]


def pyswarms(planned: RfidPlan, dtype: type = np.float64) -> float:
    from pyswarms.single import GlobalBestPSO

    site, pso, rows = planned.site, planned.config.pso, planned.site.parts[0].train
    x = (site.scale.inputs(site.strengths[rows]) - site.centre).astype(dtype)
    y = site.axes.encode(site.positions[rows]).astype(dtype)
    shapes = list(pairwise((x.shape[1], *hidden_layers(planned.config), y.shape[1])))
    cuts = np.cumsum([size for below, above in shapes for size in (below * above, above)])

    def error(particle: np.ndarray) -> float:
        parts, units = np.split(particle.astype(dtype), cuts[:-1]), x
        for layer, shape in enumerate(shapes):
            units = units @ parts[2 * layer].reshape(shape) + parts[2 * layer + 1]
            units = 1 / (1 + np.exp(-units)) if layer < len(shapes) - 1 else units
        return np.abs(units - y).mean()

    size, (particles, iterations) = dimension(planned.config, planned.outline), pso.size
    bound, limit = np.full(size, pso.max_position), 2 * pso.max_position * pso.max_velocity
    options = {"c1": pso.c1, "c2": pso.c2, "w": np.mean(pso.inertia)}
    swarm = GlobalBestPSO(
        particles,
        size,
        options,
        (-bound, bound),
        bh_strategy="nearest",
        velocity_clamp=(-limit, limit),
    )
    cost = swarm.optimize(lambda all_: np.array([*map(error, all_)]), iterations, verbose=False)[0]
    return cost * site.length


def timed(method: Callable[[RfidPlan], float], planned: RfidPlan, repeats: int) -> dict[str, float]:
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        fitness = method(planned)
        seconds.append(time.process_time() - start)
    return {"CPU seconds": min(seconds), "MAE on the reference tags": fitness}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest counts")
    repeats = parser.parse_args().repeats
    changes = ["pso.hidden_biases=true", "pso.target_error=null"]
    planned = plan(load_config(CONFIGS / "rfid-published.yaml", changes))
    methods = {
        "psodbn": ours,
        "PySwarms": pyswarms,
        "PySwarms, float32 forward pass": lambda own: pyswarms(own, np.float32),
    }
    # PySwarms writes a log into the working directory.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), single_threaded():
        rows = [{"method": name} | timed(own, planned, repeats) for name, own in methods.items()]
    show(row | {"times ours": row["CPU seconds"] / rows[0]["CPU seconds"]} for row in rows)


if __name__ == "__main__":
    main()
