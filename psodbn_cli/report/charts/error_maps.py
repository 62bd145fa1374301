"""Maps of the position error over a site, and the figures of `place`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from psodbn_cli.report.drawing import Chart, legend_above, panels, text_beside, whole_ticks
from psodbn_cli.report.labels import shortened
from psodbn_cli.report.style import BLUE, GREEN, GREY, NARROW, WIDE

if TYPE_CHECKING:
    from psodbn_cli.analysis.placement import Placement

PIXELS = 120  # along the site's longer side
NEAR_ROWS, NEAR_SHARE = 8, 0.04  # a pixel averages so many rows, or this share of them
COLOURED = 0.95  # the quantile at which the colours end, or one bad spot would wash out the rest
MOST_NAMED = 16


def error_map(
    positions: np.ndarray,
    errors: np.ndarray,
    readers: np.ndarray,
    reader_names: Sequence[str],
    axis_names: Sequence[str],
    unit: str,
) -> Figure:
    """Draw the local mean of the errors as seen from above, and blank where no position is near."""
    from scipy.spatial import KDTree

    plan = positions[:, :2]
    points, point_of = np.unique(plan, axis=0, return_inverse=True)
    tree, counts, sums = KDTree(points), np.bincount(point_of), np.bincount(point_of, errors)
    gap = np.median(tree.query(points, [min(3, len(points))])[0]) or 1.0
    low, high = plan.min(axis=0) - gap / 2, plan.max(axis=0) + gap / 2
    shape = np.ceil(PIXELS * (high - low) / (high - low).max()).astype(int)
    pixels = low + (np.indices(shape).T.reshape(-1, 2) + 0.5) * (high - low) / shape
    near = min(len(points), max(NEAR_ROWS, int(NEAR_SHARE * len(points))))
    distances, nearest = tree.query(pixels, [*range(1, near + 1)])
    weights = 1 - distances / (1.001 * distances[:, -1:] + 1e-12)
    means = (weights * sums[nearest]).sum(axis=1) / (weights * counts[nearest]).sum(axis=1)
    means[distances[:, 0] > 2 * gap] = np.nan

    spans = np.ptp(np.vstack([low, high, readers[:, :2]]), axis=0)
    inches = spans * min((WIDE - 1.8) / spans[0], 3.9 / spans[1])
    figure, (axes,) = panels(max(NARROW, inches[0] + 1.8), max(inches[1], 1.3) + 1.1)
    extent = (low[0], high[0], low[1], high[1])
    image = axes.imshow(means.reshape(shape[::-1]), "YlOrRd", origin="lower", extent=extent)
    image.set_clim(vmax=float(np.nanquantile(means, COLOURED)))
    figure.colorbar(image, label=f"Mean error ({unit})", shrink=0.8, extend="max")
    axes.set(xlabel=axis_names[0], ylabel=axis_names[1])
    axes.grid(False)
    if len(readers):
        axes.use_sticky_edges = False
        axes.margins(0.07)
        axes.plot(*readers[:, :2].T, "^", color=GREEN, mec="white", markersize=9, label="Reader")
        legend_above(figure, axes)
        labels: dict[tuple[float, ...], list[str]] = {}  # readers may hang one above the other
        for name, place in zip(reader_names, readers, strict=True):
            height = f" (z {place[2]:.3g})" if np.isfinite(place[2:]).any() else ""
            labels.setdefault(tuple(place[:2]), []).append(shortened(name, 14) + height)
        for (x, y), names in labels.items() if len(readers) <= MOST_NAMED else ():
            inwards = np.where([x, y] < (low + high) / 2, 1, -1)
            ha, va = "left" if inwards[0] > 0 else "right", "bottom" if inwards[1] > 0 else "top"
            box = {"color": "white", "alpha": 0.7, "pad": 1, "linewidth": 0}
            text_beside(axes, "\n".join(names), (x, y), 6 * inwards, ha=ha, va=va, size=7, bbox=box)
    return figure


def placement_charts(placement: "Placement", prefix: str = "") -> Iterator[Chart]:
    """Yield the map of the error to expect, and that error by the number of readers."""
    tags, readers = placement.tags, placement.readers.to_numpy()
    names = [str(number + 1) for number in range(len(readers))]
    positions, errors = tags[["x", "y"]].to_numpy(), tags["error"].to_numpy()
    figure = error_map(positions, errors, readers, names, ("x (m)", "y (m)"), "m")
    yield Chart(f"{prefix}error-map", "The error to expect", "", figure)

    figure, (axes,) = panels(NARROW, 3.3)
    table = placement.by_count
    axes.plot(table["readers"], table["placed"], "o-", color=BLUE, label="Placed by the swarm")
    axes.plot(table["readers"], table["usual"], "s--", color=GREY, label="Corners and mid-walls")
    axes.set(xlabel="Readers", ylabel="Expected mean error (m)", ylim=(0, None))
    whole_ticks(axes.xaxis)
    legend_above(figure, axes)
    yield Chart(f"{prefix}error-by-count", "Error by the number of readers", "", figure)
