"""A model as files: JSON and safetensors, never pickle."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import safetensors.numpy

from psodbn_cli.errors import InputError
from psodbn_cli.nets.net import Arrays
from psodbn_cli.store import atomic
from psodbn_cli.store.folder import DamagedRunError, RunFolder, is_run_file

FORMAT = 2
DESCRIPTION, ARRAYS = "model.json", "nets.safetensors"


class Storable(Protocol):
    """What writing needs of a `Model`."""

    kind: ClassVar[str]

    @property
    def alternatives(self) -> Mapping[str, object]: ...

    def named(self, name: str) -> Self: ...

    def store(self) -> tuple[dict[str, Any], Arrays]: ...


def model_files(model: Storable) -> dict[str, bytes]:
    """Return a saved model's files, by name. Each alternative is a subfolder."""
    description, arrays = model.store()
    # safetensors copies an array's memory as it lies, whatever its strides.
    content = safetensors.numpy.save({name: np.asarray(a, order="C") for name, a in arrays.items()})
    body = {"format": FORMAT, "kind": model.kind, **description}
    text = json.dumps(body | {"checksum": checksum(body, content)}, allow_nan=False)
    files = {DESCRIPTION: text.encode(), ARRAYS: content}
    for name in model.alternatives:
        files |= {f"{name}/{file}": data for file, data in model_files(model.named(name)).items()}
    return files


def save_model(folder: RunFolder, model: Storable) -> None:
    """Write the model of a run."""
    folder.write_directory("model", model_files(model))


def write_model(path: Path, model: Storable) -> None:
    """Write a model as a folder of its own, which replaces nothing but an earlier such folder."""
    place = path.resolve()
    with atomic.writing(path):
        if is_run_file(place):
            raise InputError(f"{path} is part of a run, and is not replaced. Choose another name.")
        if place == Path.cwd():  # replacing it would leave the process in a deleted folder
            raise InputError(f"{path} is the working folder. Name a new folder for the model.")
        if place.exists() and not _is_replaceable(place):
            raise InputError(
                f"{path} holds something other than a saved model, and is not replaced. "
                "Choose another name."
            )
    atomic.write_directory(place, model_files(model))


def alternatives_at(place: Path) -> list[str]:
    """Return the names of the models that are saved inside this one's folder."""
    return sorted(path.parent.name for path in place.glob(f"*/{DESCRIPTION}"))


def read_description(place: Path) -> dict[str, Any]:
    """Return the JSON of the model in this folder."""
    body = RunFolder(place).read_json(DESCRIPTION)
    if not isinstance(body, dict) or not isinstance(body.get("format"), int):
        raise DamagedRunError(place / DESCRIPTION, "describes no model")
    return body


def _is_replaceable(place: Path) -> bool:
    """Return whether this is an empty folder, or one that holds a saved model and nothing else."""
    if not place.is_dir():
        return False
    saved = [name for name in alternatives_at(place) if _is_replaceable(place / name)]
    names = {path.name for path in place.iterdir()}.difference(saved)
    try:
        return not (names or saved) or (
            names == {DESCRIPTION, ARRAYS} and "checksum" in read_description(place)
        )
    except DamagedRunError:
        return False


def checksum(body: dict[str, object], content: bytes) -> str:
    """Return the hash of a model's description and of the bytes of its arrays."""
    return hashlib.sha256(json.dumps(body).encode() + content).hexdigest()
