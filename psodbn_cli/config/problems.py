"""Validation errors in the words of the config file."""

import difflib
import reprlib
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from psodbn_cli.errors import InputError

Schema = TypeVar("Schema", bound=BaseModel)
_MAX_LISTED = 50


def validated(schema: type[Schema], settings: Any, source: str, **context: Any) -> Schema:
    """Return the settings as a `schema`, or raise one error that lists every problem."""
    try:
        return schema.model_validate(settings, context=context)
    except ValidationError as error:
        problems = _problems(error, schema)
    count = "a problem" if len(problems) == 1 else f"{len(problems)} problems"
    raise InputError("\n  ".join([f"{source} has {count}:", *problems]))


def _problems(error: ValidationError, schema: type[BaseModel]) -> list[str]:
    """Return a line for each key that has to change."""
    valid = list(_dotted_keys(schema))
    problems: dict[str, list[str]] = {}
    given: dict[str, str] = {}
    for details in error.errors()[:_MAX_LISTED]:
        parts = [part for part in details["loc"] if isinstance(part, str)]
        if details["type"] == "extra_forbidden":
            key = ".".join(parts)
            problems[key] = [f"unknown key{_key_hint(key, valid)}"]
            continue
        # A location also names the branches of unions, which mean nothing in a file.
        while parts and ".".join(parts) not in valid:
            parts.pop()
        short = details["type"] == "too_short"
        if short and details["ctx"]["actual_length"] < len(details["input"] or ()):
            continue  # short only because its items were refused
        items = [f", item {part + 1}" for part in details["loc"] if isinstance(part, int)]
        key = ".".join(parts) + "".join(items)
        problems.setdefault(key, []).append(_requirement(details))
        if details["type"] != "missing" and not isinstance(details["input"], dict):
            given.setdefault(key, f" (got {_shown(details['input'])})")
    return [
        f"{key or 'config'}: {', or '.join(dict.fromkeys(texts))}{given.get(key, '')}"
        for key, texts in problems.items()
    ]


def _requirement(details: ErrorDetails) -> str:
    if details["type"] == "missing":
        return "is required"
    if details["type"] == "model_type":
        return "should hold keys, as in {key: value}"
    text = details["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return (
        text.split(", unable to")[0]
        .replace("a valid tuple", "a list")
        .replace(" after validation", "")
        .removeprefix("Tuple ")
    )


def _shown(value: Any) -> str:
    return "null" if value is None else reprlib.repr(value)


def _key_hint(key: str, valid: list[str]) -> str:
    section, _, name = key.rpartition(".")
    siblings = {k.rpartition(".")[2]: k for k in valid if k.rpartition(".")[0] == section}
    if key in valid:
        return f"; in a file, write it as {section}: {{{name}: …}}"
    if close := difflib.get_close_matches(name.lower()[:100], siblings, n=1):
        return f"; did you mean {siblings[close[0]]}?"
    if misplaced := [k for k in valid if k.rpartition(".")[2] == name]:
        return f"; did you mean {' or '.join(misplaced)}?"
    return f"; the keys here are {', '.join(siblings)}" if siblings else ""


def _dotted_keys(schema: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in schema.model_fields.items():
        yield prefix + name
        for kind in (field.annotation, *get_args(field.annotation)):
            if type(kind) is type(BaseModel):
                yield from _dotted_keys(kind, f"{prefix}{name}.")
