"""The default swarm beside other optimisers, at equal CPU time.

All search the default space from the same first generation, in this process. The time allowed is
what TPE takes for a default number of candidates. The other rivals may finish the iteration that
they are in when it runs out; the swarm may not.
"""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from harness import arguments, show, table_config, workspace

from psodbn_cli.compute.executor import open_executor
from psodbn_cli.compute.progress import Silent
from psodbn_cli.compute.session import Session
from psodbn_cli.config.loading import load_config
from psodbn_cli.config.optimiser import OPTIMISERS
from psodbn_cli.evaluation.loop import Scope, evaluate
from psodbn_cli.evaluation.plan import make_plan

TABLES = ["concrete", "energy", "power", "wine", "abalone", "slump"]
RIVALS = {name: f"pso.method={name}" for name in OPTIMISERS if name != "pso"}
RIVALS["published"] = "pso.moves=1"
MOST_ITERATIONS = 16


class OutOfTimeError(Exception):
    pass


def curve(config: Path, *sets: str, limit: float = np.inf) -> pd.Series:
    """Return the best fitness after each iteration, by CPU seconds, until the limit is passed."""
    plan, points = make_plan(load_config(config, ["pso.patience=null", *sets])), {}

    def record(table: str, rows: list[dict[str, float]]) -> None:
        if table == "history":
            points[seconds := time.process_time() - start] = rows[-1]["best_fitness"]
            if seconds > limit:
                raise OutOfTimeError

    with open_executor(1) as executor, suppress(OutOfTimeError):
        start = time.process_time()
        evaluate(plan, Session(executor, Silent(), time.monotonic), Scope(finals=False), record)
    return pd.Series(points)


def contest(config: Path, seed: int, rivals: list[str]) -> dict[str, float]:
    """Return each rival's best fitness over the swarm's, and how soon the swarm passed TPE."""
    tpe = curve(config, f"seed={seed}", RIVALS["tpe"])
    limit, sets = tpe.index[-1], (f"seed={seed}", f"pso.iterations={MOST_ITERATIONS}")
    swarm = curve(config, *sets, limit=limit).loc[:limit]
    best = {name: curve(config, *sets, RIVALS[name], limit=limit).min() for name in rivals}
    best |= {"tpe": tpe.min(), "first generation": tpe.iloc[0]}
    level = min(swarm.index[swarm <= tpe.min()], default=np.inf)
    ratios = {name: fitness / swarm.min() for name, fitness in best.items()}
    return ratios | {"CPU s": limit, "time to TPE's": level / limit}


def main() -> None:
    parser = arguments(__doc__, seeds=5)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--rivals", nargs="+", choices=RIVALS, default=["ga", "random"])
    args = parser.parse_args()
    folder, rows = workspace(args.out), []
    for name in args.tables:
        config = table_config(name, args.data, folder)
        curve(config, "pso.iterations=1", "pso.particles=2", RIVALS["tpe"])  # pays for the imports
        rows += [{"table": name} | contest(config, s, args.rivals) for s in range(args.seeds)]
        show(rows[-args.seeds :])
    pairs, names = pd.DataFrame(rows), ["tpe", *args.rivals, "first generation"]
    print()
    show(
        {
            "against": name,
            "swarm ahead": f"{(pairs[name] > 1).sum()} of {len(pairs)}",
            "fitness / the swarm's": np.exp(np.log(pairs[name]).mean()),
        }
        for name in names
    )
    share = pairs["time to TPE's"].median()
    print(f"The swarm reaches TPE's final fitness in a median {share:.2f} of its time.")


if __name__ == "__main__":
    main()
