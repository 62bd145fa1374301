"""`optimise` on three known laws: the true value of its first design, beside the true optimum.

Each law's inputs are drawn evenly from a region in which they are correlated, and a default search
learns the law from noisy rows. The true optimum comes from a million draws that meet the goal's
constraints: once among those inside the region, and once among those that `optimise` calls
supported. A gap is a share of the range of the training targets; below zero, the design is better.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import psodbn, search, show, workspace

from psodbn_cli.analysis.support import Support
from psodbn_cli.api.opened import OpenedModel

ROWS, NOISE, DRAWS = 600, 0.02, 1_000_000  # the noise is a share of the law's standard deviation
Formula = Callable[[pd.DataFrame], Any]


@dataclass(frozen=True)
class Law:
    box: dict[str, tuple[float, float]]
    complete: Formula  # fills in the inputs that follow from others, or are no real numbers
    inside: Formula
    value: Formula  # to maximise
    goal: dict[str, Any]
    settle: Formula  # makes a draw meet the goal's equalities
    meets: Formula

    def draw(self, count: int, rng: np.random.Generator) -> pd.DataFrame:
        draws = {name: rng.uniform(*ends, count) for name, ends in self.box.items()}
        return self.complete(pd.DataFrame(draws))


LAWS = {
    "mixture": Law(
        {"resin": (20, 60), "filler": (10, 45), "fibre": (0, 25), "cure": (80, 160)},
        lambda f: f.assign(solvent=100 - f.resin - f.filler - f.fibre),
        lambda f: f.solvent.between(2, 25) & ((f.cure - 40 - 2 * f.resin).abs() < 20),
        lambda f: (
            0.4 * f.resin + 0.02 * f.resin * f.fibre + 0.012 * f.filler * f.solvent
            - 0.03 * (f.fibre - 12) ** 2 - 0.004 * (f.cure - 125) ** 2
        ),
        {"constraints": ["3 * resin + filler + 8 * fibre <= 260"]},
        lambda f: f,
        lambda f: (3 * f.resin + f.filler + 8 * f.fibre <= 260)
        & np.isclose(f.resin + f.filler + f.fibre + f.solvent, 100, rtol=1e-7),
    ),
    "reactor": Law(
        {"heat": (300, 400), "pressure": (1, 11), "minutes": (10, 90), "catalyst": (0, 3)},
        lambda f: f.assign(catalyst=np.array(["Ni", "Pd", "Pt"])[f.catalyst.astype(int)]),
        lambda f: (f.pressure - 1 - (f.heat - 300) / 10).abs() < 1.5,
        lambda f: (
            60 * (1 - np.exp(-f.minutes * np.exp((f.heat - 350) / 40) / 40))
            * np.exp(-(((f.heat - 355) / 60) ** 2))
            * f.catalyst.map({"Ni": 0.8, "Pd": 1.0, "Pt": 1.15}) + 2 * f.pressure
        ),
        {"bounds": {"catalyst": ["Ni", "Pd"]}, "constraints": ["minutes * (heat - 280) <= 4000"]},
        lambda f: f,
        lambda f: (f.minutes * (f.heat - 280) <= 4000) & (f.catalyst != "Pt"),
    ),
    "panel": Law(
        {"width": (1, 3), "height": (1, 4), "skin": (1, 5), "core": (5, 30), "ribs": (1.5, 9.5)},
        lambda f: f.assign(ribs=f.ribs.round()),
        lambda f: ((f.height - 1.2 * f.width).abs() < 0.6) & ((f.core - 5 * f.skin - 2).abs() < 6),
        lambda f: (
            np.sqrt(f.skin * f.core) * (1 + 0.4 * np.sin(f.ribs / 2.5))
            + 3 * np.sin(2 * f.width) - 0.8 * (f.height - 2.5) ** 2
        ),
        {"constraints": ["width * height == 5", "2 * skin + 0.3 * core + ribs <= 16"]},
        lambda f: f.assign(height=5 / f.width),
        lambda f: np.isclose(f.width * f.height, 5, rtol=1e-8)
        & (2 * f.skin + 0.3 * f.core + f.ribs <= 16) & (f.ribs % 1 == 0),
    ),
}  # fmt: skip


def trial(name: str, seed: int, folder: Path, workers: int | None) -> dict[str, Any]:
    law, rng, stem = LAWS[name], np.random.default_rng(seed), folder / f"{name}-{seed}"
    rows = law.draw(20 * ROWS, rng)
    rows = rows[law.inside(rows)][:ROWS]
    y = law.value(rows)
    data, config, goal = (Path(f"{stem}{end}") for end in (".csv", ".yaml", "-goal.yaml"))
    rows.assign(y=y + rng.normal(0, NOISE * y.std(), len(y))).to_csv(data, index=False)
    config.write_text(json.dumps({"dataset": {"path": data.name, "target": "y"}}))
    goal.write_text(json.dumps({"goal": {"y": "max"}} | law.goal))
    search(config, stem, workers, options=["--no-report"])
    cost = psodbn("optimise", stem, goal, "-o", f"{stem}-designs")
    designs = pd.read_csv(f"{stem}-designs/designs.csv")

    draws = law.settle(law.draw(DRAWS, rng))
    draws = draws[law.meets(draws)]
    values, first = law.value(draws).to_numpy(), law.value(designs)[0]
    opened = OpenedModel.of(stem)
    domain, x = opened.model.domain, opened.model.inputs(draws)
    support = Support.of(domain, opened.source()[1].x)
    in_range = ((x >= domain.extremes[0]) & (x <= domain.extremes[1])).all(1)
    supported = in_range & (support.distances(x) <= 1)
    return {
        "law": name,
        "seed": seed,
        "gap in region %": 100 * (values[law.inside(draws)].max() - first) / np.ptp(y),
        "gap if supported %": 100 * (values[supported].max() - first) / np.ptp(y),
        "constraints hold": bool(law.meets(designs).all()),
        "interval holds": designs["lower_y"][0] <= first <= designs["upper_y"][0],
        "seconds": cost.seconds,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--workers", type=int, help="of the searches; default: every core")
    parser.add_argument("--out", type=Path, help="where the runs go; default: a temporary folder")
    options = parser.parse_args()
    place = workspace(options.out)
    show(trial(law, seed, place, options.workers) for law in LAWS for seed in range(options.seeds))
