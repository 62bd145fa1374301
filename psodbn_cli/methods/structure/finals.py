"""The second stage: the best candidates are retrained for longer, and the model is chosen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from psodbn_cli.compute.tasks import Routine, gather
from psodbn_cli.config.structure import StructureConfig
from psodbn_cli.errors import DivergedError
from psodbn_cli.methods.base import BaselineOptions
from psodbn_cli.methods.dbn.cross_validation import CrossValidation, net_specs
from psodbn_cli.methods.dbn.hyperparameters import Hyperparameters
from psodbn_cli.methods.dbn.stacks import NetSpec
from psodbn_cli.methods.forecasts import hedged, simple_forecasts
from psodbn_cli.methods.selection import Component, Mixture, mixture_error, select_mixtures
from psodbn_cli.methods.structure.budget import Budget
from psodbn_cli.methods.structure.final_plan import FinalPlan
from psodbn_cli.methods.structure.search import Search
from psodbn_cli.model.nets import NetEnsemble

FIRST_FINALISTS = 2  # unless `top_k` is set, more follow only if these earn their time:
NETS_GAIN = 0.03  # they must lower the other members' validation error by this share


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
        latest = yield from Finals(FinalPlan(search, config.finals, budget)).run()
        budget = Budget(search.trainer)  # a round that is asked for later is not cut down
    return latest


class Finals:
    """Trains what a plan holds, and selects the model from it."""

    def __init__(self, plan: FinalPlan) -> None:
        self.plan, self.config, self.measure = plan, plan.config, plan.search.measure
        self.data, self.trainer = plan.data, plan.trainer

    def run(self) -> Routine[Round]:
        plan, planned = self.plan, self.plan.finalists
        net_seconds = self.trainer.seconds(plan.specs(planned))
        total = net_seconds * (1 + 1 / len(planned)) + plan.members.seconds()
        progress = net_seconds / len(planned) / total  # for each finalist
        efforts = yield from plan.members.choose(self.measure, 1 / total)
        staged = self.config.other_members and not self.config.top_k
        first = planned[:FIRST_FINALISTS] if staged else planned
        routines: list[Routine[Any]] = [
            self._train(plan.with_known_ablation(first), progress * len(first)),
            plan.members.fit(efforts, 1 / total),
        ]
        trained, members = yield from gather(routines)
        finalists = trained[: len(first)]
        others, later = [*filter(None, members.values())], planned[len(first) :]
        validated = np.concatenate([fold.validation for fold in plan.folds[0]])
        others += simple_forecasts(self.data, self.config.other_members, validated)
        wanted = later if later and self._nets_add(finalists, others) else []
        finalists += yield from self._train(wanted, progress * len(later))
        if not (sound := [finalist for finalist in finalists if not finalist.failed]):
            raise DivergedError(
                "Every finalist diverged. Lower dbn.learning_rate or finals.epochs."
            )
        winner = min(sound, key=lambda finalist: finalist.error)
        (ablation,) = yield from self._train([plan.ablation(winner.params)], progress)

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
            plan.candidates[: len(finalists)],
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
            plan.baseline_options(),
            plan.cut,
            self.config.point,
        )

    @property
    def _saves_one_net(self) -> bool:
        return self.config.save == "single" or self.config.point is not None

    def _kept(self, nets: CrossValidation) -> CrossValidation:
        """Return the nets that stand for a finalist: all, or those of one seed."""
        if not self._saves_one_net:
            return nets
        return nets.of_seed(int(np.argmin(nets.errors)) if len(self.plan.folds[0]) == 1 else 0)

    def _component(self, nets: CrossValidation) -> Component:
        kept = self._kept(nets)
        supervised = not (nets.params.pretrain_epochs or nets.params.self_training)
        return Component("nets", NetEnsemble(kept.weighted_nets()), kept.out_of_fold, supervised)

    def _train(
        self, finalists: Sequence[Hyperparameters], progress: float
    ) -> Routine[list[CrossValidation]]:
        nets = [net_specs(self.data, params, self.plan.folds) for params in finalists]
        return self.trainer.cross_validate(nets, self.plan.options_for(finalists), progress)

    def _select(
        self, nets: list[Component], others: list[Component]
    ) -> tuple[Mixture, dict[str, Mixture]]:
        """Return the model, and the best mixture of each kind, nets included in any case."""
        model, alone = select_mixtures(self.data, nets + others, self.measure)
        if others and "nets" not in self.config.members:
            model, _ = select_mixtures(self.data, others, self.measure)
        return hedged(self.data, model, others), alone

    def _nets_add(self, finalists: list[CrossValidation], others: list[Component]) -> bool:
        """Return whether these finalists lower the other members' error enough to train more."""
        nets = [self._component(finalist) for finalist in finalists if not finalist.failed]
        if not (nets and others):
            return True
        data, measure = self.data, self.measure
        without, with_ = (
            mixture_error(data, select_mixtures(data, pool, measure)[0], measure)
            for pool in (others, nets + others)
        )
        return with_ < (1 - NETS_GAIN) * without

    def _supervised(self, components: list[Component]) -> Mixture:
        """Return the best mixture that learnt nothing from unlabelled rows, if those are many."""
        pool = [part for part in components if part.supervised]
        if not (self.data.semi_supervised and pool):
            return {}
        return select_mixtures(self.data, pool, self.measure)[0]

    def _refit(
        self, finalists: dict[Component, CrossValidation]
    ) -> Routine[dict[Component, NetEnsemble]]:
        """Train the finalists anew on all rows, for as many steps as their nets kept.

        That is needed only for a single net, or for a model that is to learn from every row.
        """
        folds = self.plan.folds[0]
        if not (self.data.needs_refit(folds) or (self._saves_one_net and len(folds) > 1)):
            return {}
        specs, everything = [], self.data.all_rows()
        for kept in map(self._kept, finalists.values()):
            steps = kept.kept_epoch() * kept.specs[0][0].steps_per_epoch
            epochs = math.ceil(steps / NetSpec(kept.params, everything, 0).steps_per_epoch)
            params = replace(kept.params, epochs=epochs)
            specs.append(net_specs(self.data, params, [[everything]] * len(kept.specs)))
        options = replace(self.plan.options, patience=None)
        refitted = yield from self.trainer.cross_validate(specs, options, 1e-6)
        if any(nets.failed for nets in refitted):
            raise DivergedError("The model diverged when trained on all rows. Lower its rates.")
        members = (NetEnsemble(nets.weighted_nets()) for nets in refitted)
        return dict(zip(finalists, members, strict=True))
