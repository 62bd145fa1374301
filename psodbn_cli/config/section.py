"""What every part of a config has in common."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, WrapValidator
from pydantic_core.core_schema import ValidatorFunctionWrapHandler


class Section(BaseModel):
    """An immutable group of settings that refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def filled(self, **defaults: Any) -> Self:
        """With these values wherever a setting was left at None."""
        missing = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return self.model_copy(update=missing)


def one_message(advice: str) -> WrapValidator:
    """For a setting with several forms, in place of a complaint about each."""

    def validate(value: Any, check: ValidatorFunctionWrapHandler) -> Any:
        try:
            return check(value)
        except ValidationError:
            raise ValueError(advice) from None

    return WrapValidator(validate)
