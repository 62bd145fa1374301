"""The result of an evaluation, for every mode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from psodbn_cli.evaluation.metrics import Scores, sample_sd, summarise


@dataclass(frozen=True)
class Result:
    """The content of result.json. Scores are in the target's own units.

    Without test rows, `test` is None, and `baselines` and `variants` hold validation scores.
    """

    mode: str
    metric: str  # the key of the headline score
    winner: dict[str, Any]  # the settings that were chosen
    description: str  # a few words on the model
    test: Scores | None
    validation: Scores | None
    train: Scores | None
    baselines: dict[str, Scores]
    variants: dict[str, Scores]  # parts of the model, such as its winner alone, and yardsticks
    rows: dict[str, int]
    details: dict[str, Any] = field(default_factory=dict)  # the method's, for the first split
    measures: dict[str, Any] = field(default_factory=dict)  # its entries that are means over splits
    notes: list[str] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)  # sentences on data that was left out
    sd: dict[str, Any] | None = None  # of the scores, over several splits
    repeats: list[dict[str, Any]] = field(default_factory=list)  # each of those splits

    @property
    def scores(self) -> Scores:
        """The model's test scores or, without test rows, its validation scores."""
        return self.test or self.validation or {}

    @property
    def model_scores(self) -> dict[str, Scores]:
        """The scores of the `model` and, in a structure search, of `pso-dbn`."""
        dbn = self.variants.get("pso-dbn")
        return {"model": self.scores} | ({"pso-dbn": dbn} if dbn else {})

    def to_json(self) -> dict[str, Any]:
        first = {"mode": self.mode, "metric": self.metric, "winner": self.winner}
        spread = {"sd": self.sd, "repeats": self.repeats} if self.repeats else {}
        words = {"notes": self.notes, "omissions": self.omissions}
        entries = first | {"model": self.description} | self._averaged() | {"rows": self.rows}
        return entries | self.details | spread | words

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], **more: Any) -> Self:
        """Return the result in a result.json. The method's own entries all become `details`."""
        entries = {"description": saved["model"]} | {k: v for k, v in saved.items() if k != "model"}
        known = {f.name: entries.pop(f.name) for f in fields(Result) if f.name in entries}
        scored = [k for k, v in entries.items() if isinstance(v, Mapping) and saved["metric"] in v]
        variants = {name: entries.pop(name) for name in scored}
        return cls(**known, variants=variants, details=entries, **more)

    def _averaged(self) -> dict[str, Any]:
        sides = {"test": self.test, "validation": self.validation, "train": self.train}
        return sides | self.variants | {"baselines": self.baselines} | self.measures


def mean_result(results: Sequence[Result], windows: int) -> Result:
    """Return the first split's result, with the mean and SD of its scores over all splits."""
    first = results[0]
    if any(result.metric == "accuracy" for result in results):  # a split may have no AUC
        first = replace(first, metric="accuracy")
    if "confusion" in first.details:
        confusion = np.sum([result.details["confusion"] for result in results], axis=0)
        first = replace(first, details=first.details | {"confusion": confusion.tolist()})
    if len(results) == 1:
        return first
    # Where a split lacks a variant, such as the winner alone, that is its model.
    names = dict.fromkeys(name for result in results for name in result.variants)
    results = [replace(r, variants=dict.fromkeys(names, r.scores) | r.variants) for r in results]
    entries = [
        {key: scores for key, scores in result._averaged().items() if scores is not None}
        for result in results
    ]
    means, side = summarise(entries, np.mean), "test" if first.test else "validation"
    return replace(
        first,
        test=means.get("test"),
        validation=means.get("validation"),
        train=means.get("train"),
        baselines=means["baselines"],
        variants={name: means[name] for name in names},
        measures={name: means[name] for name in first.measures},
        sd=summarise(entries, sample_sd),
        repeats=[
            {"winner": r.winner, "test": r.test, side: r.scores, "baselines": r.baselines}
            | {name: scores for name, scores in r.model_scores.items() if name != "model"}
            for r in results
        ],
        notes=[_averaging_note(len(results) // windows, windows), *first.notes],
    )


def flat_scores(scores: Mapping[str, Any]) -> dict[str, float]:
    """Return the overall scores, then those of each class or target as `<score>_<name>`."""
    overall = {key: value for key, value in scores.items() if isinstance(value, float)}
    parts = (scores.get("per_class") or scores.get("per_target", {})).items()
    return overall | {f"{k}_{n}": v for n, each in parts for k, v in each.items()}


def _averaging_note(repeats: int, windows: int) -> str:
    if windows == 1:
        return f"Scores are over {repeats} repeats. The winner and the saved model are the first's."
    times = f" and {repeats} repeats" if repeats > 1 else ""
    return (
        f"Scores are over {windows} walk-forward windows{times}, each trained anew. "
        "The winner and the saved model are the latest window's."
    )
