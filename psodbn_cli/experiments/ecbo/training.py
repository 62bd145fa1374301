"""From lessons to classifiers: the search, the polish, and the choice of its decay."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from psodbn_cli.config.ecbo import AutoencoderConfig
from psodbn_cli.data.features import sample
from psodbn_cli.data.targets import TargetScale
from psodbn_cli.experiments.ecbo.repeat import Lesson
from psodbn_cli.experiments.ecbo.search import Run, Search
from psodbn_cli.experiments.seeds import derive
from psodbn_cli.metrics import log_loss
from psodbn_cli.nets.inference import Inference
from psodbn_cli.nets.net import Net
from psodbn_cli.nets.polish import polish


@dataclass(frozen=True)
class Classifier:
    nets: list[Net]  # whose chances are averaged
    decay: float
    history: np.ndarray  # (iterations, 3), the mean of its nets' searches
    out_of_fold: np.ndarray  # (rows, classes): chances from nets that never saw the row, or NaN


def train(lessons: Sequence[Lesson], config: AutoencoderConfig, device: str) -> list[Classifier]:
    """For lessons with equally many units. One search serves all their nets."""
    runs = [
        Run(lesson.inputs[rows], lesson.targets[rows], derive(lesson.seed, number))
        for lesson in lessons
        for number, rows in enumerate(sample(own, config.rows) for own in _row_sets(lesson))
    ]
    nets, history = Search(runs, config, device).run()
    classifiers, start = [], 0
    for lesson in lessons:
        own = slice(start, start := start + len(_row_sets(lesson)))
        classifiers.append(_finish(lesson, nets[own], history[own], config, device))
    return classifiers


def _row_sets(lesson: Lesson) -> list[np.ndarray]:
    """The rows of each net: a fold's, and lastly, unless the folds' nets are the model, all."""
    everything = [] if lesson.bagged else [np.arange(len(lesson.inputs))]
    return [*(fold.train for fold in lesson.folds), *everything]


def _finish(
    lesson: Lesson, found: list[Net], history: np.ndarray, config: AutoencoderConfig, device: str
) -> Classifier:
    everything, folds = np.arange(len(lesson.inputs)), len(lesson.folds)
    used = np.array([np.isin(everything, rows) for rows in _row_sets(lesson)])

    def polished(which: slice, decays: Sequence[float]) -> list[list[Net]]:
        """These nets, once for each decay."""
        nets, count = found[which] * len(decays), len(found[which])
        if config.polish and nets:
            rows, each = np.tile(used[which], (len(decays), 1)), np.repeat(decays, count).tolist()
            nets, _ = polish(
                nets, lesson.inputs, lesson.targets, rows, each, config.polish, device=device
            )
        return [nets[index * count :][:count] for index in range(len(decays))]

    tried = polished(slice(folds), config.decay)
    chances = [_out_of_fold(lesson, nets) for nets in tried]
    best = 0
    if len(tried) > 1:
        rows = np.concatenate([fold.validation for fold in lesson.folds])
        actual = lesson.targets[rows].argmax(axis=1)[:, None]
        best = int(np.argmin([log_loss(actual, own[rows]) for own in chances]))
    decay = config.decay[best]
    if lesson.bagged:
        return Classifier(tried[best], decay, history.mean(axis=0), chances[best])
    return Classifier(polished(slice(folds, None), [decay])[0], decay, history[-1], chances[best])


def _out_of_fold(lesson: Lesson, nets: Sequence[Net]) -> np.ndarray:
    chances = np.full(lesson.targets.shape, np.nan)
    softmax = TargetScale(np.empty(0), np.empty(0), lesson.targets.shape[1]).decode
    for net, fold in zip(nets, lesson.folds, strict=True):
        chances[fold.validation] = softmax(Inference([net])(lesson.inputs[fold.validation])[0])
    return chances
