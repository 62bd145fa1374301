"""Validation errors in the words of the config file."""

import difflib
import reprlib
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

_MAX_LISTED = 50


def describe_problems(error: ValidationError, schema: type[BaseModel]) -> list[str]:
    """A line for each key that has to change."""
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
        if details["type"] == "too_short" and details["ctx"]["actual_length"] < len(
            details["input"] or ()
        ):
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


def nearest(word: str, choices: Iterable[str]) -> str | None:
    matches = difflib.get_close_matches(word.lower()[:100], list(choices), n=1)
    return matches[0] if matches else None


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
    if match := nearest(name, siblings):
        return f"; did you mean {siblings[match]}?"
    if misplaced := [k for k in valid if k.rpartition(".")[2] == name]:
        return f"; did you mean {' or '.join(misplaced)}?"
    return f"; the keys here are {', '.join(siblings)}" if siblings else ""


def _dotted_keys(schema: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in schema.model_fields.items():
        yield prefix + name
        for kind in (field.annotation, *get_args(field.annotation)):
            if type(kind) is type(BaseModel):
                yield from _dotted_keys(kind, f"{prefix}{name}.")
