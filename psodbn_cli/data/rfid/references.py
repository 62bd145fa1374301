"""Reference positions that come in a file of their own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from psodbn_cli.config.rfid import SurveyConfig
from psodbn_cli.data.conventions import Conventions
from psodbn_cli.data.names import column_named, listed
from psodbn_cli.data.rfid.headings import Headings
from psodbn_cli.data.rfid.logs import tag_ids
from psodbn_cli.data.rfid.roles import choose_axes
from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.data.table import Table, naming
from psodbn_cli.errors import InputError


@dataclass(frozen=True)
class References:
    """The known position of each reference tag."""

    positions: pd.DataFrame  # a column per axis, indexed by tag ID in one letter case
    zones: pd.Series | None = None  # likewise, if the table has the column in `dataset.zone`

    @property
    def axes(self) -> tuple[str, ...]:
        return tuple(self.positions.columns)

    def of(self, tags: pd.Series | None) -> np.ndarray:
        """Return the positions, (tags, axes), with NaN for a tag that is no reference."""
        if tags is None:
            raise InputError("dataset.positions_path needs tag IDs here too. Set dataset.tag.")
        positions = self.positions.reindex(tags.str.casefold()).to_numpy()
        if np.isnan(positions).all():
            raise InputError(
                f"none of the tags {listed(tags.unique(), 3)} is in dataset.positions_path, which "
                f"has {listed(self.positions.index, 3)}. IDs are text, so leading zeros count."
            )
        return positions

    def unheard(self, tags: pd.Series) -> list[str]:
        return list(self.positions.index.difference(tags.dropna().str.casefold()))


def build_references(table: Table, config: SurveyConfig, names: Headings) -> References:
    """Read the position of each tag from the table in `dataset.positions_path`."""
    frame, columns = table.frame, list(table.frame.columns)
    with naming(table.source):
        axes = choose_axes(columns, config)
        tag = names.within(columns).tag or next((n for n in columns if n not in axes), None)
        if tag is None:
            raise InputError("there is no column of tag IDs beside the coordinates. Add one.")
        conventions = Conventions(decimal=config.decimal, missing=config.missing or ())
        schema = Schema((), axes, (), conventions)
        values = schema.values(frame, [Column(axis, "numeric") for axis in axes])
        positions = pd.DataFrame(values, tag_ids(frame[tag]).str.casefold(), list(axes))
        if (zones := column_named(frame, config.zone) if config.zone else None) is not None:
            zones = zones.set_axis(positions.index)[~positions.index.duplicated()]
        positions = positions[positions.index.notna()].dropna(how="all")
        places = positions.groupby(level=0).nunique().max(axis=1)
        if (places > 1).any():
            raise InputError(
                f"the tag {listed(places.index[places > 1])} has several positions. Keep one, or "
                "write the positions of a tag that was moved beside its reads."
            )
    return References(positions[~positions.index.duplicated()], zones)
