"""The parts that an ablation takes out of each mode's method, and the settings that do it."""

from collections.abc import Callable
from typing import Any

from psodbn_cli.config.loading import settings_of
from psodbn_cli.config.rfid import AUGMENTATION
from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.settings import Settings, flatten
from psodbn_cli.evaluation.plan import Plan
from psodbn_cli.methods.forecasts import suited_kinds
from psodbn_cli.methods.training_data import TrainingData

Ablations = dict[str, dict[str, Any]]  # by part: values by dotted key


def ablations(plan: Plan, resolve: Callable[[Settings], RunConfig]) -> Ablations:
    """Return the settings that take out each part that the planned run has.

    `resolve` gives the config that results from some values. Other defaults may follow from those,
    and are held at what they were, so that only the part differs.
    """
    parts = _BY_MODE.get(plan.config.mode, lambda config, data: {})(plan.config, plan.first.data)
    before, found = flatten(settings_of(plan.config)), {}
    for part, values in parts.items():
        if values:
            after = flatten(settings_of(resolve(values)))
            found[part] = {key: v for key, v in before.items() if after.get(key) != v} | values
    return found


def _structure(config: Any, data: TrainingData) -> Ablations:
    dbn, finals = config.dbn, config.finals
    epochs = max(dbn.epochs.values) if dbn.epochs.fixed else None
    brief = {"finals.top_k": 1, "finals.seeds": 1, "finals.epochs": epochs}
    has_round = (finals.top_k, finals.seeds, finals.epochs) != tuple(brief.values())
    members = suited_kinds(finals.members, data) if finals.mixes else []
    return {
        "swarm": _if(config.pso.method != "random", {"pso.method": "random"}),
        "pretraining": _if(any(dbn.pretrain_epochs.values), {"dbn.pretrain_epochs": 0}),
        "final round": _if(has_round, brief),
        "encoding": _if(dbn.encoding.values != ("standard",), {"dbn.encoding": "standard"}),
        **{
            kind: _if(members[1:], {"finals.members": [k for k in members if k != kind]})
            for kind in members
        },
    }


def _rfid(config: Any, data: TrainingData) -> Ablations:
    dbn, pso = config.dbn, config.pso
    plain = {f"dbn.{key}": False if key == "radio_map" else 0 for key in AUGMENTATION}
    augments = pso.gradient_steps and any(getattr(dbn, key) != 0 for key in AUGMENTATION)
    alone = {"pso.particles": 1} if pso.gradient_steps else {"pso.method": "random"}
    return {
        "swarm": _if(pso.particles > 1 and pso.method != "random", alone),
        "pretraining": _if(dbn.pretrain_epochs, {"dbn.pretrain_epochs": 0}),
        "encoding": _if(dbn.encoding != "standard", {"dbn.encoding": "standard"}),
        "augmentation": _if(augments, plain),
    }


def _ecbo(config: Any, data: TrainingData) -> Ablations:
    ecbo = config.ecbo
    unpolished = {"ecbo.polish": 0, "ecbo.decay": ecbo.search_decay}
    return {
        "search": _if(ecbo.iterations > 1, {"ecbo.iterations": 1}),
        "polish": _if(ecbo.polish, unpolished),
        "encoding": _if(ecbo.encoding != "standard", {"ecbo.encoding": "standard"}),
    }


def _coevolution(config: Any, data: TrainingData) -> Ablations:
    return {
        "evolution": _if(config.evolution.populations != "none", {"evolution.populations": "none"}),
        "pruning": _if(config.pruning.rule != "none", {"pruning.rule": "none"}),
    }


def _if(present: object, values: dict[str, Any]) -> dict[str, Any]:
    return values if present else {}


_BY_MODE: dict[str, Callable[[Any, TrainingData], Ablations]] = {
    "structure": _structure,
    "rfid": _rfid,
    "ecbo": _ecbo,
    "coevolution": _coevolution,
}
