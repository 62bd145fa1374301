"""The inputs that a goal allows, and how any row of inputs is moved among them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from psodbn_cli.analysis.formulas import Comparison, Formula
from psodbn_cli.analysis.support import Support
from psodbn_cli.model.domain import Domain

# In units of a condition's spread: what counts as met, and how far inside an inequality to aim.
TOLERANCE, INSIDE = 1e-10, 1e-8
STEPS, DIFFERENCE, DAMPING = 12, 1e-6, 1e-12  # of Gauss-Newton, where each input spans 1
SCALING_ROWS = 400  # that give a formula's spread
UNDEFINED = 1e3  # the violation of a formula that has no value


@dataclass(frozen=True)
class Limit:
    """A range for one input, or the labels that it may have. Limits of NaN keep it blank."""

    text: str
    input: int
    low: float = -np.inf
    high: float = np.inf
    labels: frozenset[float] | None = None
    assumed: bool = False  # it is a default, not the user's


@dataclass(frozen=True)
class Whole:
    """An input that takes whole numbers only."""

    text: str
    input: int


@dataclass(frozen=True)
class Constraint:
    comparison: Comparison

    @property
    def text(self) -> str:
        return f"constraints: {self.comparison.gap.text}"


@dataclass(frozen=True)
class Supported:
    """The requirement to stay near the training rows."""

    support: Support
    max_distance: float
    text = "the design lies near the training rows, and keeps to their linear relations"


Requirement = Limit | Whole | Constraint | Supported


class Region:
    """The rows of inputs that meet some requirements.

    A position is such a row, but with each label as its place among the allowed ones, and without
    the inputs that have only one choice.
    """

    def __init__(self, domain: Domain, requirements: Sequence[Requirement]) -> None:
        self._names, count = domain.names, len(domain.names)
        low, high = np.full(count, -np.inf), np.full(count, np.inf)
        whole, labels = np.zeros(count, bool), {}
        for name, seen in domain.levels.items():
            labels[self._names.index(name)] = np.array(seen, float)
        for rule in requirements:
            if isinstance(rule, Whole):
                whole[rule.input] = True
            elif isinstance(rule, Limit):
                low[rule.input] = np.maximum(low[rule.input], rule.low)
                high[rule.input] = np.minimum(high[rule.input], rule.high)
                if rule.labels is not None:
                    labels[rule.input] = np.intersect1d(labels[rule.input], [*rule.labels])
        # Where a side is open, the search starts within the training range.
        usual, never_filled = domain.extremes.copy(), np.isinf(domain.extremes[0])
        for index, codes in labels.items():
            if not np.isnan(low[index]) and domain.levels[self._names[index]]:
                labels[index] = codes = codes[(codes >= low[index]) & (codes <= high[index])]
                low[index], high[index] = usual[:, index] = 0, len(codes) - 1
                whole[index], never_filled[index] = True, False
        low[never_filled], high[never_filled] = np.nan, np.nan
        low, high = np.where(whole, [np.ceil(low), np.floor(high)], [low, high])

        self.empty = bool((low > high).any())
        self.free = np.flatnonzero(low < high)
        self._constant, self._limits = low, np.array([low, high])[:, self.free]
        self._labels = {i: codes for i, codes in labels.items() if not np.isnan(low[i])}
        self._whole = np.flatnonzero(whole[self.free])
        self.box = np.where(
            np.isfinite(self._limits), self._limits, np.clip(usual[:, self.free], *self._limits)
        )
        self.box[:, self._whole] += [[-0.49], [0.49]]  # so that the ends are as likely as the rest
        self._spans = np.maximum(np.ptp(self.box, axis=0), np.finfo(float).tiny)
        self._numeric = ~np.isin(self.free, [*self._labels])

        self._comparisons = [r.comparison for r in requirements if isinstance(r, Constraint)]
        self.supported = next((r for r in requirements if isinstance(r, Supported)), None)
        least, most = np.nan_to_num(domain.extremes, posinf=0, neginf=0)
        uniform = np.random.default_rng(0).uniform(least, most, (SCALING_ROWS, count))
        self._spreads = [spread(rule.gap(self.columns(uniform))) for rule in self._comparisons]

    def columns(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """Return the columns by name, as a formula takes them."""
        return dict(zip(self._names, x.T, strict=True))

    def steps(self, share: float) -> np.ndarray:
        """Return this share of each free input's range, but less than a label's distance."""
        return np.where(self._numeric, share * self._spans, 0.5)

    def rows(self, positions: np.ndarray) -> np.ndarray:
        """Return the (rows, inputs) that the positions stand for."""
        x = np.tile(self._constant, (len(positions), 1))
        x[:, self.free] = positions
        for index, codes in self._labels.items():
            x[:, index] = codes.take(np.rint(x[:, index]).astype(int), mode="clip")
        return x

    def positions(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return positions for rows of inputs, at random where a row has no allowed value."""
        means = np.ma.masked_invalid(x).mean(0).filled(np.nan)  # where distances put a blank
        x = np.where(np.isnan(x), means, x)
        for index, codes in self._labels.items():
            allowed = np.isin(x[:, index], codes)
            x[:, index] = np.where(allowed, np.searchsorted(codes, x[:, index]), np.nan)
        return np.where(np.isnan(x[:, self.free]), self.drawn(len(x), rng), x[:, self.free])

    def drawn(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return positions anywhere in the box."""
        return rng.uniform(self.box[0], self.box[1], (count, len(self.free)))

    def repaired(self, positions: np.ndarray) -> np.ndarray:
        """Return nearby positions that meet the limits, and if they can the constraints."""
        positions = np.clip(positions, *self._limits)
        movable, waiting = self._numeric.copy(), self._whole
        self._project(positions, movable)
        while len(waiting):  # the inputs that are not yet rounded make up for those that are
            rounded, waiting = np.array_split(waiting, 2)
            positions[:, rounded], movable[rounded] = np.rint(positions[:, rounded]) + 0.0, False
            self._project(positions, movable)
        return positions

    def violations(self, x: np.ndarray) -> np.ndarray:
        """Return how far each row is from meeting the constraints; 0 if it meets them."""
        excess = np.abs(self._excess(x)[0])
        return np.where(
            excess <= TOLERANCE, 0, np.nan_to_num(excess, nan=UNDEFINED, posinf=UNDEFINED)
        ).sum(1)

    def _excess(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return by how much each (row, condition) passes its limits, and the room between them."""
        columns, excess, room = self.columns(x), [], []
        for rule, scale in zip(self._comparisons, self._spreads, strict=True):
            excess.append(comparison_excess(rule, rule.gap(columns) / scale))
            room.append(0 if rule.relation == "==" else np.inf)
        if self.supported and len((relations := self.supported.support.relations).weights):
            values = self.supported.support.standardiser(x) @ relations.weights.T
            excess += [*(values - np.clip(values, *relations.limits)).T]
            room += [*np.ptp(relations.limits, axis=0)]
        return np.reshape(excess, (-1, len(x))).T, np.array(room)

    def _project(self, positions: np.ndarray, movable: np.ndarray) -> None:
        """Take the shortest steps that meet the linearised conditions, in place.

        A condition that was broken is held from then on, and so is an input that hit its limit.
        """
        rows, held = np.arange(len(positions)), np.array(False)
        freedom = np.tile(movable * self._spans, (len(rows), 1))
        for _ in range(STEPS):
            x = self.rows(positions[rows])
            excess, room = self._excess(x)
            broken = np.abs(excess) > TOLERANCE
            going = broken.any(1) & np.isfinite(excess).all(1) & freedom.any(1)
            if not going.any():
                return
            held = (held | broken | (room == 0))[going]
            rows, x, excess, freedom = rows[going], x[going], excess[going], freedom[going]
            excess += np.sign(excess) * np.minimum(INSIDE, room / 2)
            slopes = self._slopes(x) * freedom[:, None] * held[..., None]
            products = slopes @ slopes.swapaxes(1, 2)
            damping = DAMPING * (1 + np.trace(products, axis1=1, axis2=2))
            products += damping[:, None, None] * np.eye(len(room))
            steps = (slopes * np.linalg.solve(products, excess[..., None])).sum(1) * freedom
            wanted = positions[rows] - steps
            positions[rows] = np.clip(wanted, *self._limits)
            freedom *= positions[rows] == wanted

    def _slopes(self, x: np.ndarray) -> np.ndarray:
        """Return the (rows, conditions, free inputs) derivatives of the conditions."""
        columns, slopes = self.columns(x), []
        steps = dict(zip(np.take(self._names, self.free), DIFFERENCE * self._spans, strict=True))
        for rule, scale in zip(self._comparisons, self._spreads, strict=True):
            found = _derivatives(rule.gap, columns, steps)
            slopes.append(
                np.transpose([found.get(name, np.zeros(len(x))) for name in steps]) / scale
            )
        if self.supported:
            scaling = self.supported.support.standardiser
            for weights in self.supported.support.relations.weights / scaling.scale:
                by_input = np.zeros(len(self._names))
                by_input[scaling.numeric] = weights[: len(scaling.numeric)]
                slopes.append(np.tile(by_input[self.free], (len(x), 1)))
        return np.nan_to_num(np.stack(slopes, 1), posinf=0, neginf=0).clip(-1e100, 1e100)


def comparison_excess(comparison: Comparison, gaps: np.ndarray) -> np.ndarray:
    """Return the part of each scaled gap that the comparison does not allow."""
    if comparison.relation == "==":
        return gaps
    return np.maximum(gaps + INSIDE * (comparison.relation == "<"), 0)


def spread(values: np.ndarray) -> float:
    """Return a positive measure of how much the values differ, whatever a few huge ones do."""
    known = values[np.isfinite(values)]
    return float(len(known) and (np.ptp(np.quantile(known, [0.05, 0.95])) or np.ptp(known))) or 1.0


def _derivatives(
    formula: Formula, columns: dict[str, np.ndarray], steps: dict[str, float]
) -> dict[str, np.ndarray]:
    """Return the forward differences by each column that the formula reads and `steps` names."""
    names = [name for name in formula.names if name in steps]
    shifts = np.eye(len(names), len(names) + 1)[..., None]  # the last copy stays where it is
    shifted = {n: columns[n] + steps[n] * shift for n, shift in zip(names, shifts, strict=True)}
    values = formula(columns | shifted)
    with np.errstate(all="ignore"):
        return {name: (values[i] - values[-1]) / steps[name] for i, name in enumerate(names)}
