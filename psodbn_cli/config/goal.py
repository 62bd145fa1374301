"""The goal file of `optimise`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from psodbn_cli.config.loading import read_yaml
from psodbn_cli.config.problems import validated
from psodbn_cli.config.section import Listed, Section, one_message
from psodbn_cli.errors import InputError

EXAMPLE = "goal: {Strength: max}"


Aims = Annotated[dict[str, Any], Field(min_length=1), one_message(f"write it as in {EXAMPLE}")]
Formulas = Annotated[dict[str, str | float], one_message("write it as in {Cost: 2 * Cement}")]
Values = Annotated[dict[str, Any], one_message("write it as in {Age: 28}")]
Bounds = Annotated[dict[str, list[Any]], one_message("write it as in {Cement: [150, 300]}")]
Constraints = Annotated[Listed[str], one_message('write it as in ["Water <= 0.5 * Cement"]')]


class GoalConfig(Section):
    """What to aim for and what to keep to. The values are read later, against a model's columns."""

    goal: Aims
    define: Formulas = Field(default_factory=dict)
    fixed: Values = Field(default_factory=dict)
    bounds: Bounds = Field(default_factory=dict)
    constraints: Constraints = ()
    whole: Listed[str] | None = None  # None: the inputs that were whole in every training row
    max_distance: float = Field(1.0, gt=0)
    extrapolate: bool = False


def load_goal(goal: Path | Mapping[str, Any]) -> GoalConfig:
    """Return the goal in a file or a mapping, and report every problem of its form at once."""
    source = str(goal) if isinstance(goal, Path) else "The goal"
    settings = read_yaml(goal, "goal") if isinstance(goal, Path) else goal
    if not isinstance(settings, Mapping):
        raise InputError(f"{source} is no goal, which is YAML or a dict such as {EXAMPLE}.")
    # A section whose lines are all commented out reads as null.
    return validated(GoalConfig, {k: v for k, v in settings.items() if v is not None}, source)
