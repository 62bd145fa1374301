"""Which table to learn from, how to read it and how to split its rows."""

import codecs
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from psodbn_cli.config.section import Section

Builtin = Literal[
    "diabetes", "iris", "wine", "breast_cancer", "digits", "linnerud", "california_housing"
]
Task = Literal["regression", "classification"]
Decimal = Literal[".", ","]


def _as_name(value: object) -> object:
    """YAML reads a column called 2020 as a number."""
    return str(value) if isinstance(value, int | float) else value


def _as_list(value: object) -> object:
    if value is None:
        return ()
    return value if isinstance(value, list | tuple) else (value,)


Name = Annotated[str, BeforeValidator(_as_name)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_as_list)]


class DatasetConfig(Section):
    """The table and the role of its columns. What is left unset is worked out from the file."""

    path: Path | None = None
    test_path: Path | None = None
    builtin: Builtin | None = None

    target: Names = ()
    features: Names = ()
    ignore: Names = ()
    categorical: Names = ()
    task: Task | None = None
    group: Name | None = None
    time: Name | None = None

    sheet: Name | None = None
    test_sheet: Name | None = None
    encoding: str | None = None
    decimal: Decimal | None = None
    date_format: str | None = None
    header: bool | None = None
    missing: Names = ()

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
    def _one_source(self) -> Self:
        if self.path is None and self.builtin is None:
            raise ValueError("give path (a data file) or builtin (a bundled data set)")
        if self.path is not None and self.builtin is not None:
            raise ValueError("give path or builtin, not both")
        if self.test_sheet is not None and self.path is None and self.test_path is None:
            raise ValueError("test_sheet needs a workbook in path or test_path")
        return self


class SplitConfig(Section):
    """`test` is a share of all labelled rows, `validation` a share of the rest."""

    test: float = Field(0.2, gt=0, lt=1)
    validation: float = Field(0.2, gt=0, lt=1)
    folds: int | None = Field(None, ge=1, le=100)  # None: the mode chooses; 1: one hold-out
    method: Literal["auto", "random", "chronological"] = "auto"
