"""All that is decided, and can be refused, before any training."""

from dataclasses import dataclass

import numpy as np

from psodbn_cli.compute.memory import require_memory
from psodbn_cli.config.coevolution import CoevolutionConfig
from psodbn_cli.data.dataset import Dataset, load_dataset
from psodbn_cli.data.leaks import leak_notes
from psodbn_cli.data.splits import Split, has_fixed_test, split_dataset
from psodbn_cli.experiments.dbn.problem import (
    Part,
    Problem,
    make_parts,
    outlier_notes,
    pose_problem,
)
from psodbn_cli.experiments.dbn.recipe import widths_text
from psodbn_cli.experiments.modes import Plan, forecast_work
from psodbn_cli.experiments.seeds import stream
from psodbn_cli.nets.links import Layout

HESSIAN_COPIES = 5  # the matrix, its damped copy, the inverse and LAPACK's work space


@dataclass(frozen=True, eq=False)
class Trial:
    """One test split, and its rows for training and validation."""

    repeat: int
    window: int  # of a walk forward, counting back from the latest
    split: Split
    problem: Problem
    part: Part


@dataclass(frozen=True)
class CoevolutionPlan(Plan):
    config: CoevolutionConfig
    runs_on_gpu = False


def plan(config: CoevolutionConfig) -> CoevolutionPlan:
    dataset = load_dataset(config.dataset)
    assumed = not config.dataset.target and config.dataset.builtin is None
    config = config.model_copy(update={"dataset": dataset.config})
    first = pose(config, dataset, 0, 0)
    if config.split.windows > 1:
        pose(config, dataset, 0, config.split.windows - 1)  # the shortest, which may be refused
    notes = leak_notes(dataset, first.split.dev, assumed)
    notes += outlier_notes(dataset, first.split, first.problem)
    if config.repeats > 1 and has_fixed_test(dataset, config.split):
        notes.append("The test rows are fixed, so the repeats differ only in their seeds.")
    layout = layout_of(config, first.problem)
    _require_memory(config, layout, len(first.split.dev))
    return CoevolutionPlan(config, dataset, notes, _work(config, dataset, first, layout))


def layout_of(config: CoevolutionConfig, problem: Problem) -> Layout:
    return Layout((len(problem.features), *config.network.hidden, problem.outputs))


def pose(config: CoevolutionConfig, dataset: Dataset, repeat: int, window: int) -> Trial:
    split = split_dataset(dataset, config.split, stream(config.seed, repeat, "test"), window)
    problem, rows = pose_problem(dataset, split), np.arange(len(split.dev))
    if config.backprop.validate_on == "training":
        part = Part("all", len(rows), rows, rows[:0], rows[:0])
    else:
        rng = stream(config.seed, repeat, "folds")
        (part,) = make_parts(dataset, split, config.split, "held out", rng)
    return Trial(repeat, window, split, problem, part)


def _require_memory(config: CoevolutionConfig, layout: Layout, rows: int) -> None:
    name, units, evolution = widths_text(layout.widths), sum(layout.widths), config.evolution
    if any(rule != "none" for _, rule in config.methods.values()):
        require_memory(
            8 * HESSIAN_COPIES * layout.size**2,
            f"The Hessian for pruning a {name} net ({layout.size:,} weights)",
            "Lower network.hidden, use fewer inputs, or set pruning.rule: none.",
        )
    teams = 2 * evolution.size * (48 * layout.size + 12 * units * min(rows, evolution.rows))
    require_memory(
        teams + 256 * layout.size + 24 * units * rows,
        f"Evolving and training a {name} net on {rows:,} rows",
        "Lower network.hidden, evolution.size or evolution.rows.",
    )


def _work(
    config: CoevolutionConfig, dataset: Dataset, first: Trial, layout: Layout
) -> list[tuple[str, str]]:
    evolution, split, part = config.evolution, first.split, first.part
    populations = len(config.network.hidden) if evolution.populations == "cooperative" else 1
    evolving = (
        f"{populations} population(s) of {evolution.size}, {evolution.generations:,} generations"
    )
    rows = f"{len(part.train):,} training and {len(part.validation):,} validation rows"
    pruning = (
        "no pruning" if config.pruning.rule == "none" else f"{config.pruning.rule}-rule pruning"
    )
    fits = f"{len(config.methods)} method(s) × {config.repeats} repeat(s)"
    return [
        *forecast_work(dataset),
        ("Split", f"{rows}; {len(split.test):,} test rows ({split.description})"),
        ("Network", f"up to {widths_text(layout.widths)}, with {layout.size:,} weights"),
        ("Evolution", "none: random weights" if evolution.populations == "none" else evolving),
        ("Training", f"{config.backprop.iterations:,} iterations of L-BFGS, then {pruning}"),
        ("Fits", fits + (f" × {config.split.windows} windows" if config.split.windows > 1 else "")),
    ]
