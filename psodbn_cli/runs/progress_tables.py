"""The tables that a run rewrites as it goes, such as trials.csv."""

from contextlib import suppress

from psodbn_cli.errors import PsodbnError
from psodbn_cli.methods.base import Row
from psodbn_cli.store.folder import RunFolder


class ProgressTables:
    """Keeps the tables up to date where it can. A user may have one open in Excel meanwhile."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._unwritten: dict[str, list[Row]] = {}

    def update(self, name: str, rows: list[Row]) -> None:
        """Write a table at once or not at all. A failure neither delays nor ends the run."""
        self._unwritten[name] = rows
        with suppress(PsodbnError):
            self._folder.write_csv(f"{name}.csv", rows, patient=False)
            del self._unwritten[name]

    def finish(self) -> None:
        """Write the tables that are out of date, or raise an error."""
        for name, rows in self._unwritten.items():
            self._folder.write_csv(f"{name}.csv", rows)
