"""What a final round trains: which finalists, on which folds, and for how long."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from psodbn_cli.config.structure import FinalsConfig
from psodbn_cli.methods.base import BaselineOptions
from psodbn_cli.methods.dbn.cross_validation import net_specs
from psodbn_cli.methods.dbn.hyperparameters import Hyperparameters, TrainingOptions
from psodbn_cli.methods.dbn.stacks import NetSpec
from psodbn_cli.methods.structure.budget import Budget
from psodbn_cli.methods.structure.finalists import choose_finalists
from psodbn_cli.methods.structure.members import Members
from psodbn_cli.methods.structure.search import Search

MEMBERS_SHARE = 0.6  # of the round's time under a budget, for the members that are no nets
# Core seconds for each training row, in which a member of full effort predicts the test rows and,
# with even odds that it joins the model, the training rows.
PREDICTING_SECONDS = {"kernel": 7e-6, "trees": 3e-6}


class FinalPlan:
    """The round that the config asks for, less whatever does not fit the budget."""

    def __init__(self, search: Search, config: FinalsConfig, budget: Budget) -> None:
        self.search, self.config, self.budget = search, config, budget
        self.data, self.trainer = search.data, search.trainer
        self.candidates = choose_finalists(search, config)  # as the search trained them
        draws = range(1, 1 + (config.seeds or 1))
        self.folds = [self.data.folds(search.config.split, draw) for draw in draws]  # by seed
        self.share = 1.0  # of the epochs that the budget allows
        assert config.patience != "auto"
        self.options = TrainingOptions(search.measure, keep=True, patience=config.patience)
        dbn = replace(self.candidates[0], **self._pretraining())
        self.members = Members(self.data, self.folds[0], config.other_members, dbn)
        self.cut = self._fit_budget()

    @property
    def finalists(self) -> list[Hyperparameters]:
        """The candidates, with the epochs and the schedule of the final round."""
        return [*map(self._lengthened, self.candidates)]

    def ablation(self, params: Hyperparameters) -> Hyperparameters:
        """Return the settings without their pretraining or, if they have none, with some."""
        if params.pretrain_epochs:
            return replace(params, pretrain_epochs=0).canonical()
        return replace(params, **self._pretraining())

    def with_known_ablation(self, finalists: list[Hyperparameters]) -> list[Hyperparameters]:
        """Add a lone finalist's ablation, which need not wait for the winner to be known."""
        return finalists if self.candidates[1:] else [*finalists, self.ablation(finalists[0])]

    def specs(self, finalists: Sequence[Hyperparameters]) -> list[NetSpec]:
        """Return a net for each of these finalists, seeds and folds."""
        return [*chain(*chain(*(net_specs(self.data, params, self.folds) for params in finalists)))]

    def options_for(self, finalists: Sequence[Hyperparameters]) -> TrainingOptions:
        """Return the options, with a deadline for training these finalists from now on."""
        deadline = self.budget.deadline(self.budget.finals_end, self.specs(finalists))
        return replace(self.options, deadline=deadline)

    def baseline_options(self) -> BaselineOptions:
        """The plain nets train as long as the finalists, with the activation and rate if fixed."""
        like, ranges = self.finalists[0], self.search.space.ranges
        net = {name: getattr(like, name) for name in ("epochs", "batch_size", "schedule", "beta2")}
        net |= {n: ranges[n].values[0] for n in ("activation", "learning_rate") if ranges[n].fixed}
        # They have no regulariser, so they always keep their best epoch.
        patience = self.options.patience or like.epochs
        options = replace(self.options_for([like] * 2), patience=patience)
        stack_size = self.trainer.stack_size
        return BaselineOptions(
            net, self._pretraining(), self.folds, options, stack_size, self.share
        )

    def _lengthened(self, params: Hyperparameters) -> Hyperparameters:
        epochs, schedule = self.config.epochs or params.epochs, self.config.schedule
        params = replace(params, epochs=epochs, schedule=schedule or params.schedule)
        return params.shortened(self.share)

    def _pretraining(self) -> dict[str, Any]:
        """Return pretraining as long as the search would try at most, at its lowest rate."""
        ranges = self.search.space.ranges
        epochs = max(ranges["pretrain_epochs"].values) or max(ranges["epochs"].values) / 6
        rate = min(ranges["pretrain_rate"].values) if "pretrain_rate" in ranges else None
        return {"pretrain_epochs": math.ceil(epochs * self.share), "pretrain_rate": rate}

    def _fit_budget(self) -> bool:
        """Give up seeds, finalists, epochs and folds in turn until it fits. True if any went."""
        if self.budget.finals_end == math.inf:
            return False
        wanted = self._work()
        allowed = wanted * self.budget.affordable("finals", wanted, self.budget.finals_end)
        for_members = max(allowed - wanted + self.members.seconds(), MEMBERS_SHARE * allowed)
        self._fit_members(for_members)
        while len(self.folds) > 1 and self._work() > allowed:
            self.folds.pop()
        while len(self.candidates) > 1 and self._work() > allowed:
            self.candidates.pop()
        self._fit_epochs(allowed)
        while len(self.folds[0]) > 1 and self._work() > 1.1 * allowed:
            del self.folds[0][0]  # the last fold of a chronological split has the most rows
        self._fit_members(for_members)  # again, as fewer folds leave room for more effort
        return wanted > allowed

    def _fit_epochs(self, allowed: float) -> None:
        """Set the share of the epochs, between the search's number of batches and all."""
        if (longest := self._work()) <= allowed:
            return
        light = self.candidates[0].shortened(self.search.share).epochs
        epochs = math.ceil(light * self.search.folds[-1].epoch / self.folds[0][-1].epoch)
        self.share = least = min(1.0, epochs / self.finalists[0].epochs + 1e-9)
        if (shortest := self._work()) < allowed:
            self.share += (1 - least) * (allowed - shortest) / (longest - shortest)

    def _fit_members(self, seconds: float) -> None:
        """Lower the members' effort until fitting and predicting take about that time."""
        self.members.fit_within(seconds)
        self.members.fit_within(seconds - self._predicting_seconds())

    def _predicting_seconds(self) -> float:
        row = sum(PREDICTING_SECONDS.get(kind, 0.0) for kind in self.config.other_members)
        return len(self.data.y) * row * self.members.effort ** (1 / 3)

    def _work(self) -> float:
        """Return the expected core seconds of this round and of the baselines."""
        budget, finalists = self.budget, self.finalists
        refits = self.data.needs_refit(self.folds[0]) / len(self.folds[0])
        stages = (
            budget.work(self.specs(self.with_known_ablation(finalists)), self.members.seconds()),
            budget.work(self.specs([self.ablation(finalists[0])])) if finalists[1:] else 0,
            refits * budget.work(self.specs(finalists)) if refits else 0,
            self.search.context.baseline_seconds(self.data, self.baseline_options()),
        )
        return sum(stages) + self._predicting_seconds()
