"""The second stage: the best candidates are retrained for longer, and the model is chosen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from psodbn_cli.compute.tasks import Routine, gather
from psodbn_cli.config.structure import FinalsConfig, StructureConfig
from psodbn_cli.errors import DivergedError
from psodbn_cli.methods.base import BaselineOptions
from psodbn_cli.methods.dbn.cross_validation import CrossValidation, net_specs
from psodbn_cli.methods.dbn.hyperparameters import Hyperparameters, TrainingOptions
from psodbn_cli.methods.dbn.stacks import NetSpec
from psodbn_cli.methods.forecasts import hedged, simple_forecasts
from psodbn_cli.methods.selection import Component, Mixture, mixture_error, select_mixtures
from psodbn_cli.methods.structure.budget import Budget
from psodbn_cli.methods.structure.finalists import choose_finalists
from psodbn_cli.methods.structure.members import Members
from psodbn_cli.methods.structure.search import Search
from psodbn_cli.model.nets import NetEnsemble

FIRST_FINALISTS = 2  # unless `top_k` is set, more follow only if these earn their time:
NETS_GAIN = 0.03  # they must lower the other members' validation error by this share
MEMBERS_SHARE = 0.6  # of the round's time under a budget, for the members that are no nets


@dataclass(frozen=True)
class Round:
    """A finished final round."""

    candidates: list[Hyperparameters]  # as the search trained them, its best first
    finalists: list[CrossValidation]  # in the same order
    winner: CrossValidation
    ablation: CrossValidation  # the winner with pretraining if it has none, else without
    dbn: CrossValidation | None  # the best of all these that is pretrained: `pso-dbn`
    failed: list[str]  # the candidates that are no nets and could not be fitted
    components: dict[CrossValidation, Component]  # what each stands for in a mixture
    model: Mixture
    alternatives: dict[str, Mixture]  # `pso-dbn`, and each kind of member by itself
    supervised: Mixture  # the best that learnt nothing from unlabelled rows, if there are many
    refitted: dict[Component, NetEnsemble]  # nets trained anew on all rows, to be saved instead
    baseline_options: BaselineOptions
    cut: bool  # by the budget
    point: int | None  # of the Pareto front, if one was asked for


def final_rounds(search: Search) -> Routine[Round]:
    """Return the latest round. Earlier ones are replayed, so it trains only what they did not."""
    budget = search.budget
    for config in search.context.rounds:
        assert isinstance(config, StructureConfig)
        latest = yield from Finals(search, config.finals, budget).run()
        budget = Budget(search.trainer)  # a round that is asked for later is not cut down
    return latest


class Finals:
    def __init__(self, search: Search, config: FinalsConfig, budget: Budget) -> None:
        self.search, self.config, self.budget = search, config, budget
        self.data, self.trainer = search.data, search.trainer
        self.candidates = choose_finalists(search, config)
        draws = range(1, 1 + (config.seeds or 1))
        self.folds = [self.data.folds(search.config.split, draw) for draw in draws]
        self.share = 1.0  # of the epochs that the budget allows
        assert config.patience != "auto"
        self.options = TrainingOptions(search.measure, keep=True, patience=config.patience)
        dbn = replace(self.candidates[0], **self._pretraining())
        self.members = Members(self.data, self.folds[0], config.other_members, dbn)

    def run(self) -> Routine[Round]:
        cut, candidates = self._fit_budget(), [*map(self._long, self.candidates)]
        nets = self.trainer.seconds(self._specs(candidates))
        total = nets * (1 + 1 / len(candidates)) + self.members.seconds()
        progress = nets / len(candidates) / total  # for each finalist
        chosen = yield from self.members.choose(self.search.measure, 1 / total)
        first = candidates[: self.config.top_k or FIRST_FINALISTS]
        routines: list[Routine[Any]] = [
            self._train(first, progress * len(first)),
            self.members.fit(chosen, 1 / total),
        ]
        finalists, members = yield from gather(routines)
        others, later = [*filter(None, members.values())], candidates[len(first) :]
        validated = np.concatenate([fold.validation for fold in self.folds[0]])
        others += simple_forecasts(self.data, self.config.other_members, validated)
        wanted = later if later and self._nets_add(finalists, others) else []
        finalists += yield from self._train(wanted, progress * len(later))
        if not (sound := [finalist for finalist in finalists if not finalist.failed]):
            raise DivergedError(
                "Every finalist diverged. Lower dbn.learning_rate or finals.epochs."
            )
        winner = min(sound, key=lambda finalist: finalist.error)
        (ablation,) = yield from self._train([self._ablation(winner.params)], progress)

        pretrained = [n for n in (*sound, ablation) if n.params.pretrain_epochs and not n.failed]
        dbn = min(pretrained, key=lambda nets: nets.error, default=None)
        pool = sound if self.config.mixes else [winner]
        components = {nets: self._component(nets) for nets in (*pool, *filter(None, [dbn]))}
        model, alternatives = self._select([components[nets] for nets in pool], others)
        if dbn:
            alternatives["pso-dbn"] = {components[dbn]: 1.0}
        used = {part for mixture in (model, *alternatives.values()) for part in mixture}
        refitted = yield from self._refit({p: nets for nets, p in components.items() if p in used})
        return Round(
            self.candidates[: len(finalists)],
            finalists,
            winner,
            ablation,
            dbn,
            [name for name, member in members.items() if not member],
            components,
            model,
            alternatives,
            self._supervised([*(components[nets] for nets in pool), *others]),
            refitted,
            self._baseline_options(),
            cut,
            self.config.point,
        )

    @property
    def _saves_one_net(self) -> bool:
        return self.config.save == "single" or self.config.point is not None

    def _kept(self, nets: CrossValidation) -> CrossValidation:
        """Return the nets that stand for a finalist: all, or those of one seed."""
        if not self._saves_one_net:
            return nets
        return nets.of_seed(int(np.argmin(nets.errors)) if len(self.folds[0]) == 1 else 0)

    def _component(self, nets: CrossValidation) -> Component:
        kept = self._kept(nets)
        supervised = not (nets.params.pretrain_epochs or nets.params.self_training)
        return Component("nets", NetEnsemble(kept.weighted_nets()), kept.out_of_fold, supervised)

    def _long(self, params: Hyperparameters) -> Hyperparameters:
        epochs, schedule = self.config.epochs or params.epochs, self.config.schedule
        params = replace(params, epochs=epochs, schedule=schedule or params.schedule)
        return params.shortened(self.share)

    def _ablation(self, params: Hyperparameters) -> Hyperparameters:
        if params.pretrain_epochs:
            return replace(params, pretrain_epochs=0).canonical()
        return replace(params, **self._pretraining())

    def _pretraining(self) -> dict[str, Any]:
        """Return pretraining as long as the search would try at most, at its lowest rate."""
        ranges = self.search.space.ranges
        epochs = max(ranges["pretrain_epochs"].values) or max(ranges["epochs"].values) / 6
        rate = min(ranges["pretrain_rate"].values) if "pretrain_rate" in ranges else None
        return {"pretrain_epochs": math.ceil(epochs * self.share), "pretrain_rate": rate}

    def _baseline_options(self) -> BaselineOptions:
        """The plain nets train as long as the finalists, with the activation and rate if fixed."""
        like, ranges = self._long(self.candidates[0]), self.search.space.ranges
        net = {name: getattr(like, name) for name in ("epochs", "batch_size", "schedule", "beta2")}
        net |= {n: ranges[n].values[0] for n in ("activation", "learning_rate") if ranges[n].fixed}
        # They have no regulariser, so they always keep their best epoch.
        options = replace(self._options([like] * 2), patience=self.options.patience or like.epochs)
        stack_size = self.trainer.stack_size
        return BaselineOptions(
            net, self._pretraining(), self.folds, options, stack_size, self.share
        )

    def _specs(self, candidates: Sequence[Hyperparameters]) -> list[NetSpec]:
        return [
            *chain(*chain(*(net_specs(self.data, params, self.folds) for params in candidates)))
        ]

    def _options(self, candidates: Sequence[Hyperparameters]) -> TrainingOptions:
        deadline = self.budget.deadline(self.budget.finals_end, self._specs(candidates))
        return replace(self.options, deadline=deadline)

    def _train(
        self, candidates: Sequence[Hyperparameters], progress: float
    ) -> Routine[list[CrossValidation]]:
        nets = [net_specs(self.data, params, self.folds) for params in candidates]
        return self.trainer.cross_validate(nets, self._options(candidates), progress)

    def _fit_budget(self) -> bool:
        """Give up seeds, finalists, epochs and folds in turn until it fits. True if any went.

        The winner is never trained for less than it was in the search.
        """
        if self.budget.finals_end == math.inf:
            return False
        wanted = self._work()
        allowed = wanted * self.budget.affordable("finals", wanted, self.budget.finals_end)
        for_members = max(allowed - wanted + self.members.seconds(), MEMBERS_SHARE * allowed)
        self.members.fit_within(for_members)
        while len(self.folds) > 1 and self._work() > allowed:
            self.folds.pop()
        while len(self.candidates) > 1 and self._work() > allowed:
            self.candidates.pop()
        best, others = self.candidates[0], self.members.seconds()
        least = best.shortened(self.search.share).epochs / self._long(best).epochs
        self.share = min(1.0, max(least + 1e-9, (allowed - others) / (self._work() - others)))
        while len(self.folds[0]) > 1 and self._work() > 1.1 * allowed:
            del self.folds[0][0]  # the last fold of a chronological split has the most rows
        self.members.fit_within(for_members)  # again, as fewer folds leave room for more effort
        return wanted > allowed

    def _work(self) -> float:
        """Return the expected core seconds of this round and of the baselines."""
        candidates = [*map(self._long, self.candidates)]
        specs = self._specs([*candidates, self._ablation(candidates[0])])
        refits = 1 + self.data.needs_refit(self.folds[0]) / len(self.folds[0])
        baselines = self.search.context.baseline_seconds(self.data, self._baseline_options())
        return refits * self.trainer.seconds(specs) + baselines + self.members.seconds()

    def _select(
        self, nets: list[Component], others: list[Component]
    ) -> tuple[Mixture, dict[str, Mixture]]:
        """Return the model, and the best mixture of each kind, nets included in any case."""
        measure = self.search.measure
        model, alone = select_mixtures(self.data, nets + others, measure)
        if others and "nets" not in self.config.members:
            model, _ = select_mixtures(self.data, others, measure)
        return hedged(self.data, model, others), alone

    def _nets_add(self, finalists: list[CrossValidation], others: list[Component]) -> bool:
        """Return whether these finalists lower the other members' error enough to train more."""
        nets = [self._component(finalist) for finalist in finalists if not finalist.failed]
        if not (nets and others):
            return True
        data, measure = self.data, self.search.measure
        without, with_ = (
            mixture_error(data, select_mixtures(data, pool, measure)[0], measure)
            for pool in (others, nets + others)
        )
        return with_ < (1 - NETS_GAIN) * without

    def _supervised(self, components: list[Component]) -> Mixture:
        pool = [part for part in components if part.supervised]
        if not (self.data.semi_supervised and pool):
            return {}
        return select_mixtures(self.data, pool, self.search.measure)[0]

    def _refit(
        self, finalists: dict[Component, CrossValidation]
    ) -> Routine[dict[Component, NetEnsemble]]:
        """Train the finalists anew on all rows, for as many steps as their nets kept.

        That is needed only for a single net, or for a model that is to learn from every row.
        """
        folds = self.folds[0]
        if not (self.data.needs_refit(folds) or (self._saves_one_net and len(folds) > 1)):
            return {}
        specs, everything = [], self.data.all_rows()
        for kept in map(self._kept, finalists.values()):
            steps = kept.kept_epoch() * kept.specs[0][0].steps_per_epoch
            epochs = math.ceil(steps / NetSpec(kept.params, everything, 0).steps_per_epoch)
            params = replace(kept.params, epochs=epochs)
            specs.append(net_specs(self.data, params, [[everything]] * len(kept.specs)))
        options = replace(self.options, patience=None)
        refitted = yield from self.trainer.cross_validate(specs, options, 1e-6)
        if any(nets.failed for nets in refitted):
            raise DivergedError("The model diverged when trained on all rows. Lower its rates.")
        members = (NetEnsemble(nets.weighted_nets()) for nets in refitted)
        return dict(zip(finalists, members, strict=True))
