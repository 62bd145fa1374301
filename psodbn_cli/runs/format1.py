"""Continuing a run that was begun in format 1.

Its data is read as it was then, so that it keeps its test rows, and its trials keep their fitness.
Its journal is left as it is and not used: those nets were trained on inputs scaled in another way.
"""

import io
from typing import Any

import pandas as pd

from psodbn_cli.config.loading import build_config, settings_of
from psodbn_cli.config.run import RunConfig
from psodbn_cli.data.format1 import pinned_settings
from psodbn_cli.methods.base import Row
from psodbn_cli.store.folder import MANIFEST, DamagedRunError, RunFolder
from psodbn_cli.store.manifest import FORMAT, Manifest, Upgrade

TRIALS = "trials.csv"


def upgraded(manifest: Manifest, folder: RunFolder) -> Manifest:
    """Return the manifest in today's format. Nothing is written."""
    if manifest.format == FORMAT:
        return manifest
    old = manifest.config["dataset"]
    new = pinned_settings(old, manifest.data.model_dump())
    try:
        trials = (folder.path / TRIALS).read_text("utf-8-sig") if folder.has(TRIALS) else ""
    except (OSError, ValueError) as error:
        raise DamagedRunError(folder.path / TRIALS, "cannot be read") from error
    # An empty setting may mean something else today, even if it is still empty.
    pins = {key: (old.get(key), v) for key, v in new.items() if old.get(key) != v or not v}
    changes = {
        "config": manifest.config | {"dataset": new},
        "upgrade": Upgrade(pins=pins, trials=trials),
    }
    return manifest.model_copy(update={"format": FORMAT, **changes})


def with_pins(config: RunConfig, manifest: Manifest) -> RunConfig:
    """Return the config with the run's earlier decisions, in the settings that it leaves open."""
    if manifest.upgrade is None:
        return config
    settings = settings_of(config)
    dataset: dict[str, Any] = settings["dataset"]
    for key, (old, new) in manifest.upgrade.pins.items():
        if dataset[key] == old or not (old or key in config.dataset.model_fields_set):
            dataset[key] = new
    for section, key in (name.split(".") for name in manifest.defaulted if name.count(".") == 1):
        if section == "dataset" or key not in settings.get(section, {}):
            continue
        if settings[section][key] is None or key not in getattr(config, section).model_fields_set:
            settings[section][key] = manifest.config[section][key]
    return build_config(settings | {"labels": config.labels}, MANIFEST)


def known_trials(manifest: Manifest) -> list[Row]:
    """Return the rows that trials.csv had when the run was upgraded."""
    if not (manifest.upgrade and manifest.upgrade.trials):
        return []
    text = io.StringIO(manifest.upgrade.trials)
    return pd.read_csv(text, dtype={"hidden": str}, engine="pyarrow").to_dict("records")
