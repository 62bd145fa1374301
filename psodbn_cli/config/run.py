"""The settings that every mode has."""

from pydantic import Field

from psodbn_cli.config.dataset import DatasetConfig, SplitConfig
from psodbn_cli.config.section import Section


class RunConfig(Section):
    """Base of each mode's config."""

    mode: str
    seed: int = Field(0, ge=0, lt=2**32)
    dataset: DatasetConfig
    split: SplitConfig = SplitConfig()
