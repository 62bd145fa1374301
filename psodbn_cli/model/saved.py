"""A run's model/ folder: JSON and safetensors, never pickle."""

import hashlib
import json
from pathlib import Path
from pkgutil import resolve_name

import safetensors.numpy

from psodbn_cli.errors import InputError
from psodbn_cli.model.table import Model
from psodbn_cli.store.folder import MANIFEST, DamagedRunError, RunFolder

FORMAT = 1
DESCRIPTION, NETS = "model.json", "nets.safetensors"
KINDS = {
    "positions": "psodbn_cli.model.locator:Locator",
    "table": "psodbn_cli.model.table:Model",
    "series": "psodbn_cli.model.series:Forecaster",
    "text": "psodbn_cli.model.text:TextModel",
}


def save_model(folder: RunFolder, model: Model) -> None:
    description, arrays = model.store()
    nets = safetensors.numpy.save(arrays)
    body = {"format": FORMAT, "kind": model.kind, **description}
    text = json.dumps(body | {"checksum": _checksum(body, nets)}, allow_nan=False)
    folder.write_directory("model", {DESCRIPTION: text.encode(), NETS: nets})


def load_model(run: str | Path) -> Model:
    """The model of a run folder, of one of its rounds, or in a copied model/ folder."""
    run = Path(run)
    place = run if (run / DESCRIPTION).exists() else run / "model"
    if not place.is_dir():
        if (run / MANIFEST).exists():
            raise InputError(f"{run} has no model yet. Finish the run with: psodbn resume {run}")
        raise InputError(f"There is no run or model at {run}. `psodbn status` lists the runs.")
    body = RunFolder(place).read_json(DESCRIPTION)
    if not isinstance(body, dict) or not isinstance(body.get("format"), int):
        raise DamagedRunError(place / DESCRIPTION, "describes no model")
    if body["format"] > FORMAT:
        raise InputError(f"{place} was saved by a newer psodbn. Upgrade to use it.")
    try:
        nets = (place / NETS).read_bytes()
    except OSError as error:
        raise DamagedRunError(place / NETS, f"cannot be read ({error.strerror})") from error
    if body.pop("checksum", None) != _checksum(body, nets):
        raise DamagedRunError(place, "has changed since it was saved")
    kind: type[Model] = resolve_name(KINDS[body["kind"]])
    return kind.restore(body, safetensors.numpy.load(nets))


def _checksum(body: dict[str, object], nets: bytes) -> str:
    return hashlib.sha256(json.dumps(body).encode() + nets).hexdigest()
