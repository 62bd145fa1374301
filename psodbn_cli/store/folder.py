"""A run folder: where it is, and atomic access to its files."""

from __future__ import annotations

import itertools
import json
import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from psodbn_cli.errors import InputError
from psodbn_cli.store import atomic, formats

if TYPE_CHECKING:
    from psodbn_cli.store.formats import Table

CONFIG = "config.yaml"
MANIFEST = "manifest.json"
RESULT = "result.json"
REPORT, FIGURES = "report.html", "figures"
TIMINGS = "timings.json"  # apart from the result, which is the same to the bit in every run
LOCK = ".lock"
OWNER = ".owner"
_ROUND_TABLES = ("finals", "curves", "importance", "repeats", "predictions")
ROUND_OUTPUTS = (RESULT, *(f"{name}.csv" for name in _ROUND_TABLES), "model")
_TABLES = ("trials", "history", "pareto", "convergence", "fits", "pruning", "timings")
_SEARCH_OUTPUTS = (*(f"{name}.csv" for name in _TABLES), "network.json", TIMINGS)
_CONTENTS = {*ROUND_OUTPUTS, *_SEARCH_OUTPUTS, CONFIG, MANIFEST, REPORT, "journal", "rounds"}
_FILE_SUFFIXES = (".csv", ".xlsx", ".html", ".png", ".pdf", ".svg")


def is_run_file(path: Path) -> bool:
    """Return whether `path` is, or lies in, something that a run wrote and needs."""
    return any(
        p.name in _CONTENTS and (p.parent / MANIFEST).exists() for p in (path, *path.parents)
    )


def require_free_folder(path: Path) -> None:
    """Refuse an output folder that is a file or is named like one, or that belongs to a run."""
    if path.is_file() or (path.suffix.lower() in _FILE_SUFFIXES and not path.is_dir()):
        raise InputError(f"The output is a folder, and {path} names a file.")
    if (path / MANIFEST).exists() or is_run_file(path.resolve()):
        raise InputError(f"{path} belongs to a run, and is left as it is. Name another folder.")


class DamagedRunError(InputError):
    """A file of a run folder is not as it was written."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)  # so that it can be pickled, and leave a worker

    def __str__(self) -> str:
        return "The run folder is damaged: {} {}.".format(*self.args)


@dataclass(frozen=True)
class RunFolder:
    """A run's folder, in which every write appears whole or not at all."""

    path: Path

    @classmethod
    def existing(cls, path: Path) -> RunFolder:
        if not path.exists():
            raise InputError(f"There is no run at {path}. `psodbn status` lists the runs.")
        if not (path / MANIFEST).is_file():
            raise InputError(f"{path} is no run folder: it has no {MANIFEST}.")
        return cls(path)

    @classmethod
    def fresh(cls, parent: Path, name: str) -> RunFolder:
        """Make a new folder `<name>-<time>`. Jobs that start together each get their own."""
        stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
        path, numbers = parent / stem, itertools.count(2)
        with atomic.writing(parent):
            parent.mkdir(parents=True, exist_ok=True)
            while True:
                try:
                    path.mkdir()
                except FileExistsError:
                    path = parent / f"{stem}-{next(numbers)}"
                else:
                    return cls(path)

    def holds_run(self) -> bool:
        """Return whether a run is here. Anything but a run or an empty place is refused."""
        return self.holds(MANIFEST, "run folder")

    def holds(self, marker: str, kind: str) -> bool:
        """Return whether the file that marks this kind of folder is here, or refuse other files."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give --out a new or empty folder.")
        names = {path.name for path in self.path.glob("*") if path.suffix != atomic.PARTIAL}
        if marker not in names and names - {LOCK, OWNER}:
            raise InputError(
                f"{self.path} holds other files and is no {kind}. Give --out a new or empty folder."
            )
        return marker in names

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def write_bytes(self, name: str, content: bytes) -> None:
        atomic.write_file(self.path / name, content)

    def write_json(self, name: str, data: Any) -> None:
        self.write_bytes(name, formats.json_text(data).encode())

    def write_csv(self, name: str, table: Table, patient: bool = True) -> None:
        """Write a DataFrame (without its index) or a list of dicts."""
        with atomic.replacing(self.path / name, patient) as file:
            formats.write_csv(file, [table])

    def write_directory(self, name: str, files: Mapping[str, bytes]) -> None:
        atomic.write_directory(self.path / name, files)

    def read_json(self, name: str) -> Any:
        path = self.path / name
        try:
            return json.loads(path.read_bytes())
        except OSError as error:
            raise DamagedRunError(path, f"cannot be read ({error.strerror})") from error
        except ValueError as error:
            raise DamagedRunError(path, "is not valid JSON") from error

    def read_result(self) -> dict[str, Any] | None:
        """Return the content of result.json, or None while the run is unfinished."""
        if not self.has(RESULT):
            return None
        result = self.read_json(RESULT)
        if not isinstance(result, dict) or not {"metric", "test"} <= result.keys():
            raise DamagedRunError(self.path / RESULT, "holds no result")
        return result

    def round_path(self, number: int) -> Path:
        return self.path / "rounds" / str(number)

    def retire_round(self, number: int) -> None:
        """Keep a finished round's outputs under rounds/, and mark the run as unfinished."""
        atomic.write_directory(self.round_path(number), _round_outputs(self.path))
        atomic.delete_file(self.path / RESULT)
        atomic.delete_file(self.path / REPORT)
        shutil.rmtree(self.path / FIGURES, ignore_errors=True)

    def restore_round(self, number: int) -> None:
        """Undo `retire_round`."""
        files = _round_outputs(self.round_path(number))
        for name in reversed(files):  # the result last
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            self.write_bytes(name, files[name])
        shutil.rmtree(self.round_path(number))


def _round_outputs(directory: Path) -> dict[str, bytes]:
    outputs = [directory / name for name in (*ROUND_OUTPUTS, REPORT, FIGURES)]
    paths = [path for output in outputs for path in (output, *output.rglob("*"))]
    return {str(p.relative_to(directory)): p.read_bytes() for p in paths if p.is_file()}
