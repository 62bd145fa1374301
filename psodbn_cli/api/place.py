"""`place`: the positions of readers that give a simulated room the lowest error."""

import os
from collections.abc import Sequence

from psodbn_cli.analysis.placement import Placement, place_readers
from psodbn_cli.api.errors import argument_errors
from psodbn_cli.api.options import ConfigLike, Seed, library_settings, source_name
from psodbn_cli.config.rfid import RfidConfig
from psodbn_cli.config.room import build_room
from psodbn_cli.report.analysis import OutputFolder
from psodbn_cli.report.style import DPI


def place(
    config: ConfigLike = None,
    *,
    readers: int | None = None,
    random_state: Seed = None,
    out: str | os.PathLike[str] | None = None,
    formats: Sequence[str] = (),
    dpi: int = DPI,
) -> Placement:
    """Search for the positions of readers that give a simulated room the lowest expected error.

    Parameters
    ----------
    config : path or dict, optional
        A YAML file or a dict, whose `simulator` section describes the room and its radio.
    readers : int, optional
        How many to place. By default as many as `simulator.readers` has.
    random_state : int, RandomState or Generator, optional
        Replaces the config's `seed`.
    out : path, optional
        A folder for readers.csv and the figures; without one, nothing is written.
    formats, dpi
        Of the figures: `pdf` or `svg` beside the PNGs, and their resolution.
    """
    with argument_errors():
        folder = OutputFolder(out, formats, dpi) if out else None
        settings = library_settings(config, None, random_state)
        placement = place_in(build_room(settings, source_name(config)), readers)
        if folder:
            folder.write_placement(placement)
        return placement


def place_in(config: RfidConfig, readers: int | None) -> Placement:
    """Place readers in the room of a loaded config."""
    count = len(config.simulator.places) if readers is None else readers
    return place_readers(config.simulator, count, config.seed)
