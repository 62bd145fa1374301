"""The config of `simulate` and `place`, which need a simulated room and no data."""

from collections.abc import Iterable
from pathlib import Path

from psodbn_cli.config.loading import build_config, parse_assignments, read_settings
from psodbn_cli.config.rfid import RfidConfig
from psodbn_cli.config.settings import Settings, override
from psodbn_cli.errors import InputError


def load_room(path: Path | None, assignments: Iterable[str] = ()) -> RfidConfig:
    """Return the config in a file, or that of the default room, changed by `--set` assignments."""
    settings = override(read_settings(path) if path else {}, parse_assignments(assignments))
    return build_room(settings, str(path or "The config"))


def build_room(settings: Settings, source: str) -> RfidConfig:
    """Validate the settings of a room. They may leave out both `mode` and `dataset`."""
    if "simulator" in settings or "dataset" not in settings:
        settings = {"mode": "rfid", "dataset": {}} | settings
    config = build_config(settings, source, in_memory=True)
    if not isinstance(config, RfidConfig):
        raise InputError(f"{source} has no simulator. Give a config with mode: rfid, or none.")
    return config
