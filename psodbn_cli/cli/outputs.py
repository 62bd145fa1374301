"""Files that a command writes where the user says: whole, and never over an input or a run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from psodbn_cli.cli.terminal import binary_stdout
from psodbn_cli.config.settings import PATH_KEYS
from psodbn_cli.errors import InputError
from psodbn_cli.store import atomic
from psodbn_cli.store.folder import RunFolder, is_run_file

_NOT_CSV = {".xlsx", ".xls", ".parquet", ".mat", ".json", ".gz", ".zip", ".yaml", ".yml"}


def is_stdout(path: Path | None) -> bool:
    return path is None or str(path) in ("-", "/dev/stdout")


@contextmanager
def output_file(path: Path | None, inputs: Iterable[Path] = ()) -> Iterator[BinaryIO]:
    """Give a file that replaces `path` when the block ends well, or stdout for None or `-`."""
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
    if reason := _why_protected(path, inputs):
        raise InputError(f"{path} is {reason}, and is not replaced. Give -o another name.")
    with atomic.writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with atomic.replacing(path.resolve()) as file:
        yield file


def run_inputs(run: Path) -> list[Path]:
    """Return the files that a run, or the run of an earlier round, learned from."""
    from psodbn_cli.store.manifest import Manifest

    run = run.resolve()
    for folder in (run, *run.parents[:2]):
        with suppress(InputError):  # a model needs no manifest
            dataset = Manifest.read(RunFolder(folder)).config["dataset"]
            return [Path(dataset[key]) for key in PATH_KEYS if dataset.get(key)]
    return []


def require_csv_name(path: Path | None) -> None:
    if path is not None and path.suffix.lower() in _NOT_CSV:
        raise InputError(f"The output is CSV: write -o {path.with_suffix('.csv')}.")


def _why_protected(path: Path, inputs: Iterable[Path]) -> str | None:
    if is_run_file(path.resolve()):
        return "part of a run"
    if not path.exists():
        return None
    if any(source.exists() and path.samefile(source) for source in inputs):
        return "an input"
    return "an existing config" if path.suffix.lower() in (".yaml", ".yml") else None
