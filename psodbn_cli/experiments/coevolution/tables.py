"""The content of this mode's files. Errors in them are on the scale that the net is trained on."""

from collections.abc import Mapping
from typing import Any

from psodbn_cli.data.features import BLANK
from psodbn_cli.experiments.coevolution.scoring import Scoring
from psodbn_cli.nets.net import Arrays
from psodbn_cli.nets.pruning import Cut

Row = dict[str, Any]


def history_rows(fit: Arrays) -> list[Row]:
    return [
        {"iteration": number, "best_fitness": best, "mean_fitness": mean, "diversity": diversity}
        for number, (best, mean, diversity) in enumerate(fit["history"].tolist(), 1)
    ]


def curve_rows(fits: Mapping[str, Arrays]) -> list[Row]:
    """Each method's error through evolution, back-propagation and the training after pruning."""
    rows = []
    for method, fit in fits.items():
        courses = {
            "evolution": enumerate(([best, None] for best in fit["history"][:, 0]), 1),
            "backprop": enumerate(fit["backprop"].tolist()),
            "final": enumerate(fit["final"].tolist()),
        }
        rows += [
            {"method": method, "stage": stage, "step": step, "train": train, "judged": judged}
            for stage, course in courses.items()
            for step, (train, judged) in course
        ]
    return rows


def cut_rows(fits: Mapping[str, Arrays]) -> list[Row]:
    """Every attempt to delete a neuron. Layers and neurons are numbered from 1."""
    cuts = [(method, Cut(*own)) for method, fit in fits.items() for own in fit["cuts"].tolist()]
    return [
        {"method": method}
        | cut._asdict()
        | {"layer": int(cut.layer) + 1, "neuron": int(cut.neuron) + 1}
        | {"accepted": bool(cut.accepted)}
        for method, cut in cuts
    ]


def network(scoring: Scoring) -> dict[str, Any]:
    """The saved net's weights before and after pruning, at full size: 0 is no link."""
    columns, features = scoring.schema.inputs, scoring.trial.problem.features
    inputs = [columns[source].name for source in features.numeric]
    for source, level in zip(features.indicated, features.levels, strict=True):
        column = columns[source]
        inputs.append(f"{column.name} {'blank' if level == BLANK else '= ' + column.levels[level]}")
    before, after = (
        [matrix[:, :-1] for matrix in scoring.layout.matrices(scoring.genes[name])]
        for name in ("unpruned", "model")
    )
    outputs = scoring.schema.classes or scoring.schema.targets
    return {"inputs": inputs, "outputs": outputs, "before": before, "after": after}
