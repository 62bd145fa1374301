"""From lessons to classifiers: the search, the polish, and the choice of its decay."""

import math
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

FURTHER = 0.25  # of the polish's iterations, to go on from one fold to all rows


@dataclass(frozen=True)
class Classifier:
    nets: list[Net]  # whose chances are averaged
    decay: float
    history: np.ndarray  # (iterations, 3), the mean of its nets' searches
    out_of_fold: np.ndarray  # (rows, classes): chances from nets that never saw the row, or NaN


def train(lessons: Sequence[Lesson], config: AutoencoderConfig, device: str) -> list[Classifier]:
    """For lessons with equally many units. One search serves all their nets."""
    row_sets = [_row_sets(lesson, config) for lesson in lessons]
    runs = [
        Run(lesson.inputs[rows], lesson.targets[rows], derive(lesson.seed, number))
        for lesson, sets in zip(lessons, row_sets, strict=True)
        for number, rows in enumerate(sample(own, config.rows) for own in sets)
    ]
    nets, history = Search(runs, config, device).run()
    classifiers, start = [], 0
    for lesson, sets in zip(lessons, row_sets, strict=True):
        own = slice(start, start := start + len(sets))
        if config.polish:
            classifiers.append(_polished(lesson, nets[own], history[own], config, device))
        else:
            *tried, net = nets[own]
            chances = _out_of_fold(lesson, tried)
            classifiers.append(Classifier([net], config.decay[0], history[own][-1], chances))
    return classifiers


def _row_sets(lesson: Lesson, config: AutoencoderConfig) -> list[np.ndarray]:
    """The rows of each search: a fold's, and lastly, if the search alone makes the model, all."""
    everything = [] if config.polish else [np.arange(len(lesson.inputs))]
    return [*(fold.train for fold in lesson.folds), *everything]


def _polished(
    lesson: Lesson, found: list[Net], history: np.ndarray, config: AutoencoderConfig, device: str
) -> Classifier:
    """Each fold's net is polished with each decay, and the validation rows pick one decay."""
    assert config.polish
    table, folds = (lesson.inputs, lesson.targets), len(lesson.folds)
    used = np.zeros((len(config.decay), folds, len(lesson.inputs)), bool)
    for number, fold in enumerate(lesson.folds):
        used[:, number, fold.train] = True
    starts, decays = found * len(config.decay), np.repeat(config.decay, folds).tolist()
    nets, _ = polish(starts, *table, np.vstack([*used]), decays, config.polish, device=device)
    tried = [nets[start : start + folds] for start in range(0, len(nets), folds)]
    chances = [_out_of_fold(lesson, own) for own in tried]
    rows = np.concatenate([fold.validation for fold in lesson.folds])
    actual = lesson.targets[rows].argmax(axis=1)[:, None]
    best = int(np.argmin([log_loss(actual, own[rows]) for own in chances]))
    nets, decay = tried[best], config.decay[best]
    if not lesson.bagged:  # the last fold has the most rows, and its net now learns the rest
        everything, iterations = np.ones_like(used[0, :1]), math.ceil(FURTHER * config.polish)
        nets, _ = polish(nets[-1:], *table, everything, [decay], iterations, device=device)
    return Classifier(nets, decay, history.mean(axis=0), chances[best])


def _out_of_fold(lesson: Lesson, nets: Sequence[Net]) -> np.ndarray:
    chances = np.full(lesson.targets.shape, np.nan)
    softmax = TargetScale(np.empty(0), np.empty(0), lesson.targets.shape[1]).decode
    for net, fold in zip(nets, lesson.folds, strict=True):
        chances[fold.validation] = softmax(Inference([net])(lesson.inputs[fold.validation])[0])
    return chances
