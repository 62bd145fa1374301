"""Which table to learn from, how to read it and how to split its rows."""

import codecs
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from psodbn_cli.config.section import Listed, Name, Section, as_name, one_message

Builtin = Literal[
    "concrete",
    "diabetes",
    "iris",
    "wine",
    "breast_cancer",
    "digits",
    "linnerud",
    "california_housing",
    "mackey_glass",
]
Task = Literal["regression", "classification"]
Decimal = Literal[".", ","]
RepeatedRows = Literal["together", "apart"]

MOST_WINDOWS = 1000
_FORECAST_KEYS = (
    *("lags", "moving_averages", "percent_change", "lagged", "known", "series"),
    *("clock", "seasons", "calendar", "smoothing", "samples"),
)


def _as_name_or_false(value: object) -> object:
    """Recognise `false`, which arrives from YAML as text like every value of `dataset`."""
    return False if str(value).lower() == "false" else as_name(value)


def _as_sheet(value: object) -> object:
    """Join a list of MATLAB variables with commas, which is how --sheet takes it too."""
    if isinstance(value, list | tuple) and value and all(isinstance(n, str) for n in value):
        return ",".join(value)
    return as_name(value)


def _as_lags(value: object) -> object:
    """Expand a single number to every lag up to it."""
    if value is None or isinstance(value, list | tuple):
        return value
    if not str(value).isdecimal() or int(str(value)) > MOST_WINDOWS:
        raise ValueError(f"give a count up to {MOST_WINDOWS}, or a list such as [1, 2, 24]")
    return tuple(range(1, int(str(value)) + 1))


Span = Annotated[int, Field(ge=2)]
Sheet = Annotated[str, BeforeValidator(_as_sheet)]
# None: the column is found from the table. False: there is no such column.
NameOrFalse = Annotated[
    str | Literal[False] | None,
    BeforeValidator(_as_name_or_false),
    one_message("give the name of one column, or false for none"),
]
Threshold = Annotated[
    Annotated[float, Field(gt=0, lt=1)] | Literal["f1"],
    one_message("give a probability between 0 and 1, or f1"),
]


class DatasetConfig(Section):
    """The table and the role of its columns. What is left unset is worked out from the file."""

    path: Path | None = None
    test_path: Path | None = None
    builtin: Builtin | None = None

    target: Listed[Name] = ()
    features: Listed[Name] = ()
    ignore: Listed[Name] = ()
    categorical: Listed[Name] = ()
    text: Listed[Name] = ()
    text_components: int | None = Field(None, ge=1, le=1000)
    task: Task | None = None
    positive: Name | None = None  # of two classes; None: the rarer
    threshold: Threshold | None = None  # the probability from which it is predicted
    cost_ratio: float | None = Field(None, gt=0, le=1e6)  # of missing it, over a false alarm
    target_scale: Literal["auto", "plain", "log", "robust"] = "auto"
    partial_targets: bool = True  # whether a row that lacks some targets trains the others
    case_sensitive: bool = False
    repeated_rows: RepeatedRows | None = None
    group: NameOrFalse = None
    time: NameOrFalse = None
    start: Name | None = None
    end: Name | None = None

    horizon: int | None = Field(None, ge=1)
    lags: Annotated[tuple[PositiveInt, ...] | None, BeforeValidator(_as_lags)] = None
    moving_averages: Listed[Span] = ()
    percent_change: bool = False
    lagged: Listed[Name] = ()
    difference: bool = True
    known: Listed[Name] = ()  # columns whose future values are known when a forecast is made
    series: Name | None = None  # the column that tells several series apart
    clock: bool | None = None  # whether steps follow the clock, and not the rows
    seasons: Listed[Span] | None = None
    calendar: bool | None = None
    smoothing: bool | None = None  # whether a forecast starts from exponential smoothing
    steps: Literal["all", "last"] = "all"  # of the horizon
    samples: int | None = Field(None, ge=100)  # the most forecasts to train on, and to test on

    sheet: Sheet | None = None
    test_sheet: Sheet | None = None
    encoding: str | None = None
    decimal: Decimal | None = None
    date_format: str | None = None
    header: bool | None = None
    title_rows: int | None = Field(None, ge=0, le=100)
    unit_rows: int | None = Field(None, ge=0, le=10)
    footer_rows: int | None = Field(None, ge=0)
    missing: Listed[Name] | None = None  # None: a value that may be a code stops the run

    @property
    def chooses_threshold(self) -> bool:
        """Whether validation rows are to choose the threshold."""
        return self.threshold == "f1" or self.cost_ratio is not None

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if self.threshold and self.cost_ratio:
            raise ValueError("cost_ratio chooses the threshold, so leave out one of the two")
        return self

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            if encoding is not None:
                codecs.encode("", encoding).decode(encoding)
        except (LookupError, TypeError, AttributeError):
            raise ValueError("not a text encoding; try utf-8, gbk or cp1252") from None
        return encoding

    @model_validator(mode="after")
    def _one_source(self, info: ValidationInfo) -> Self:
        in_memory = info.context and info.context.get("in_memory")
        if self.path is None and self.builtin is None and not in_memory:
            raise ValueError("give path (a data file) or builtin (a bundled data set)")
        if self.path is not None and self.builtin is not None:
            raise ValueError("give path or builtin, not both")
        if self.test_sheet is not None and self.path is None and self.test_path is None:
            raise ValueError("test_sheet needs a workbook in path or test_path")
        return self

    @model_validator(mode="after")
    def _forecast_has_a_horizon(self) -> Self:
        if self.horizon is None and (keys := [key for key in _FORECAST_KEYS if getattr(self, key)]):
            raise ValueError(f"{keys[0]} needs horizon, the number of steps to forecast ahead")
        if self.horizon and self.group:
            raise ValueError("horizon takes no group. To tell several series apart, set series")
        return self


class SplitConfig(Section):
    """`test` is a share of all labelled rows, `validation` a share of the rest."""

    test: float = Field(0.2, ge=0, lt=1)  # 0: the model learns from every row
    validation: float = Field(0.2, gt=0, lt=1)
    folds: int | None = Field(None, ge=1, le=100)  # None: the mode chooses; 1: one hold-out
    method: Literal["auto", "random", "chronological"] = "auto"
    test_rows: int | None = Field(None, ge=1)  # in each window, instead of the share
    train_rows: int | None = Field(None, ge=10)  # only the latest so many, validation included
    windows: int = Field(1, ge=1, le=1000)  # walk forward: the test period in so many parts
