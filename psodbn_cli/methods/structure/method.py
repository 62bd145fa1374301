"""The structure search as a method: what it decides before training, and its two stages."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from psodbn_cli.compute.memory import require_memory
from psodbn_cli.compute.tasks import Routine, gather
from psodbn_cli.config.structure import StructureConfig
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import aligned, number
from psodbn_cli.methods.base import Context, Fitted, Method
from psodbn_cli.methods.dbn.hyperparameters import widths_text
from psodbn_cli.methods.forecasts import suited_kinds
from psodbn_cli.methods.seeds import stream
from psodbn_cli.methods.structure.defaults import MOST_FINALISTS, resolve
from psodbn_cli.methods.structure.space import Space
from psodbn_cli.methods.training_data import Fold, TrainingData

BYTES_PER_PARAMETER = 48  # the value, its gradient, Adam's moments and the copies that are kept
UNLABELLED_SCORES = {"accuracy": "accuracy", "relative_mse": "relative MSE", "rmse": "RMSE"}
MOST_CELLS = 1_000_000  # of a grid, each of which is a net to train


class StructureSearch(Method):
    reads_text = True
    config: StructureConfig

    def __init__(self, config: StructureConfig, data: TrainingData) -> None:
        super().__init__(resolve(config, data), data)
        self.space = Space(self.config.dbn)
        self.baselines = tuple(dict.fromkeys([*self.baselines, "dbn", "bp", *config.baselines]))
        self.tunes_baselines = bool(config.baselines)
        largest = self.space.largest()
        batch = min(largest.batch_size, len(data.y))
        parameters = largest.parameters(data.features, data.outputs)
        self._require_suitable_losses(data)
        self._require_rows_to_self_train(data)
        if config.pso.method == "grid" and (cells := math.prod(self.config.pso.size)) > MOST_CELLS:
            raise InputError(
                f"A grid of pso.particles × pso.iterations has {cells:,} cells; the limit is "
                f"{MOST_CELLS:,}. Lower one of them."
            )
        require_memory(
            BYTES_PER_PARAMETER * parameters
            + 32 * (largest.units(data.features) + sum(largest.hidden)) * batch,
            f"Training a {widths_text(largest.hidden)} net",
            "Lower dbn.layers, dbn.bins or dbn.batch_size.",
        )
        self.step_size, self.work = parameters * batch, self._work(data)

    def fit(self, splits: Sequence[TrainingData], context: Context) -> Routine[list[Fitted]]:
        from psodbn_cli.methods.structure.finals import final_rounds  # these import torch
        from psodbn_cli.methods.structure.results import describe
        from psodbn_cli.methods.structure.search import Search

        searches = [Search(self.config, data, self._search_folds(data), context) for data in splits]
        context.stage("Search", sum(search.iterations for search in searches))
        yield from gather(search.run() for search in searches)
        if not context.finals:
            return []
        context.stage("Final round", len(splits) * len(context.rounds))
        rounds = yield from gather(map(final_rounds, searches))
        return [*map(describe, searches, rounds)]

    def splits_at_once(self, workers: int, most: int) -> int:
        """A budget gives each split its own stretch of time."""
        return 1 if self.config.budget else min(workers, most)

    def summary(self, measures: Mapping[str, Any]) -> list[str]:
        sides = measures.get("unlabelled", {})
        if not sides.get("without"):
            return []
        if sides["with"] == sides["without"]:
            return ["The unlabelled rows did not help on validation rows, so the model uses none."]
        side = "test" if sides["with"]["test"] else "validation"
        key = next(key for key in UNLABELLED_SCORES if key in sides["with"][side])
        scores = [sides[name][side][key] for name in ("with", "without")]
        with_, without = (aligned(score, min(scores), 3) for score in scores)
        return [
            f"With the unlabelled rows, the {side} {UNLABELLED_SCORES[key]} is {with_}. It is "
            f"{without} for the best ensemble of the members that did not use them."
        ]

    def _search_folds(self, data: TrainingData) -> list[Fold]:
        fitness, rng = self.config.fitness, stream(data.seed("subset"))
        assert fitness.folds and fitness.rows
        # The last folds, since those of a chronological split have the most rows to learn from.
        return [fold.subset(fitness.rows, rng) for fold in self.folds(data)[-fitness.folds :]]

    def _require_suitable_losses(self, data: TrainingData) -> None:
        dbn, metric = self.config.dbn, self.config.fitness.metric
        assert dbn.loss and metric
        task = "classification" if data.classes else "regression"
        for key, values in {"dbn.loss": dbn.loss.values, "fitness.metric": (metric,)}.items():
            for value in values:
                if (value == "log_loss") != bool(data.classes):
                    raise InputError(
                        f"{key}: {value} does not suit {task}. "
                        "Leave the key out, or set dataset.task."
                    )

    def _require_rows_to_self_train(self, data: TrainingData) -> None:
        possible = data.classes and len(data.x) > len(data.y)
        if self.space.allows("self_training", True) and not possible:
            lack = "no unlabelled row is left to train on" if data.classes else "this is regression"
            raise InputError(
                f"dbn.self_training gives a class to rows that lack one, but {lack}. "
                "Leave the key out."
            )

    def _work(self, data: TrainingData) -> list[tuple[str, str]]:
        config, finals, searched = self.config, self.config.finals, self.space.searched
        assert finals.seeds and config.dbn.epochs
        light, epochs = self._search_folds(data), max(config.dbn.epochs.values)
        candidates = math.prod(config.pso.size) * config.pso.restarts if searched else 1
        most = min(finals.top_k or MOST_FINALISTS, candidates)
        finalists = f"up to {most}" if finals.other_members and not finals.top_k else str(most)
        races = config.fitness.racing and light[1:] and candidates > 1
        racing = "; all but the best quarter stop after one fold" if races else ""
        search = f"{config.pso.method} over {', '.join(searched)}"
        work = [
            ("Search", search if searched else "nothing to search: every setting is fixed"),
            (
                "Light training",
                f"up to {candidates:,} candidate(s) × {len(light)} fold(s) × "
                f"{config.fitness.seeds} seed(s), {epochs:,} epochs on {light[0].epoch:,} rows"
                + racing,
            ),
            (
                "Final round",
                f"{finalists} finalist(s) × {len(self.folds(data))} fold(s) × "
                f"{finals.seeds} seed(s), up to {finals.epochs or epochs:,} epochs",
            ),
        ]
        if kinds := [k for k in suited_kinds(finals.members, data) if k in finals.other_members]:
            work.append(("Other members", f"{', '.join(kinds)}, on the same folds"))
        if config.budget:
            work.append(("Budget", f"cut down to fit {number(config.budget)} s"))
        return work
