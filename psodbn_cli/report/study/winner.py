"""The winning net of a study: its layers, and its losses in pretraining and fine-tuning."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

from psodbn_cli.report.drawing import Chart, log_if_wide, panels, text_beside
from psodbn_cli.report.study.entries import Entry
from psodbn_cli.report.study.record import Study
from psodbn_cli.report.style import BLUE, GREEN, INK, NARROW, ORANGE, WIDE, series_style
from psodbn_cli.store.study import LOSSES

MOST_NAMED, MOST_HIDDEN = 12, 7  # circles in a layer; the place of one then holds an ellipsis
_ACTIVATIONS = {"relu": "ReLU", "silu": "SiLU"}


def diagram(winner: Entry) -> Iterator[Chart]:
    record, settings = winner.record, winner.settings
    if not (hidden := [width for width in settings.get("hidden") or () if width]):
        return
    past = [f"past {target}" for target in record.targets if record.horizon]
    inputs = record.network.get("inputs") or past + record.inputs
    outputs = record.classes or record.targets
    widths = [len(inputs), *hidden, len(outputs)]
    drawn = [
        _drawn(width, MOST_HIDDEN if 0 < at <= len(hidden) else MOST_NAMED)
        for at, width in enumerate(widths)
    ]
    tallest = max(MOST_HIDDEN, *map(len, drawn))
    figure, (axes,) = panels(WIDE, 1.5 + 0.27 * tallest)
    heights = [np.arange(len(units)) - (len(units) - 1) / 2 for units in drawn]
    circles = [
        ys[[unit is not None for unit in units]] for ys, units in zip(heights, drawn, strict=True)
    ]
    links = [
        [(layer, start), (layer + 1, end)]
        for layer, ends in enumerate(pairwise(circles))
        for start, end in product(*ends)
    ]
    axes.add_collection(LineCollection(links, colors="#b9b9b9", linewidths=0.4, zorder=1))
    activation = settings.get("activation", "sigmoid")
    activation = _ACTIVATIONS.get(activation, activation)
    titles = [
        "Inputs" if record.horizon and not record.network else f"Inputs\n{len(inputs):,}",
        *(f"Hidden {number}\n{width:,} {activation}" for number, width in enumerate(hidden, 1)),
        f"Outputs\n{len(outputs):,} {'softmax' if record.classes else 'linear'}",
    ]
    colours = [GREEN, *[BLUE] * len(hidden), ORANGE]
    for layer, (title, colour) in enumerate(zip(titles, colours, strict=True)):
        axes.plot(
            [layer] * len(circles[layer]), circles[layer], "o", ms=11, mfc=colour, mec=INK, mew=0.6
        )
        for gap in np.setdiff1d(heights[layer], circles[layer]):
            axes.plot([layer] * 3, gap + np.array([-0.22, 0, 0.22]), ".", color=INK, ms=2.5)
        size = 8.5 - len(hidden) // 5 * 2
        axes.text(layer, -tallest / 2 - 0.1, title, ha="center", va="bottom", size=size)
    for layer, names, side, offset in (
        (0, inputs, "right", -10),
        (len(drawn) - 1, outputs, "left", 10),
    ):
        for unit, height in zip(drawn[layer], heights[layer], strict=True):
            if unit is not None:
                text = record.labels.on_axis(names[unit], 22)
                text_beside(axes, text, (layer, height), (offset, 0), ha=side)
    pretrained = settings.get(
        "pretrain_epochs", record.config.get("dbn", {}).get("pretrain_epochs")
    )
    for layer in range(len(hidden) if pretrained else 0):
        base, ends = tallest / 2 + 0.25, np.array([0.04, 0.04, 0.96, 0.96]) + layer
        axes.plot(ends, base + np.array([-0.2, 0, 0, -0.2]), color=INK, linewidth=0.7)
        axes.text(layer + 0.5, base + 0.15, f"RBM {layer + 1}", ha="center", va="top", size=8)
    axes.set(xlim=(-0.1, len(widths) - 0.9), ylim=(tallest / 2 + 0.9, -tallest / 2 - 1.3))
    axes.set_axis_off()
    footnote = f"{winner.label}, seed {record.config['seed']}."
    if additions := _additions(winner):
        footnote += f" Not drawn: {', '.join(additions)}."
    caption = "The net of the alternative with the best validation score."
    caption += " Other seeds may find other widths." * ("searched" in record.result)
    layers = [title.partition("\n")[0] for title in titles]
    data = pd.DataFrame({"layer": layers, "units": widths})
    yield Chart("network", "The winning network", caption, figure, footnote, data)


def losses(winner: Entry, study: Study) -> Iterator[Chart]:
    if not study.folder.has(LOSSES):
        return
    record = winner.record
    table = pd.read_csv(study.folder.path / LOSSES, dtype={"alternative": str})
    table = table[
        (table["alternative"] == winner.arm.name) & (table["seed"] == record.config["seed"])
    ]
    if table.empty:  # a report before the study's end may have another winner
        return
    of_rbm = table["curve"].str.startswith("RBM")
    stages = {"Pretraining": table[of_rbm], "Fine-tuning": table[~of_rbm]}
    stages = {name: rows for name, rows in stages.items() if len(rows)}
    figure, grid = panels(WIDE if len(stages) > 1 else NARROW, 3.0, columns=len(stages))
    for axes, (stage, rows) in zip(grid, stages.items(), strict=True):
        for place, (name, curve) in enumerate(rows.groupby("curve", sort=False)):
            marker, style = "." * (len(curve) < 5), series_style(place)
            axes.plot(curve["epoch"], curve["error"], label=name, marker=marker, **style)
        log_if_wide(axes, "y", rows["error"])
        error = record.fitness_label.removeprefix("Validation ")
        error = "Reconstruction MSE" if stage == "Pretraining" else error[0].upper() + error[1:]
        axes.set(title=stage, xlabel="Epoch", ylabel=error, xlim=(0, None))
        axes.legend(
            loc="lower right",
            bbox_to_anchor=(1, 0.98),
            ncols=3,
            borderpad=0,
            handlelength=1.5,
            columnspacing=0.8,
            handletextpad=0.4,
        )
    caption = (
        "One net of the winner, trained again with the same seed and rows to record its losses. "
        "Each RBM's error is on the batch that it is about to learn from, in its own inputs' units."
    )
    footnote = f"{winner.label}, seed {record.config['seed']}, one fold."
    data = table[["curve", "epoch", "error"]]
    yield Chart("losses", "Pretraining and training losses", caption, figure, footnote, data)


def _drawn(width: int, most: int) -> list[int | None]:
    """Return the units that get a circle, with None where others are left out."""
    return [*range(width)] if width <= most else [*range(most - 3), None, width - 2, width - 1]


def _additions(winner: Entry) -> list[str]:
    settings, config = winner.settings, winner.record.config
    bins = settings.get("bins") or (config.get("ecbo") or {}).get("bins") or 1
    parts = {
        "the several inputs that a forecast makes of each column": winner.record.horizon
        and not winner.record.network,
        f"the encoding of each input in up to {bins} bins": bins > 1,
        f"the {settings.get('projection')} projection": settings.get("projection", "none")
        != "none",
        "attention over the inputs": settings.get("attention"),
        "a linear path from inputs to outputs": settings.get("linear_path"),
        "residual links": settings.get("residual"),
        "which links were pruned": "links" in settings,
    }
    return [part for part, present in parts.items() if present]
