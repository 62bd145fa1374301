"""The `labels` of a run or a study. They live in its config.yaml, and may change at any time."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from psodbn_cli.config.loading import read_settings
from psodbn_cli.config.run import LabelTexts
from psodbn_cli.config.yaml_text import dump_yaml
from psodbn_cli.errors import InputError
from psodbn_cli.store.folder import CONFIG, RunFolder


def read_labels(folder: RunFolder) -> dict[str, str]:
    path = folder.path / CONFIG
    return checked_labels(read_settings(path).get("labels"), str(path)) if path.exists() else {}


def write_labels(folder: RunFolder, labels: Mapping[str, str]) -> None:
    settings = read_settings(folder.path / CONFIG) | {"labels": dict(labels)}
    folder.write_bytes(CONFIG, dump_yaml(settings).encode())


def checked_labels(given: Any, source: str) -> dict[str, str]:
    try:
        return TypeAdapter(LabelTexts).validate_python(given)
    except ValidationError as error:
        raise InputError(f"{source}: labels: {error.errors()[0]['ctx']['error']}.") from None
