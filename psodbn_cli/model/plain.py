"""Dataclasses of arrays as JSON values, and back."""

from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

T = TypeVar("T")


def field_values(instance: Any) -> dict[str, Any]:
    """Return a dataclass's fields by name. As its `__getstate__`, it keeps caches out of copies."""
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def to_plain(value: Any) -> Any:
    """Return an array, or a dataclass or tuple that may hold some, as JSON values."""
    if isinstance(value, np.ndarray):
        return {"dtype": value.dtype.name, "shape": value.shape, "values": value.ravel().tolist()}
    if is_dataclass(value):
        return {name: to_plain(entry) for name, entry in field_values(value).items()}
    if isinstance(value, tuple):
        return tuple(map(to_plain, value))
    return value


def from_plain(kind: type[T], plain: Any) -> T:
    """Return the value of this type that `to_plain` turned into `plain`."""
    return _restored(kind, plain)


def _restored(kind: Any, plain: Any) -> Any:
    if plain is not None and kind in (np.ndarray, np.ndarray | None):
        return np.array(plain["values"], plain["dtype"]).reshape(plain["shape"])
    if get_origin(kind) is tuple:  # of one type
        return tuple(_restored(get_args(kind)[0], entry) for entry in plain)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: _restored(hints[name], value) for name, value in plain.items()})
    return plain
