"""Settings that are either fixed or searched.

In YAML: `0.1` is fixed, `[0, 0.3]` a linear range, `{log: [0.001, 0.1]}` a logarithmic one and
`{choice: [0, 5, 20]}` a choice. For a setting that is no number, a plain list is a choice.
"""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import GetPydanticSchema, TypeAdapter, ValidationError
from pydantic_core import core_schema


@dataclass(frozen=True)
class Range:
    """The values that a setting may take. A fixed setting is a choice of one."""

    scale: Literal["linear", "log", "choice"]
    values: tuple[Any, ...]  # the two ends, or the choices

    @property
    def fixed(self) -> bool:
        return len(self.values) == 1

    def plain(self) -> Any:
        """Return the range as a config writes it."""
        if self.fixed:
            return self.values[0]
        bare = self.scale == "linear" or isinstance(self.values[0], str | bool)
        return list(self.values) if bare else {self.scale: list(self.values)}


def choice(*values: Any) -> Range:
    return Range("choice", tuple(dict.fromkeys(values)))


def between(low: float, high: float, scale: Literal["linear", "log"] = "linear") -> Range:
    return Range(scale, (low, high)) if low != high else choice(low)


def range_of(values: Any, numeric: bool = True) -> GetPydanticSchema:
    """Return the annotation of a `Range` field whose values have this type."""
    schema = core_schema.no_info_plain_validator_function(
        lambda given: _parse(given, TypeAdapter(values), numeric),
        serialization=core_schema.plain_serializer_function_ser_schema(Range.plain),
    )
    return GetPydanticSchema(lambda _source, _handler: dict(schema))


def _parse(given: Any, adapter: TypeAdapter[Any], numeric: bool) -> Range:
    if isinstance(given, Range):
        return given
    if isinstance(given, list | tuple):
        given = {"linear" if numeric else "choice": given}
    elif not isinstance(given, dict):
        given = {"choice": [given]}
    scale, values = next(iter(given.items()), (None, None))
    scales = ("linear", "log", "choice") if numeric else ("choice",)
    if len(given) != 1 or scale not in scales or not values or not isinstance(values, list | tuple):
        forms = "[low, high], {log: [low, high]} or {choice: [a, b]}" if numeric else "a list"
        raise ValueError(f"give one value, or search it with {forms}")
    try:
        values = [adapter.validate_python(value) for value in values]
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"].removeprefix("Input ")) from None
    if scale == "choice":
        return choice(*values)
    if len(values) != 2 or values[0] > values[1]:
        raise ValueError("a range is [low, high]; for a list of values write {choice: [a, b, c]}")
    if scale == "log" and values[0] <= 0:
        raise ValueError("a log range must start above 0")
    return between(values[0], values[1], "log" if scale == "log" else "linear")
