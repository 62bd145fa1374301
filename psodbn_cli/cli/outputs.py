"""Files that a command writes where the user says: whole, and never over an input or a run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from psodbn_cli.cli.terminal import binary_stdout
from psodbn_cli.errors import InputError
from psodbn_cli.runs.inputs import input_files
from psodbn_cli.store import atomic
from psodbn_cli.store.folder import is_run_file

_NOT_CSV = {".xlsx", ".xls", ".parquet", ".mat", ".json", ".gz", ".zip", ".yaml", ".yml"}


def is_stdout(path: Path | None) -> bool:
    return path is None or str(path) in ("-", "/dev/stdout")


@contextmanager
def output_file(
    path: Path | None, data: Iterable[Path] = (), runs: Iterable[Path] = ()
) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` if the block succeeds, or stdout for None or `-`.

    It refuses to replace the command's `data`, or the data that its `runs` learnt from.
    """
    if path is None or is_stdout(path):
        with binary_stdout() as stream:
            yield stream
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give -o the name of a file.")
    if path.exists() and not path.is_file():  # a pipe or a device is written to, not replaced
        with atomic.writing(path), path.open("wb") as stream:
            yield stream
        return
    if reason := _why_protected(path, input_files(data, runs)):
        raise InputError(f"{path} is {reason}, and is not replaced. Give -o another name.")
    atomic.make_folder(path.parent)
    with atomic.replacing(path.resolve()) as file:
        yield file


def require_csv_name(path: Path | None) -> None:
    """Refuse an output whose name promises another format than CSV."""
    if path is not None and path.suffix.lower() in _NOT_CSV:
        raise InputError(f"The output is CSV: write -o {path.with_suffix('.csv')}.")


def _why_protected(path: Path, inputs: Iterable[Path]) -> str | None:
    if is_run_file(path.resolve()):
        return "part of a run"
    if not path.exists():
        return None
    if any(map(path.samefile, inputs)):
        return "an input"
    return "an existing config" if path.suffix.lower() in (".yaml", ".yml") else None
