"""What every part of a config has in common."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """An immutable group of settings that refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
