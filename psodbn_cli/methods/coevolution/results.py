"""Finished nets as a model, entries and tables. Errors in the tables are on the training scale."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from psodbn_cli.compute.tasks import Arrays, Done
from psodbn_cli.config.coevolution import CoevolutionConfig
from psodbn_cli.data.features import BLANK
from psodbn_cli.data.forecasting.samples import SMOOTHING
from psodbn_cli.methods.base import Fitted, Row, history_rows
from psodbn_cli.methods.coevolution.fitting import preprocessing_of
from psodbn_cli.methods.coevolution.sizing import layout_of
from psodbn_cli.methods.dbn.hyperparameters import widths_text
from psodbn_cli.methods.forecasts import hedged, simple_forecasts
from psodbn_cli.methods.predictor import Predictor, ScoresOf
from psodbn_cli.methods.selection import Component, mixed_out_of_fold
from psodbn_cli.methods.training_data import Fold, TrainingData
from psodbn_cli.model.ensemble import Ensemble
from psodbn_cli.model.nets import NetEnsemble, WeightedNet
from psodbn_cli.nets.links import LinkLayout
from psodbn_cli.nets.pruning import Cut


def describe(
    config: CoevolutionConfig, data: TrainingData, fold: Fold, done: Mapping[str, Done]
) -> Fitted:
    """Return a split's `Fitted`. `done` holds the fit of the `model`, then of each variant."""
    layout, fits = layout_of(config, data), {name: fit.arrays for name, fit in done.items()}
    preprocessing = preprocessing_of(data, fold, config.network.scaling)
    genes = {name: fit["pruned"] for name, fit in fits.items()}
    genes["unpruned"] = fits["model"]["unpruned"]

    def member(genes: np.ndarray) -> NetEnsemble:
        return NetEnsemble([WeightedNet(layout.shrunk(genes), preprocessing)])

    predictors, sizes, scores = {}, {}, {}
    for name, weights in genes.items():
        net, out_of_fold = member(weights), data.blank_outputs()
        out_of_fold[fold.validation] = net(data.x[fold.validation])
        predictors[name] = predictor = Predictor(net, out_of_fold)
        links = int(np.count_nonzero(weights[layout.is_link]))
        sizes[name] = {"neurons": sum(layout.hidden(weights)), "links": links}
        scores[name] = {
            "validation": ScoresOf(predictor, "validation"),
            "test": ScoresOf(predictor, "test"),
        }

    label = _label(config, data.number)
    hidden = layout.hidden(genes["model"])
    saved = fits["model"]["saved"]
    tables = {
        "history": [label | row for row in history_rows(fits["model"]["history"])],
        "fits": [
            label
            | {"method": name, "hidden": widths_text(layout.hidden(genes[name]))}
            | sizes[name]
            | {"evolved_error": fit["backprop"][0, 0]}
            | scores[name]
            for name, fit in fits.items()
        ],
        "timings": [label | {"method": n, "seconds": round(done[n].seconds, 4)} for n in done],
    }
    if data.number == 0:
        tables |= {"curves": _curve_rows(fits), "pruning": _cut_rows(fits)}
    pruning = {
        "before": sizes["unpruned"] | scores["unpruned"],
        "after": sizes["model"] | scores["model"],
        "error_ratio": fits["model"]["error_ratio"].item(),
    }
    description = f"one {widths_text((layout.widths[0], *hidden, layout.widths[-1]))} net"
    model = Component("nets", member(saved), predictors["model"].out_of_fold)
    smoothing = simple_forecasts(data, [SMOOTHING], fold.validation)
    mixture = hedged(data, {model: 1.0}, smoothing if len(fold.validation) else [])
    if len(mixture) > 1:
        description += f" ({mixture[model]:.0%}) and exponential smoothing"
    members = [part.member for part in mixture]
    return Fitted(
        Ensemble(members, list(mixture.values())) if members[1:] else members[0],
        mixed_out_of_fold(mixture),
        description,
        {
            "hidden": hidden,
            "links": sizes["model"]["links"],
            "parameters": len(layout.active(saved)),
        },
        held_out=True,
        baselines={name: predictors[name] for name in fits if name != "model"},
        measures={"methods": {name: sizes[name] for name in fits}, "pruning": pruning},
        tables=tables,
        documents={"network": _network(data, layout, genes["unpruned"], saved)},
    )


def _label(config: CoevolutionConfig, number: int) -> Row:
    """Return the columns that tell a split's rows from those of the others."""
    repeat, window = divmod(number, windows := config.split.windows)
    label = {"repeat": repeat + 1} if config.repeats != 1 else {}
    return label | {"window": windows - window} if windows > 1 else label


def _curve_rows(fits: Mapping[str, Arrays]) -> list[Row]:
    """Return each fit's errors in evolution, back-propagation and the training after pruning."""
    rows = []
    for method, fit in fits.items():
        stages = {
            "evolution": enumerate(([best, None] for best in fit["history"][:, 0]), 1),
            "backprop": enumerate(fit["backprop"].tolist()),
            "final": enumerate(fit["final"].tolist()),
        }
        rows += [
            {"method": method, "stage": stage, "step": step, "train": train, "judged": judged}
            for stage, errors in stages.items()
            for step, (train, judged) in errors
        ]
    return rows


def _cut_rows(fits: Mapping[str, Arrays]) -> list[Row]:
    """Return every attempt to delete a neuron. Layers and neurons are numbered from 1."""
    cuts = [(method, Cut(*cut)) for method, fit in fits.items() for cut in fit["cuts"].tolist()]
    return [
        {"method": method}
        | cut._asdict()
        | {"layer": int(cut.layer) + 1, "neuron": int(cut.neuron) + 1}
        | {"accepted": bool(cut.accepted)}
        for method, cut in cuts
    ]


def _network(
    data: TrainingData, layout: LinkLayout, before: np.ndarray, after: np.ndarray
) -> dict[str, Any]:
    """Return the saved net's weights before and after pruning, at full size: 0 is no link."""
    columns, features = data.schema.inputs, data.features
    inputs = [columns[source].name for source in features.numeric]
    for source, level in zip(features.indicated, features.levels, strict=True):
        column = columns[source]
        inputs.append(f"{column.name} {'blank' if level == BLANK else '= ' + column.levels[level]}")
    weights = {
        name: [matrix[:, :-1] for matrix in layout.matrices(genes)]
        for name, genes in (("before", before), ("after", after))
    }
    return {"inputs": inputs, "outputs": data.schema.classes or data.schema.targets} | weights
