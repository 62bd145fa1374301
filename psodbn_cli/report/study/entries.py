"""The models that a study compares: each alternative's net and ensemble, and the baselines."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from psodbn_cli.report.groups import Group
from psodbn_cli.report.labels import Labels, default_labels
from psodbn_cli.report.record import Record
from psodbn_cli.report.significance import PairingKey
from psodbn_cli.store.study import Arm

Role = Literal["net", "ensemble", "baseline"]

_KEY = list(PairingKey._fields)


@dataclass(frozen=True, eq=False)
class Entry:
    """One model of one alternative, over all its runs."""

    arm: Arm
    group: Group
    model: str  # its name in a run's files
    role: Role
    label: str
    scores: pd.DataFrame  # the columns of repeats.csv, with a row for each `PairingKey`

    @property
    def record(self) -> Record:
        """The run with the first seed."""
        return self.group.record

    @property
    def headline(self) -> dict[PairingKey, float]:
        """The headline score on each split."""
        values = self.scores[self.group.metric].dropna()
        return {PairingKey(*key): value for key, value in values.items()}

    @property
    def values(self) -> np.ndarray:
        return np.array([*self.headline.values()])

    @property
    def seeds(self) -> int:
        """The number of runs that gave it a score."""
        return int(self.scores.index.get_level_values("seed").nunique())

    @property
    def evaluations(self) -> list[int]:
        """How many candidates the optimiser scored in each run, if the mode has one."""
        return [
            search.get("trials") or search["iterations"] * run.config["pso"]["particles"]
            for run in self.group.runs
            if (search := run.result.get("search"))
        ]

    @property
    def settings(self) -> dict[str, Any]:
        """What was chosen for it in the first run."""
        result = self.record.result
        if self.role == "baseline":
            return dict(result.get("tuned", {}).get(self.model, {}))
        chosen = result["finals"]["pso-dbn"] if self.model == "pso-dbn" else None
        return dict(chosen or result["winner"])

    def column(self, split: str, key: str) -> pd.Series:
        """Return a score on the `test`, `validation` or `train` rows; blanks where unknown."""
        name = key if split == self.group.split else f"{split}_{key}"
        return self.scores.reindex(columns=[name])[name].astype(float)

    def gaps_to(self, other: "Entry") -> np.ndarray:
        """Return its headline score less the other's, on each split that both have."""
        ours, theirs = self.headline, other.headline
        return np.array([ours[key] - theirs[key] for key in theirs if key in ours])

    def equals(self, other: "Entry") -> bool:
        """Return whether these are one model with the same scores, on the splits that both have."""
        if (self.model, self.role) != (other.model, other.role):
            return False
        # Which rows count as training rows depends on the rest of a run's model.
        ours, theirs = self.scores.filter(regex="^(?!train_)").align(other.scores, "inner")
        return not ours.empty and ours.equals(theirs)


def entries_of(arm: Arm, group: Group, given: dict[str, str], first: Group) -> Iterator[Entry]:
    """Yield an alternative's net, its ensemble if it has one, and its baselines.

    `given` is the user's labels. An ablation's models are named like those of the `first` group.
    """
    table = pd.concat(
        run.table("repeats.csv").assign(test_rows=run.scored_fingerprint, seed=run.config["seed"])
        for run in group.runs
    )
    scores = {
        str(name): rows.drop(columns="method").set_index(_KEY)
        for name, rows in table.groupby("method", sort=False)
    }
    config, model = group.record.config, scores.pop("model")
    named_after = first.record.config if arm.without else config
    labels = Labels(given, default_labels(named_after, mixed=True))
    name = _net_name(config, scores)
    net = scores.get(name, model[:0])
    if name != "pso-dbn":  # such a part has no rows where it is the whole model
        net = pd.concat([net, model.drop(net.index)]).reindex(model.index)
    mixed = not net.equals(model) or "members" in group.record.result
    label = labels.model("pso-dbn")
    if name == "single" and arm.without != "pretraining":
        label = labels.column(labels.defaults["pso-dbn"].replace("-DBN", "-BP"))
    label = label if mixed else given.get("model", label)
    yield Entry(arm, group, name if name in scores else "model", "net", label, net)
    if mixed:
        yield Entry(arm, group, "model", "ensemble", labels.model("model"), model)
    for name in {name: None for run in group.runs for name in run.result["baselines"]}:
        yield Entry(arm, group, name, "baseline", labels.model(name), scores[name])


def _net_name(config: dict[str, Any], scored: Container[str]) -> str:
    """Return the name of the searched net in a run's files.

    Where pretraining is off, `pso-dbn` would be the winner with it switched on again. Where
    pretraining always diverged, there is none.
    """
    if "finals" not in config:
        return "nets_alone"
    return "pso-dbn" if config["dbn"]["pretrain_epochs"] and "pso-dbn" in scored else "single"
