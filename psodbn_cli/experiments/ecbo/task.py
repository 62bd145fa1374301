"""The task of this mode: some repeats, with their baselines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from psodbn_cli.config.ecbo import EcboConfig
from psodbn_cli.data.dataset import Dataset
from psodbn_cli.data.splits import Split
from psodbn_cli.experiments.dbn.baselines import BaselineTask
from psodbn_cli.experiments.ecbo.baselines import HIDDEN, train_baseline_nets
from psodbn_cli.experiments.ecbo.repeat import Repeat
from psodbn_cli.experiments.ecbo.training import Classifier, train
from psodbn_cli.model.ensemble import Ensemble, Member, Preprocessing, join_arrays
from psodbn_cli.nets.device import engine
from psodbn_cli.nets.net import Arrays, Net


@dataclass(frozen=True, eq=False)
class RepeatsTask:
    config: EcboConfig
    splits: dict[int, Split]  # by the repeat's number
    device: str

    def __call__(self, dataset: Dataset) -> Arrays:
        """For each repeat, the test rows' chances under `model` and each baseline's name.

        The first repeat's also cover its training rows, and come with its nets.
        """
        alike: dict[tuple[int, ...], list[Repeat]] = {}
        for number, split in self.splits.items():
            repeat = Repeat(self.config, dataset, number, split)
            features = repeat.problem.features  # a split may lack a rare category or value
            shape = repeat.units, len(features), len(features.numeric)
            alike.setdefault(shape, []).append(repeat)
        with engine():
            reports = {n: own for stack in alike.values() for n, own in self._train(stack).items()}
        return join_arrays([reports[number] for number in self.splits])

    def _train(self, repeats: Sequence[Repeat]) -> dict[int, Arrays]:
        classifiers = train([repeat.lesson() for repeat in repeats], self.config.ecbo, self.device)
        reports = [*map(_report, repeats, classifiers)]
        for name in self.config.baselines:
            for report, chances in zip(reports, self._baseline(name, repeats), strict=True):
                report[name] = chances
        return {repeat.number: report for repeat, report in zip(repeats, reports, strict=True)}

    def _baseline(self, name: str, repeats: Sequence[Repeat]) -> list[np.ndarray]:
        if name in HIDDEN:
            models = train_baseline_nets(name, repeats, self.device)
            return [model(_asked(repeat)) for model, repeat in zip(models, repeats, strict=True)]
        return [_library_baseline(name, repeat) for repeat in repeats]


def ensemble(repeat: Repeat, nets: Sequence[Net]) -> Ensemble:
    preprocessing = Preprocessing(repeat.encoder, repeat.targets)
    return Ensemble([Member(net, preprocessing) for net in nets])


def _asked(repeat: Repeat) -> np.ndarray:
    split = repeat.split
    return repeat.dataset.x[
        split.test if repeat.number else np.concatenate([split.dev, split.test])
    ]


def _library_baseline(name: str, repeat: Repeat) -> np.ndarray:
    unseen = repeat.dataset.x[repeat.split.test]
    outputs = BaselineTask(name, unseen, repeat.seed(name))(repeat.problem)["outputs"]
    return outputs[-len(unseen) :] if repeat.number else outputs


def _report(repeat: Repeat, classifier: Classifier) -> Arrays:
    report = {
        "model": ensemble(repeat, classifier.nets)(_asked(repeat)),
        "decay": np.array(classifier.decay),
        "history": classifier.history,
    }
    if repeat.number == 0:
        nets = join_arrays([net.arrays for net in classifier.nets])
        report |= {f"net/{name}": array for name, array in nets.items()}
        report["out_of_fold"] = classifier.out_of_fold
    return report
