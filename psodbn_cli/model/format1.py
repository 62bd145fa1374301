"""Reading models that were stored in format 1."""

from copy import deepcopy
from typing import Any

import numpy as np

from psodbn_cli.model.ensemble import prefixed
from psodbn_cli.model.plain import from_plain, to_plain
from psodbn_cli.nets.net import Arrays


def upgrade(description: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """Return a format-1 model as it is stored today. It predicts as it did.

    Its nets, which it kept at the top level, become a member of the kind `nets`.
    """
    description = deepcopy(description)
    scale = description.get("scale")
    for preprocessing in description["preprocessing"]:
        _upgrade_encoder(preprocessing["encoder"], scale)
    if scale:
        description["signal_range"] = {name: scale[name] for name in ("floor", "ceiling")}
    nets = {name: array for name, array in arrays.items() if name[0].isdigit()}
    others = {name: array for name, array in arrays.items() if name not in nets}
    if description["kind"] == "table":
        others["blanked_beyond"] = _blanked_beyond(description)
    member = {"kind": "nets", "description": description}
    if "neighbours.positions" in others:
        blended = {"member": member, "blend": description["blend"]}
        member = {"kind": "blended", "description": blended}
        references = {name: others.pop(f"neighbours.{name}") for name in ("strengths", "positions")}
        nets = prefixed("member", nets) | references
    return description | {"ensemble": member}, others | prefixed("ensemble", nets)


def _upgrade_encoder(encoder: dict[str, Any], scale: dict[str, Any] | None) -> None:
    """Put an encoder into today's terms, in place.

    It held an input between two limits, which is compression into a margin of 0, and took values
    beyond two wider limits as blank. Signals were scaled by `scale` before it got them.
    """
    features = encoder["features"]
    floor, low, high, ceiling = from_plain(np.ndarray, features["limits"])
    features["limits"] = to_plain(np.array([low, high, np.zeros_like(low)]))
    features["domain"] = to_plain(np.array([floor, ceiling]))
    if scale:
        encoder["scale"] = to_plain(from_plain(np.ndarray, encoder["scale"]) * scale["unit"])
        encoder["power"] = scale["power"]


def _blanked_beyond(description: dict[str, Any]) -> np.ndarray:
    """Return the (2, inputs) limits outside which a table model reads a blank."""
    features = description["preprocessing"][0]["encoder"]["features"]
    limits = np.repeat([[-np.inf], [np.inf]], len(description["schema"]["inputs"]), axis=1)
    limits[:, features["numeric"]["values"]] = from_plain(np.ndarray, features["domain"])
    return limits
