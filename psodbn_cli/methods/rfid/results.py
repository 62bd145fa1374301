"""Trained swarms as a model, blended with WKNN if that helps, with its entries and tables."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd

from psodbn_cli.compute.tasks import Arrays
from psodbn_cli.config.rfid import AUGMENTATION, RfidConfig
from psodbn_cli.errors import DivergedError
from psodbn_cli.formatting import number
from psodbn_cli.methods.base import Alternative, BaselineOptions, Fitted, Tables
from psodbn_cli.methods.dbn.cross_validation import CrossValidation
from psodbn_cli.methods.predictor import Predictor
from psodbn_cli.methods.preprocessing import fit_preprocessing
from psodbn_cli.methods.rfid.blending import (
    EUCLIDEAN,
    SORENSEN,
    ValidationTags,
    baseline_neighbours,
    choose_blend,
    choose_k,
    neighbours_of,
)
from psodbn_cli.methods.rfid.stages import KEEP_WEIGHTS, FoundNeighbours, Stages, TrainedSwarms
from psodbn_cli.methods.rfid.swarm import HISTORY
from psodbn_cli.methods.rfid.zones import wknn_zones
from psodbn_cli.methods.training_data import Fold
from psodbn_cli.model.ensemble import MAIN, Member, under
from psodbn_cli.model.neighbours import Blend, Blended, Neighbours
from psodbn_cli.model.nets import NetEnsemble, WeightedNet, split_arrays
from psodbn_cli.nets.net import Net


def describe(
    stages: Stages, trained: TrainedSwarms, found: FoundNeighbours, dimension: int
) -> Fitted:
    """Return a split's model, baselines and tables from its trained swarms."""
    config, data, rows = stages.config, stages.data, stages.validated
    if not all(np.isfinite(swarm["history"][-1, -1]) for _, swarm in trained.swarms):
        raise DivergedError("Training diverged. Lower dbn.learning_rate or dbn.pretrain_rate.")
    nets = _mean_of_nets(stages, trained, stages.refit or stages.folds)
    alone = Predictor(nets, _out_of_fold(stages, trained))
    tags = partial(ValidationTags, data.y[rows], alone.out_of_fold[rows])
    neighbours, elsewhere = found.kriged or (neighbours_of(data), found.elsewhere[EUCLIDEAN])
    blend = Blend()
    if config.blend.wknn:
        kinds = tags(elsewhere), tags(found.in_slots.get(EUCLIDEAN, elsewhere))
        blend = choose_blend(*kinds, config.blend.slots)
    member: Member = nets if blend == Blend() else Blended(nets, blend, neighbours)
    out_of_fold = alone.out_of_fold.copy()
    out_of_fold[rows] = blend(out_of_fold[rows], elsewhere)

    distance = SORENSEN if stages.survey.sparse else EUCLIDEAN
    k, baselines = _wknn_baselines(stages, found, distance, snaps=bool(blend.reach))
    if distance != EUCLIDEAN:
        plain = _wknn_baselines(stages, found, EUCLIDEAN, snaps=bool(blend.reach))[1]
        baselines["wknn_euclidean"] = plain["wknn"]
    history = _history([swarm for fold, swarm in trained.swarms if fold in stages.folds])
    dbn = "the same net trained" if trained.descent else "the model's own nets, which are trained"
    notes = [
        f"Errors are distances in the coordinates' units. wknn has the "
        f"{'Euclidean' if distance == EUCLIDEAN else 'Sørensen'} distance and k = {k}, chosen on "
        f"validation rows; dbn is {dbn} by gradient steps alone.",
        *_target_notes(config, history),
    ]
    curve = history[["iteration", "validation_error"]].to_dict("records")
    tables = {
        "history": history.to_dict("records"),
        "convergence": [{"method": "model"} | row for row in curve],
    }
    seconds = trained.seconds + stages.seconds
    if (descent := trained.descent) is None:
        baselines["dbn"] = replace(alone, seconds=seconds)
    elif descent.failed:
        notes.append("The dbn baseline diverged, and is left out.")
    else:
        baselines["dbn"] = replace(descent.predictor(), seconds=descent.seconds + stages.seconds)
        tables["convergence"] += _convergence(None, "dbn", descent)["convergence"]
    search = {"iterations": len(history), "best_fitness": history["best_fitness"].iloc[-1]}
    iterations = None if config.baselines.bp_epochs else config.pso.size[1]
    classifier, zones = None, {}
    if trained.zones:
        classifier = NetEnsemble(trained.zones.weighted_nets())
        zones[MAIN] = Predictor(classifier, trained.zones.out_of_fold)
        zones["wknn"] = wknn_zones(data, rows, distance, k)
    return Fitted(
        member,
        out_of_fold,
        _description(config, len(nets.members), blend, neighbours),
        {"hidden": list(stages.dbn.layers or ())}
        | stages.dbn.model_dump(include={"activation", "encoding", *AUGMENTATION})
        | {"dimension": dimension},
        validated=rows,
        held_out=True,
        in_sample=False,  # a reference fingerprint is its own nearest neighbour
        seconds=seconds,
        alternatives={"nets": Alternative(nets, alone.out_of_fold)} if member is not nets else {},
        variants={} if member is nets else {"nets_alone": alone},
        baselines=baselines,
        zone_classifier=classifier,
        zones=zones,
        baseline_options=_baseline_options(stages),
        baseline_tables=partial(_convergence, iterations) if data.number == 0 else None,
        details={
            "search": {"fitness": config.pso.fitness} | search,
            "augmentation": stages.trials,
            "in_model": [] if trained.descent else ["dbn"],  # baselines that are no rivals
            "wknn_k": k,
            "wknn_distance": distance,
            "blend": None if member is nets else asdict(blend),
        },
        tables=tables if data.number == 0 else {},
        notes=notes,
    )


def _wknn_baselines(
    stages: Stages, found: FoundNeighbours, distance: str, snaps: bool
) -> tuple[int, dict[str, Predictor]]:
    """Return the k that suits the kinds of tag that the model is meant for, and the baselines."""
    data, rows, slots = stages.data, stages.validated, stages.config.blend.slots
    kinds = [found.elsewhere] * (not slots) + [found.in_slots] * (slots or snaps)
    k = choose_k(data.y[rows], [kind[distance] for kind in kinds])
    neighbours = baseline_neighbours(data, distance)

    def wknn(k: int, seconds: float | None) -> Predictor:
        positions = data.blank_outputs()
        positions[rows] = found.elsewhere[distance].wknn(k)
        return Predictor(lambda x: neighbours.match(x, k).wknn(k), positions, seconds)

    return k, {"wknn": wknn(k, 0.0), "nearest": wknn(1, None)}


def _mean_of_nets(stages: Stages, trained: TrainedSwarms, folds: Sequence[Fold]) -> NetEnsemble:
    """Return the mean over these folds of each fold's mean net."""
    members = []
    for fold in folds:
        preprocessing = fit_preprocessing(stages.data, fold, str(stages.dbn.encoding))
        swarms = [swarm for trained_on, swarm in trained.swarms if trained_on == fold]
        nets = [
            Net(a, stages.dbn.activation) for s in swarms for a in split_arrays(under("net", s))
        ]
        members += [WeightedNet(net, preprocessing, 1 / len(nets)) for net in nets]
    return NetEnsemble(members)


def _out_of_fold(stages: Stages, trained: TrainedSwarms) -> np.ndarray:
    """Return each row's position by the nets of its fold; with one fold, every row's by those."""
    positions, folds = stages.data.blank_outputs(), stages.whole_folds
    for fold in folds:
        rows = fold.validation if folds[1:] else np.arange(len(positions))
        positions[rows] = _mean_of_nets(stages, trained, [fold])(stages.data.x[rows])
    return positions


def _history(swarms: Sequence[Arrays]) -> pd.DataFrame:
    """Return the swarms' mean by iteration. A swarm that has stopped keeps its last values."""
    longest = max(len(swarm["history"]) for swarm in swarms)
    padded = [s["history"].take(range(longest), axis=0, mode="clip") for s in swarms]
    iterations = pd.RangeIndex(1, longest + 1, name="iteration")
    return pd.DataFrame(np.mean(padded, axis=0), iterations, HISTORY).reset_index()


def _convergence(iterations: int | None, name: str, nets: CrossValidation) -> Tables:
    """Return the folds' mean validation error by epoch, or by its share of so many iterations."""
    epochs = nets.nets[0][1]["epochs"]
    places = np.ceil(epochs * iterations / epochs[-1]).astype(int) if iterations else epochs
    errors = np.mean([result["curve"] for _, result in nets.nets], axis=0)
    curve = dict(zip(places.tolist(), errors.tolist(), strict=True))
    rows = [{"method": name, "iteration": at, "validation_error": e} for at, e in curve.items()]
    return {"convergence": rows}


def _baseline_options(stages: Stages) -> BaselineOptions:
    """Return the published BP net, which by default takes as many steps as a particle."""
    dbn, pso, given = stages.dbn, stages.pso, stages.config.baselines
    batches = math.ceil(stages.folds[0].epoch / dbn.batch_size)
    net = {
        "hidden": given.bp_layers,
        "epochs": given.bp_epochs or math.ceil(pso.size[1] * (pso.gradient_steps or 1) / batches),
        "activation": "sigmoid",
    } | dbn.model_dump(include={"batch_size", "encoding", "learning_rate"})
    return BaselineOptions(net, folds=[stages.folds], training=KEEP_WEIGHTS)


def _description(config: RfidConfig, nets: int, blend: Blend, neighbours: Neighbours) -> str:
    method = config.pso.method.upper()
    how = f"{method} and gradient steps" if config.pso.gradient_steps else f"{method} alone"
    how = how if config.pso.swarms else "gradient steps"
    parts = [f"{'one net' if nets == 1 else f'the mean of {nets} nets'}, trained by {how}"]
    if blend.share:
        among = " on an interpolated radio map" if neighbours.by_direction else ""
        parts.append(f"blended with {blend.share:.0%} of WKNN (k = {blend.k}){among}")
    if blend.reach:
        parts.append(
            f"a tag whose signals are within {number(blend.reach, 2)} of a reference fingerprint "
            "gets its position (WKNN, k = 1), which validation prefers for tags in surveyed slots"
        )
    return "; ".join(parts)


def _target_notes(config: RfidConfig, history: pd.DataFrame) -> list[str]:
    if (target := config.pso.target_error) is None:
        return []
    fitness = history["best_fitness"].iloc[-1]
    return [
        f"The swarm {'reached' if fitness <= target else 'did not reach'} its target error of "
        f"{number(target)}: its fitness is {number(fitness)} after {len(history):,} iteration(s)."
    ]
