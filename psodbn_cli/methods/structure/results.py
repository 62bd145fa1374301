"""What a finished search and final round say of themselves: entries, tables and notes."""

from dataclasses import asdict, replace
from typing import Any, get_args

import numpy as np

from psodbn_cli.config.structure import MemberKind
from psodbn_cli.data.forecasting.samples import SMOOTHING
from psodbn_cli.formatting import counted, number
from psodbn_cli.methods.base import Alternative, Fitted, Row, Tables
from psodbn_cli.methods.dbn.cross_validation import CrossValidation
from psodbn_cli.methods.dbn.hyperparameters import widths_text
from psodbn_cli.methods.predictor import Predictor, ScoresOf
from psodbn_cli.methods.selection import Mixture, mixed_out_of_fold
from psodbn_cli.methods.structure.finals import Round
from psodbn_cli.methods.structure.importance import importance_rows
from psodbn_cli.methods.structure.search import Search
from psodbn_cli.model.ensemble import Ensemble, Member
from psodbn_cli.model.nets import NetEnsemble


def describe(search: Search, final: Round) -> Fitted:
    winner, first = final.winner, search.data.number == 0
    tables = {"finals": _finals_rows(search, final)}
    if first:
        nets = enumerate(final.finalists, 1)
        tables["curves"] = [r for n, f in nets for r in _curves(f"finalist {n}", f)["curves"]]
        tables["importance"] = importance_rows(search, final)
    alone = winner.predictor()
    pretraining = {
        "with" if nets.params.pretrain_epochs else "without": None
        if nets.failed
        else {
            "validation": nets.error,
            "test": ScoresOf(alone if nets is winner else nets.predictor(), "test"),
        }
        for nets in sorted((winner, final.ablation), key=lambda nets: -nets.params.pretrain_epochs)
    }
    details = _details(search, final)
    alternatives = {
        name: Alternative(_member(final, mixture), mixed_out_of_fold(mixture))
        for name, mixture in final.alternatives.items()
    }
    saved = {name: Predictor(*alternative) for name, alternative in alternatives.items()}
    shares = _shares(final.model)
    measures: dict[str, Any] = {"pretraining": pretraining}
    if len(kinds := [kind for kind in get_args(MemberKind) if kind in saved]) > 1:
        measures["members"] = {
            kind: {"weight": shares.get(kind, 0.0)} | _both_scores(saved[kind]) for kind in kinds
        }
    if search.data.semi_supervised:
        mixtures = {"with": final.model, "without": final.supervised}
        measures["unlabelled"] = {
            name: _both_scores(Predictor(_member(final, parts), mixed_out_of_fold(parts)))
            if parts
            else None
            for name, parts in mixtures.items()
        }
    variants = {"pso-dbn": saved["pso-dbn"]} if "pso-dbn" in saved else {}
    if final.model != {final.components[winner]: 1.0}:
        variants["single"] = alone
    return Fitted(
        _member(final, final.model),
        mixed_out_of_fold(final.model),
        _description(final),
        asdict(winner.params) | {"parameters": search.size(winner.params)},
        held_out=len(winner.specs[0]) == 1 and shares.keys() == {"nets"},
        alternatives=alternatives,
        variants=variants,
        baseline_options=final.baseline_options,
        baseline_tables=_curves if first else None,
        details=details,
        measures=measures,
        tables=tables,
        notes=_notes(search, final, details["finals"]),
    )


def _both_scores(predictor: Predictor) -> dict[str, Any]:
    return {"validation": ScoresOf(predictor, "validation"), "test": ScoresOf(predictor, "test")}


def _member(final: Round, mixture: Mixture) -> Member:
    """Return the mixture as one member. All its nets become one, which encodes rows only once."""
    nets, members, weights = [], list[Member](), []
    for part, weight in mixture.items():
        if isinstance(member := final.refitted.get(part, part.member), NetEnsemble):
            nets += [replace(net, weight=weight * net.weight) for net in member.members]
        else:
            members.append(member)
            weights.append(weight)
    if nets:
        members.append(NetEnsemble(nets))
        weights.append(sum(net.weight for net in nets))
    return Ensemble(members, weights) if members[1:] else members[0]


def _shares(mixture: Mixture) -> dict[str, float]:
    """Return the weight of each kind of member, heaviest first."""
    shares: dict[str, float] = {}
    for part, weight in mixture.items():
        shares[part.kind] = shares.get(part.kind, 0.0) + weight
    return dict(sorted(shares.items(), key=lambda share: -share[1]))


def _details(search: Search, final: Round) -> dict[str, Any]:
    winner, ranked = final.winner, search.ranked()
    return {
        "searched": list(search.space.describe(winner.params)),
        "search": {
            "fitness": search.config.fitness.metric,
            "iterations": search.history[-1]["iteration"],
            "trials": len(search.trials),
            "candidates": len(search.fitness),
            "stopped": len(search.stopped),
            "failed": len(search.fitness) - len(ranked),
        },
        "finals": {
            "finalists": len(final.finalists),
            "mean": winner.error,
            "sd": float(np.std(winner.errors, ddof=1)) if winner.errors[1:] else None,
            "search_rank": ranked.index(final.candidates[final.finalists.index(winner)]) + 1,
            "overturned": winner is not final.finalists[0],
            "pso-dbn": final.dbn and asdict(final.dbn.params),
        },
    }


def _description(final: Round) -> str:
    saved = (final.refitted.get(part, part.member) for part in final.model)
    finalists = [member for member in saved if isinstance(member, NetEnsemble)]
    nets, shares = sum(len(member.members) for member in finalists), _shares(final.model)
    widths, names = widths_text(final.winner.params.hidden), {"nets": counted(nets, "net")}
    if len(shares) > 1:
        parts = ", ".join(
            f"{names.get(kind, kind)} ({share:.0%})" for kind, share in shares.items()
        )
        model = f"an ensemble chosen on validation rows: {parts}"
    elif not nets:
        model = f"the {next(iter(shares))} member alone, with no DBN"
    elif len(finalists) > 1:
        model = (
            f"an ensemble of {len(finalists)} finalists ({nets} nets), chosen on validation rows"
        )
    elif final.point:
        model = (
            f"one {widths} net, point {final.point} of pareto.csv (finals.point=null undoes that)"
        )
    else:
        model = f"one {widths} net" if nets == 1 else f"the mean of the winner's {nets} nets"
    return (
        f"{model}; the nets are retrained on all training rows"
        if final.refitted and nets
        else model
    )


def _notes(search: Search, final: Round, finals: dict[str, Any]) -> list[str]:
    winner, ablation, label = final.winner, final.ablation, f"validation {search.metric_name}"
    if len(search.data.schema.targets) > 1:
        label = f"standardised {label}"
    elif SMOOTHING in search.data.simple_forecasts:
        label = f"scaled {label}"
    spread = "" if finals["sd"] is None else f" ± {number(finals['sd'], 2)} over seeds"
    notes = [f"The winner's {label} is {number(winner.error)}{spread}."]
    if len(final.finalists) > 1:
        notes[0] += (
            f" The final round overturned the search, where its rank was {finals['search_rank']}."
            if finals["overturned"]
            else " The search ranked it first too."
        )
    if not ablation.failed:
        pretrained = bool(winner.params.pretrain_epochs)
        with_, without = (winner, ablation) if pretrained else (ablation, winner)
        notes.append(
            f"It {'is' if pretrained else 'is not'} pretrained; its {label} is "
            f"{number(with_.error)} with and {number(without.error)} without pretraining."
        )
    if final.dbn is ablation:
        notes.append("pso-dbn is the winner with pretraining switched on.")
    elif final.dbn and final.dbn is not winner:
        notes.append(f"pso-dbn is finalist {final.finalists.index(final.dbn) + 1} of finals.csv.")
    if final.failed:
        notes.append(
            f"Left out of the ensemble after a numerical error: {', '.join(final.failed)}."
        )
    if final.cut or search.share < 1:
        notes.append("Training was cut down to fit the budget, the baselines' too.")
    return notes


def _finals_rows(search: Search, final: Round) -> list[Row]:
    """Return a row per finalist and seed. The search's best is the first."""
    rows, ranked = [], search.ranked()
    weights = {nets: final.model.get(part, 0.0) for nets, part in final.components.items()}
    for place, (params, nets) in enumerate(zip(final.candidates, final.finalists, strict=True), 1):
        candidate = {"finalist": place, "search_rank": ranked.index(params) + 1} | search.row(
            params
        )
        for seed, error in enumerate(nets.errors):
            failed = nets.of_seed(seed).failed
            outcome = {
                "seed": seed + 1,
                "validation": error,
                "epoch": None if failed else nets.of_seed(seed).kept_epoch(),
                "winner": nets is final.winner,
                "weight": weights.get(nets, 0.0),
                "status": "failed" if failed else "ok",
            }
            rows.append(search.label | candidate | outcome)
    return rows


def _curves(name: str, nets: CrossValidation) -> Tables:
    """Return the validation error of each of these nets as it trained."""
    power = 0.5 if nets.measure == "mse" else 1
    rows = [
        {"net": name, "seed": seed, "fold": fold, "epoch": epoch, "validation": error**power}
        for seed, results in enumerate(nets.results, 1)
        for fold, result in enumerate(results, 1)
        if "curve" in result
        for epoch, error in zip(result["epochs"].tolist(), result["curve"].tolist(), strict=True)
    ]
    return {"curves": rows}
