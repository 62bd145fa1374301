"""Choosing WKNN's settings, and its part in the saved model, on validation rows.

A tag may lie anywhere, or sit in a surveyed slot. A row stands for the first kind when its whole
reference point is barred from its neighbours, and for the second when only the row itself is.
"""

from dataclasses import dataclass, replace

import numpy as np

from psodbn_cli.data.features import sample
from psodbn_cli.methods.rfid.sorensen import SorensenNeighbours
from psodbn_cli.methods.seeds import stream
from psodbn_cli.methods.selection import greedy_weights
from psodbn_cli.methods.training_data import Fold, TrainingData
from psodbn_cli.model.neighbours import Blend, Matches, Neighbours, directions
from psodbn_cli.nets.net import Arrays

EUCLIDEAN, SORENSEN = "euclidean", "sorensen"
NEIGHBOURS: dict[str, type[Neighbours | SorensenNeighbours]] = {
    EUCLIDEAN: Neighbours,
    SORENSEN: SorensenNeighbours,
}
KS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 25, 32)
REFERENCES = 50_000  # the most that are searched
BLEND_GAIN = 0.01  # the least for a blend, which predicts more slowly and holds the survey
SLOT_GAIN = 0.1  # the least for snapping to slots, since whether tags sit in them is a guess


def reference_rows(data: TrainingData) -> np.ndarray:
    return sample(np.arange(len(data.y)), REFERENCES)


def neighbours_of(data: TrainingData) -> Neighbours:
    rows = reference_rows(data)
    return Neighbours(data.x[rows], data.y[rows])


def baseline_neighbours(data: TrainingData, distance: str) -> Neighbours | SorensenNeighbours:
    rows = reference_rows(data)
    return NEIGHBOURS[distance](data.x[rows], data.y[rows])


@dataclass(frozen=True, eq=False)
class MatchTask:
    """Finds the neighbours of validation rows, at other points or at any point."""

    rows: np.ndarray
    distance: str
    in_slots: bool

    def __call__(self, data: TrainingData) -> Arrays:
        labels = np.arange(len(data.y)) if self.in_slots else data.splitter.groups
        barred = labels[self.rows], labels[reference_rows(data)]
        neighbours = baseline_neighbours(data, self.distance)
        return dict(vars(neighbours.match(data.x[self.rows], KS[-1], barred)))


@dataclass(frozen=True)
class KrigingTask:
    """Interpolates references between a fold's training points.

    It returns them or, with `validate`, their matches with the fold's validation rows.
    """

    fold: Fold
    validate: bool

    def __call__(self, data: TrainingData) -> Arrays:
        from psodbn_cli.data.rfid.radio_map import kriged_references  # imports SciPy

        rows = sample(self.fold.train, REFERENCES)
        rng = stream(data.seed("kriging", self.fold.name))
        positions, strengths = kriged_references(data.y[rows], data.x[rows], rng)
        references = {"strengths": directions(strengths), "positions": positions}
        if not self.validate:
            return references
        neighbours = Neighbours(references["strengths"], positions, by_direction=True)
        return dict(vars(neighbours.match(data.x[self.fold.validation], KS[-1])))


@dataclass(frozen=True)
class ValidationTags:
    """Validation rows as tags of one kind."""

    actual: np.ndarray
    estimates: np.ndarray  # by nets that never saw the row's point
    matches: Matches

    def distance(self, positions: np.ndarray) -> float:
        """Return the mean distance of these positions from the true ones."""
        return float(np.linalg.norm(positions - self.actual, axis=1).mean())

    def error(self, blend: Blend) -> float:
        return self.distance(blend(self.estimates, self.matches))

    def best_blend(self) -> Blend:
        """Return the selected mixture of the nets and WKNN, or no blend if it gains little."""
        blends = []
        for k in KS:
            outputs = np.stack([self.estimates, self.matches.wknn(k)])
            blends.append(Blend(k, float(greedy_weights(outputs, self.distance)[1])))
        blend = min(blends, key=self.error)
        return blend if self.error(blend) < (1 - BLEND_GAIN) * self.error(Blend()) else Blend()


def choose_blend(anywhere: ValidationTags, in_slots: ValidationTags, slots: bool | None) -> Blend:
    """Return the best blend. `slots` is what the user knows of where tags sit."""
    blend = (in_slots if slots else anywhere).best_blend()
    if slots is False:
        return blend

    def error(blend: Blend) -> float:
        return in_slots.error(blend) + (0 if slots else anywhere.error(blend))

    reaches = np.quantile(in_slots.matches.distances[:, 0], np.linspace(0.05, 1, 20))
    snapping = min((replace(blend, reach=float(r) + 1e-6) for r in reaches), key=error)
    gains = error(snapping) < (1 - SLOT_GAIN) * error(blend)
    return snapping if gains and (slots or _misses_the_slot(anywhere)) else blend


def choose_k(actual: np.ndarray, kinds: list[Matches]) -> int:
    """Return the k with which WKNN alone errs least, over the matches of these kinds of tag."""
    misses = {k: [matches.wknn(k) - actual for matches in kinds] for k in KS}
    return min(KS, key=lambda k: np.linalg.norm(misses[k], axis=2).mean())


def _misses_the_slot(tags: ValidationTags) -> bool:
    """Return whether the nets miss by more than the grid's spacing, so that snapping can help."""
    from psodbn_cli.data.rfid.radio_map import spacing  # imports SciPy

    return tags.error(Blend()) > spacing(tags.actual)
