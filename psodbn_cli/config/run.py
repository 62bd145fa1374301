"""The settings that every mode has."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from psodbn_cli.config.dataset import DatasetConfig, SplitConfig
from psodbn_cli.config.section import Section, one_message


def _without_blanks(labels: Any) -> Any:
    """Return the labels without the blank ones, which bring back the default."""
    return {k: v for k, v in labels.items() if v} if isinstance(labels, dict) else labels or {}


LabelTexts = Annotated[
    dict[str, str],
    BeforeValidator(_without_blanks),
    one_message("give a text for each name, as in {Strength: Strength (MPa), model: Ours}"),
]


class RunConfig(Section):
    """Base of each mode's config."""

    mode: str
    seed: int = Field(0, ge=0, lt=2**32)
    dataset: DatasetConfig
    split: SplitConfig = SplitConfig()
    repeats: int | None = Field(1, ge=1, le=1000)  # None: the mode chooses
    # They change no result, so a run may be relabelled.
    labels: LabelTexts = Field({}, exclude=True)

    @property
    def splits(self) -> int:
        """How often the method is fitted: each repeat goes through every walk-forward window."""
        return (self.repeats or 1) * self.split.windows
