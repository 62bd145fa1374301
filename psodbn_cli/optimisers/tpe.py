"""Optuna's tree-structured Parzen estimator, TPE (Bergstra et al. 2011; Akiba et al. 2019)."""

import numpy as np
import optuna

from psodbn_cli.optimisers.base import Optimiser


class ParzenSearch(Optimiser):
    """Asks Optuna's default sampler for a generation at a time, in shares of each range."""

    def _begin(self) -> None:
        share = optuna.distributions.FloatDistribution(0, 1)
        self.box: dict[str, optuna.distributions.BaseDistribution] = {
            str(axis): share for axis in range(len(self.low))
        }
        sampler = optuna.samplers.TPESampler(seed=int(self.rng.integers(2**32)))
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # a new study announces itself
        try:
            self.study = optuna.create_study(sampler=sampler)
        finally:
            optuna.logging.set_verbosity(verbosity)

    def _learn(self, costs: np.ndarray) -> None:
        """Add the positions as finished trials. A failed one is the worst, so TPE avoids it."""
        shares = self._in_unit_box(self.positions)
        for row, cost in zip(shares.tolist(), costs[:, 0].tolist(), strict=True):
            params = dict(zip(self.box, row, strict=True))
            trial = optuna.create_trial(params=params, distributions=self.box, value=cost)
            self.study.add_trial(trial)

    def _propose(self) -> np.ndarray:
        # Open trials keep a generation's members apart. Then they are dropped, since `_learn`
        # adds what was really scored.
        trials = [self.study.ask(self.box) for _ in range(self.population)]
        shares = [list(trial.params.values()) for trial in trials]
        for trial in trials:
            self.study.tell(trial, state=optuna.trial.TrialState.FAIL)
        return self.low + np.array(shares, self.low.dtype) * self.span
