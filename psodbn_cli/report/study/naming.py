"""Labels that tell the models of a study's alternatives apart."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from psodbn_cli.config.settings import PATH_KEYS
from psodbn_cli.report.labels import Labels, optimiser_label
from psodbn_cli.report.study.entries import Entry
from psodbn_cli.report.study.ranking import Ranking
from psodbn_cli.store.study import Arm


def with_distinct_labels(ranking: Ranking, given: Labels) -> Ranking:
    """Return the ranking with a label of its own for each entry that is shown."""
    labels: dict[Entry, str] = {}
    for entry in ranking.shown:
        label = _qualified(entry, ranking.shown, given)
        taken = label in labels.values()  # as when two files have one name
        labels[entry] = f"{label} #{len(labels) + 1}" if taken else label
    for entry in (entry for entry in ranking.entries if entry not in labels):
        shown = ranking.shown_as(entry)
        labels[entry] = labels[shown] if shown else _qualified(entry, ranking.shown, given)
    return Ranking([replace(entry, label=labels[entry]) for entry in ranking.entries])


def qualifiers(arm: Arm, optimiser: bool = True) -> list[str]:
    """Return a few words on each thing that sets an alternative apart."""
    if arm.without:
        return [f"no {arm.without}"]
    words = []
    for key, value in arm.values.items():
        last = key.rpartition(".")[2]
        if key == "pso.method":
            words += [optimiser_label(value)] * optimiser
        elif last in PATH_KEYS:
            words.append(Path(str(value)).name)
        else:
            text = ("off", "on")[value] if isinstance(value, bool) else value_text(key, value)
            namesakes = sum(other.rpartition(".")[2] == last for other in arm.values) > 1
            words.append(f"{key if namesakes else last.replace('_', ' ')} {text}")
    return words


def value_text(key: str, value: Any) -> str:
    """Return a varied value with every digit: as YAML, but `64-32` for fixed widths."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{k}: {value_text(k, v)}" for k, v in value.items()) + "}"
    if not isinstance(value, list):
        return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
    items = [value_text("", item) for item in value]
    widths = key.endswith(("layers", "hidden")) and all(map(str.isdigit, items))
    return "-".join(items) if widths else f"[{', '.join(items)}]"


def _qualified(entry: Entry, shown: Sequence[Entry], labels: Labels) -> str:
    """Return an entry's label with the words that tell it from others of that label."""
    others = [e for e in shown if e.arm is not entry.arm and not e.arm.without]
    # A lone ensemble must still say whose it is.
    if entry.role != "ensemble" or any(e.role == "ensemble" for e in others):
        others = [e for e in others if e.label == entry.label]
    if not (others or entry.arm.without):
        return entry.label
    optimisers = {each.arm.values.get("pso.method") for each in (entry, *others)}
    words = map(labels.column, qualifiers(entry.arm, optimiser=len(optimisers) > 1))
    return labels.column(f"{entry.label} ({', '.join(words) or entry.model})")
