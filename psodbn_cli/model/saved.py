"""Opening a saved model of any kind and format."""

from pathlib import Path
from pkgutil import resolve_name

import safetensors.numpy

from psodbn_cli.errors import InputError
from psodbn_cli.formatting import shell_word
from psodbn_cli.model.ensemble import MAIN
from psodbn_cli.model.files import (
    ARRAYS,
    DESCRIPTION,
    FORMAT,
    alternatives_at,
    checksum,
    read_description,
)
from psodbn_cli.model.format1 import upgrade
from psodbn_cli.model.table import Model
from psodbn_cli.store.folder import MANIFEST, DamagedRunError

KINDS = {
    "positions": "psodbn_cli.model.locator:Locator",
    "table": "psodbn_cli.model.table:Model",
    "series": "psodbn_cli.model.series:Forecaster",
    "text": "psodbn_cli.model.text:TextModel",
}


def load_model(run: str | Path, name: str = MAIN) -> Model:
    """Open a model of a run folder, of one of its rounds, or of a folder that `save` wrote.

    `name` is `model`, or that of an alternative such as `pso-dbn`.
    """
    run = Path(run)
    place = run if (run / DESCRIPTION).exists() else run / "model"
    if not place.is_dir():
        if (run / MANIFEST).exists():
            resume = f"psodbn resume {shell_word(run)}"
            raise InputError(f"{run} has no model yet. Finish the run with: {resume}")
        raise InputError(f"There is no run or model at {run}. `psodbn status` lists the runs.")
    if name not in (names := [MAIN, *alternatives_at(place)]):
        raise InputError(f"{run} has no model {name!r}. Choose from: {', '.join(names)}.")
    place = place if name == MAIN else place / name
    body = read_description(place)
    if body["format"] > FORMAT:
        raise InputError(f"{place} was saved by a newer psodbn. Upgrade to use it.")
    try:
        content = (place / ARRAYS).read_bytes()
    except OSError as error:
        raise DamagedRunError(place / ARRAYS, f"cannot be read ({error.strerror})") from error
    if body.pop("checksum", None) != checksum(body, content):
        raise DamagedRunError(place, "has changed since it was saved")
    arrays = safetensors.numpy.load(content)
    if body["format"] == 1:
        body, arrays = upgrade(body, arrays)
    kind: type[Model] = resolve_name(KINDS[body["kind"]])
    return kind.restore(body, arrays)
