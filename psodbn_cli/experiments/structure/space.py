"""The search space: points of the unit box, and the recipes they stand for."""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from psodbn_cli.config.ranges import Range
from psodbn_cli.config.structure import DbnConfig
from psodbn_cli.experiments.dbn.recipe import Recipe, widths_text


class Space:
    """Has a dimension for each setting with a range. `dbn` must be resolved."""

    def __init__(self, dbn: DbnConfig) -> None:
        assert dbn.layers and dbn.depth
        layers = range(max(dbn.depth.values))
        self.ranges: dict[str, Range] = {
            "depth": dbn.depth,
            **{f"width{i + 1}": dbn.layers[min(i, len(dbn.layers) - 1)] for i in layers},
            **{f.name: own for f in fields(Recipe) if (own := getattr(dbn, f.name, None))},
        }
        self.searched = {name: own for name, own in self.ranges.items() if not own.fixed}

    @property
    def levels(self) -> np.ndarray:
        """The number of values along each dimension, 0 where it is continuous."""
        return np.array([_levels(own) for own in self.searched.values()])

    def recipe(self, position: np.ndarray) -> Recipe:
        shares = dict(zip(self.searched, position.tolist(), strict=True))
        return _recipe(
            {name: _value(own, shares.get(name, 0)) for name, own in self.ranges.items()}
        )

    def largest(self) -> Recipe:
        """An upper bound on the size of the nets."""
        values = {name: max(own.values) for name, own in self.ranges.items()}
        piecewise = "piecewise" in self.ranges["encoding"].values
        return _recipe(values | {"encoding": "piecewise" if piecewise else "standard"})

    def position(self, settings: Mapping[str, Any]) -> np.ndarray:
        """The point nearest to these settings; mid-range in those that are not given."""
        return np.array([_share(own, settings.get(name)) for name, own in self.searched.items()])

    def describe(self, recipe: Recipe) -> dict[str, Any]:
        """`hidden` and the other searched settings, as columns of a table."""
        others = {name: getattr(recipe, name) for name in self.searched if hasattr(recipe, name)}
        return {"hidden": widths_text(recipe.hidden), **others}


def _recipe(values: dict[str, Any]) -> Recipe:
    widths = [values.pop(name) for name in list(values) if name.startswith("width")]
    return Recipe(tuple(widths[: values.pop("depth")]), **values).canonical()


def _levels(own: Range) -> int:
    if own.scale == "choice":
        return len(own.values)
    return own.values[1] - own.values[0] + 1 if isinstance(own.values[0], int) else 0


def _ends(own: Range) -> tuple[float, float]:
    """Whole numbers are widened by half a step, so that the ends are as likely as the rest."""
    margin = 0.5 if isinstance(own.values[0], int) else 0
    low, high = own.values[0] - margin, own.values[1] + margin
    return (math.log(low), math.log(high)) if own.scale == "log" else (low, high)


def _value(own: Range, share: float) -> Any:
    if own.scale == "choice":
        return own.values[min(int(share * len(own.values)), len(own.values) - 1)]
    low, high = _ends(own)
    value = low + share * (high - low)
    value = math.exp(value) if own.scale == "log" else value
    # Three digits read well, and let particles that have settled meet in the cache.
    value = round(value) if isinstance(own.values[0], int) else float(f"{value:.3g}")
    return min(max(value, own.values[0]), own.values[1])


def _share(own: Range, value: Any) -> float:
    if value is None:
        return 0.5
    if own.scale == "choice":
        numeric = not isinstance(value, str)
        gaps = [abs(option - value) if numeric else option != value for option in own.values]
        return (gaps.index(min(gaps)) + 0.5) / len(gaps)
    low, high = _ends(own)
    value = min(max(value, own.values[0]), own.values[1])
    return ((math.log(value) if own.scale == "log" else value) - low) / (high - low)
