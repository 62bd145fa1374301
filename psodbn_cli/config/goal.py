"""The goal file of `optimise`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError

from psodbn_cli.config.loading import read_yaml
from psodbn_cli.config.problems import describe_problems
from psodbn_cli.config.section import Section, one_message
from psodbn_cli.errors import InputError

EXAMPLE = "goal: {Strength: max}"


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Texts = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Aims = Annotated[dict[str, Any], Field(min_length=1), one_message(f"write it as in {EXAMPLE}")]
Formulas = Annotated[dict[str, str | float], one_message("write it as in {Cost: 2 * Cement}")]
Values = Annotated[dict[str, Any], one_message("write it as in {Age: 28}")]
Bounds = Annotated[dict[str, list[Any]], one_message("write it as in {Cement: [150, 300]}")]
Constraints = Annotated[Texts, one_message('write it as in ["Water <= 0.5 * Cement"]')]


class GoalConfig(Section):
    """What to aim for and what to keep to. The values are read later, against a model's columns."""

    goal: Aims
    define: Formulas = Field(default_factory=dict)
    fixed: Values = Field(default_factory=dict)
    bounds: Bounds = Field(default_factory=dict)
    constraints: Constraints = ()
    whole: Texts | None = None  # None: the inputs that were whole in every training row
    max_distance: float = Field(1.0, gt=0)
    extrapolate: bool = False


def load_goal(goal: Path | Mapping[str, Any]) -> GoalConfig:
    """Return the goal in a file or a mapping, and report every problem of its form at once."""
    source = str(goal) if isinstance(goal, Path) else "The goal"
    settings = read_yaml(goal, "goal") if isinstance(goal, Path) else goal
    if not isinstance(settings, Mapping):
        raise InputError(f"{source} is no goal, which is YAML or a dict such as {EXAMPLE}.")
    try:
        # A section whose lines are all commented out reads as null.
        return GoalConfig.model_validate({k: v for k, v in settings.items() if v is not None})
    except ValidationError as error:
        problems = describe_problems(error, GoalConfig)
    raise InputError("\n  ".join([f"{source} has to change:", *problems]))
