"""Checksums of a run's tables, which tell a file that was edited from a fault in reading it."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from psodbn_cli.errors import InputError
from psodbn_cli.store.folder import RESULT, RunFolder
from psodbn_cli.store.manifest import Manifest

_BLOCK = 2**20


def of(content: bytes) -> int:
    return zlib.crc32(content)


def of_run(folder: RunFolder) -> dict[str, int]:
    """Return each table's checksum by its path within the run, earlier rounds included."""
    patterns = ("*.csv", "rounds/*/*.csv", f"rounds/*/{RESULT}")
    paths = sorted(path for pattern in patterns for path in folder.path.glob(pattern))
    return {path.relative_to(folder.path).as_posix(): _of_file(path) for path in paths}


def changed(folder: RunFolder, recorded: Mapping[str, int]) -> list[Path]:
    """Return the files that are no longer as recorded."""
    paths = {folder.path / name: checksum for name, checksum in recorded.items()}
    return [
        path for path, checksum in paths.items() if path.exists() and _of_file(path) != checksum
    ]


@contextmanager
def edits_explained(runs: Iterable[Path]) -> Iterator[None]:
    """If the block fails and a file of these runs has changed since it was written, say so."""
    try:
        yield
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        for folder in map(RunFolder, runs):
            if edited := changed(folder, Manifest.read(folder).checksums):
                raise InputError(
                    f"{edited[0]} was edited, and the run cannot be read like that. Undo the "
                    f"edit, or delete {folder.path / RESULT}, and `psodbn resume` writes the "
                    "latest round's files again."
                ) from error
        raise


def _of_file(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            checksum = zlib.crc32(block, checksum)
    return checksum
