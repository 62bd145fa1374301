"""From a YAML file and `--set` options to a valid config, and back."""

import os
from collections.abc import Iterable
from pathlib import Path
from pkgutil import resolve_name

from psodbn_cli.config.charset import encoding_of
from psodbn_cli.config.modes import DEFAULT_MODE, MODES
from psodbn_cli.config.problems import validated
from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.section import Section
from psodbn_cli.config.settings import PATH_KEYS, Settings, merged, override
from psodbn_cli.config.yaml_text import MAX_DEPTH, NO_BREAK, dump_yaml, parse_yaml
from psodbn_cli.errors import InputError

MAX_BYTES = 1_000_000


def load_config(path: Path, assignments: Iterable[str] = ()) -> RunConfig:
    """Return the config in a file, changed by `dotted.key=value` assignments."""
    return build_config(override(read_settings(path), parse_assignments(assignments)), str(path))


def read_settings(path: Path) -> Settings:
    """Return a config file's content, unchecked, with its paths made absolute."""
    settings = read_yaml(path, "config", " To continue a run, use `psodbn resume`.")
    if not isinstance(settings, dict):
        raise InputError(
            f"{path} is not a config: a YAML file under {MAX_BYTES // 10**6} MB with a `dataset:` "
            "key. `psodbn init DATA` writes one for a data file."
        )
    return anchored(settings, path.parent)


def read_yaml(path: Path, what: str, folder_hint: str = "") -> object:
    """Return the value in a YAML file, or None if it is plainly another kind of file."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        hint = folder_hint if path.is_dir() else ""
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}.{hint}") from None
    if len(content) > MAX_BYTES or path.suffix.lower() in (".csv", ".tsv"):
        return None
    encoding = encoding_of(content)
    text = content.decode(encoding).lstrip("\ufeff") if encoding else ""
    return parse_yaml(text.replace(NO_BREAK, " "), str(path))


def parse_assignments(assignments: Iterable[str]) -> Settings:
    """Return `--set` options as nested settings. Paths are relative to the working directory."""
    settings: Settings = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        keys = tuple(part.strip() for part in key.split("."))
        if is_label := keys[0] == "labels" and len(keys) > 1:  # a column's name may hold dots
            keys = "labels", key.partition(".")[2].strip()
        if not (equals and all(keys) and len(keys) <= MAX_DEPTH):
            raise InputError(f"--set {assignment}: write KEY=VALUE, as in --set pso.particles=10.")
        value = text.strip() if is_label else parse_yaml(text, f"--set {assignment}", under=keys)
        for part in reversed(keys):
            value = {part: value}
        settings = merged(settings, value)
    return anchored(settings, Path())


def build_config(settings: Settings, source: str, in_memory: bool = False) -> RunConfig:
    """Validate settings against their mode's schema, and report every problem at once.

    With `in_memory`, the settings need not name a data file.
    """
    mode = settings.get("mode") or DEFAULT_MODE
    if not isinstance(mode, str) or mode not in MODES:
        raise InputError(f"{source}: mode should be one of {', '.join(MODES)} (got {mode!r}).")
    schema: type[RunConfig] = resolve_name(MODES[mode].config)
    settings = _corrected(settings, schema) | {"mode": mode}
    return validated(schema, settings, source, in_memory=in_memory)


def settings_of(config: RunConfig) -> Settings:
    """Return a config as plain values, without its labels."""
    return config.model_dump(mode="json")


def config_text(config: RunConfig) -> str:
    """Return a config as the text of a YAML file."""
    return dump_yaml(settings_of(config) | {"labels": config.labels})


def _corrected(settings: Settings, schema: type[Section]) -> Settings:
    """Return the settings with null sections made empty, and `true` for a number made text."""
    fixed = dict(settings)
    for name in settings.keys() & schema.model_fields.keys():
        value, kind = settings[name], schema.model_fields[name].annotation
        if isinstance(kind, type) and issubclass(kind, Section):
            if value is None or isinstance(value, dict):  # null: all its lines are commented out
                fixed[name] = _corrected(value or {}, kind)
        elif isinstance(value, bool) and kind in (int, float, int | None, float | None):
            fixed[name] = str(value).lower()  # or it would pass for 0 or 1
    return fixed


def anchored(settings: Settings, directory: Path) -> Settings:
    """Return the settings with their paths made absolute, from this directory."""
    dataset = settings.get("dataset")
    if not isinstance(dataset, dict):
        return settings
    paths = {
        key: _absolute(dataset[key], directory)
        for key in PATH_KEYS
        if isinstance(dataset.get(key), str) and "\0" not in dataset[key]
    }
    return merged(settings, {"dataset": paths})


def _absolute(name: str, directory: Path) -> str:
    path = directory / os.path.expanduser(name)  # noqa: PTH111  (Path's raises on "~$book.xlsx")
    return str(path.parent.resolve() / path.name)  # a link keeps its own suffix
