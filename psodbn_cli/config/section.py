"""The base class of a config's sections, and the kinds of value that several of them take."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WrapValidator

T = TypeVar("T")
MOST_LAYERS, MOST_UNITS = 16, 16_384


class Section(BaseModel):
    """An immutable group of settings that refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def filled(self, **defaults: Any) -> Self:
        """Return a copy with these values wherever a setting was left at None."""
        missing = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return self.model_copy(update=missing)


def one_message(advice: str) -> WrapValidator:
    """Return a validator that gives this advice, in place of a complaint about each form."""

    def validate(value: Any, check: Callable[[Any], Any]) -> Any:
        try:
            return check(value)
        except ValidationError:
            raise ValueError(advice) from None

    return WrapValidator(validate)


def as_name(value: object) -> object:
    """Turn a number into text, since a column may be called 2020."""
    return str(value) if isinstance(value, int | float) else value


def as_list(value: object) -> object:
    """Turn a single value into a list of one, and null into an empty list."""
    if value is None:
        return ()
    return value if isinstance(value, list | tuple) else (value,)


def as_seconds(given: Any) -> Any:
    """Turn a time such as 90s or 1h30m into seconds."""
    if not isinstance(given, str):
        return given
    amount = r"(\d+(?:\.\d+)?) *(h|m|s)(?:ours?|rs?|in(?:ute)?s?|ec(?:ond)?s?)? *"
    if not re.fullmatch(f"(?:{amount})+", given.lower()):
        raise ValueError("give a time such as 90s, 10m or 1h30m")
    unit = {"h": 3600, "m": 60, "s": 1}
    return sum(float(number) * unit[name] for number, name in re.findall(amount, given.lower()))


Listed = Annotated[tuple[T, ...], BeforeValidator(as_list)]
Name = Annotated[str, BeforeValidator(as_name)]
Widths = Annotated[
    Listed[Annotated[int, Field(ge=1, le=MOST_UNITS, strict=True)]],
    Field(min_length=1, max_length=MOST_LAYERS),
]
