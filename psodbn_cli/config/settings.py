"""Settings as plain nested mappings, before or after a schema has checked them."""

from collections.abc import Mapping
from typing import Any

Settings = dict[str, Any]

PATH_KEYS = ("path", "test_path", "positions_path")
_SCALES = {"linear", "log", "choice"}


def override(settings: Settings, changes: Settings) -> Settings:
    """Merge `changes` into `settings`. A new source of data replaces the other kind."""
    dataset = changes.get("dataset")
    if isinstance(dataset, dict):
        for given, replaced in (("path", "builtin"), ("builtin", "path")):
            if dataset.get(given) is not None:
                settings = merged(settings, {"dataset": {replaced: None}})
    return merged(settings, changes)


def merged(base: Any, changes: Any) -> Any:
    """Return `base` with the values in `changes`, section by section."""
    if not (_is_section(base) and _is_section(changes)):
        return changes
    return base | {key: merged(base.get(key), value) for key, value in changes.items()}


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Settings:
    """Return nested settings as one mapping with dotted keys."""
    flat: Settings = {}
    for key, value in settings.items():
        if _is_section(value):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _is_section(value: Any) -> bool:
    """Tell whether a value holds settings. A range such as `{log: [0.001, 0.1]}` is one value."""
    return isinstance(value, Mapping) and not (len(value) == 1 and value.keys() <= _SCALES)
