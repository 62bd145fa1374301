"""The names that figures and tables give to models, columns and classes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from psodbn_cli.config.coevolution import METHODS
from psodbn_cli.methods.ecbo.method import VARIANTS

# Each baseline's label, and what it is.
BASELINES = {
    "mean": ("Mean", "the same guess for every row"),
    "ridge": ("Ridge", "ridge regression"),
    "logistic": ("Logistic", "logistic regression"),
    "boosting": ("Boosting", "gradient-boosted trees"),
    "dbn": ("DBN", "a plain DBN"),
    "bp": ("BP", "a plain net without pretraining"),
    "forest": ("Random forest", "a random forest"),
    "svr": ("SVR", "a support vector machine with a Gaussian kernel"),
    "knn": ("k-NN", "k-nearest neighbours"),
    "gp": ("GP", "a Gaussian process"),
    "elm": ("ELM", "an extreme learning machine"),
    "wknn": ("WKNN", "weighted k-nearest neighbours"),
    "wknn_euclidean": ("Euclidean WKNN", "WKNN by the plain distance in decibels"),
    "nearest": ("Nearest", "the nearest reference point"),
    "persistence": ("Persistence", "the last known value"),
    "drift": ("Drift", "the last known value plus the mean change"),
    "seasonal_naive": ("Seasonal naive", "the value one season earlier, by default the longest"),
    "smoothing": ("Smoothing", "exponential smoothing"),
}
_MODELS = {name: label for name, (label, _) in BASELINES.items()} | {
    "winner alone": "Winner alone",
    "nets": "Nets",
    "kernel": "Kernel",
    "trees": "Trees",
    "naive": "Naive",
    "noise_floor": "Noise floor",
    "hccga_bp": "HCCGA-BP",
    "hccga_bp_mean": "HCCGA-BP (mean rule)",
    "ccga_bp": "CCGA-BP",
    "ga_bp": "GA-BP",
    "fobs": "FOBS",
}
_UNIT = re.compile(r"[(\[（]([^()\[\]（）]+)[)\]）]\s*$")


@dataclass(frozen=True)
class Labels:
    """The user's `labels` and the models' default ones. A name with neither is its own label."""

    given: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, str] = field(default_factory=dict)

    def column(self, name: str) -> str:
        """Return the label of a column or a class."""
        return self.given.get(name, name)

    def model(self, name: str) -> str:
        """Return the label of a model. The user may refer to it by its name or its default."""
        default = self.defaults.get(name, name.replace("_", " "))
        return self.given.get(name) or self.column(default)

    def unit(self, name: str) -> str | None:
        """Return the unit in brackets at the end of a column's label, if there is one."""
        found = _UNIT.search(self.column(name))
        return found[1] if found else None

    def on_axis(self, name: str, most: int = 28) -> str:
        """Return a column's label, which is shortened unless the user gave it."""
        return shortened(self.column(name), 1000 if name in self.given else most)

    def unit_or_name(self, name: str, most: int = 28) -> str:
        """Return a column's unit or, if none is known, its label."""
        return self.unit(name) or self.on_axis(name, most)


PLAIN_NAMES = Labels()


def shortened(name: str, most: int = 28) -> str:
    """Return a user's name on one line, cut in the middle if it is too long for an axis."""
    name = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def optimiser_label(method: str) -> str:
    return method.capitalize() if method in ("random", "grid") else method.upper()


def default_labels(config: Mapping[str, Any], mixed: bool) -> dict[str, str]:
    """Return the models' default labels. A `mixed` model is not the searched net by itself."""
    net = _net_label(config)
    labels = _MODELS | {"pso-dbn": net, "nets_alone": net}
    for season in config["dataset"].get("seasons") or ():
        labels[f"seasonal_naive_{season}"] = f"Seasonal naive ({season})"
    labels["model"] = _mixture_label(config, net) if mixed else net
    if config["dataset"].get("task") == "classification":
        labels |= {"svr": "SVM", "mean": "Majority"}
    return labels


def _net_label(config: Mapping[str, Any]) -> str:
    if ecbo := config.get("ecbo"):
        return VARIANTS[ecbo["variant"]]
    if evolution := config.get("evolution"):
        settings = evolution["populations"], config["pruning"]["rule"]
        return next((_MODELS[name] for name in METHODS if METHODS[name] == settings), "Model")
    if not (pso := config.get("pso")):
        return "Model"
    no_swarm = pso.get("gradient_steps") and pso["particles"] == 1
    return f"{'Adam' if no_swarm else optimiser_label(pso['method'])}-DBN"


def _mixture_label(config: Mapping[str, Any], net: str) -> str:
    if "finals" not in config:
        return f"{net} + WKNN"
    finals = config["finals"]
    return "Ensemble" if finals["save"] == "ensemble" and not finals["point"] else "Best net"
