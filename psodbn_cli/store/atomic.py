"""Files and directories that appear whole or not at all."""

import errno
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from psodbn_cli.errors import PsodbnError

PARTIAL = ".psodbn-partial"
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 2)  # seconds; together they outlast a virus scan

_REMEDIES = {
    errno.ENOSPC: "the disk is full. Free some space",
    errno.EDQUOT: "the disk quota is used up. Free some space",
    errno.EFBIG: "the file is larger than this job may write. Raise the limit",
    errno.EROFS: "the file system is read-only. Use a writable place",
    errno.EACCES: "the folder is read-only for this user. Change its permissions",
}


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into an error that says what to do."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = _REMEDIES.get(error.errno or 0, f"{error.strerror or error}. Mend that")
        raise PsodbnError(f"Cannot write {path}: {cause} and try again.") from error


@contextmanager
def replacing(path: Path, patient: bool = True) -> Iterator[BinaryIO]:
    """Give a file that takes the place of `path` once the block has ended without an error.

    If `patient`, it waits a few seconds for another program to close `path`.
    """
    draft = _partial_name(path)
    try:
        with writing(path):
            with draft.open("xb") as file:
                with suppress(OSError):  # a private file stays private
                    shutil.copymode(path, draft)
                yield file
                _flush(file)
            _once_closed(path, partial(draft.replace, path), patient)
    finally:
        _remove(draft)


def make_folder(path: Path) -> None:
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)


def write_file(path: Path, content: bytes) -> None:
    """Replace the file at `path`, or leave it as it was."""
    with replacing(path) as file:
        file.write(content)


def write_directory(path: Path, files: Mapping[str, bytes]) -> None:
    """Make `path` hold exactly `files`, whose names may contain slashes."""
    draft, earlier = _partial_name(path), _partial_name(path)
    try:
        with writing(path):
            draft.mkdir(parents=True)
            for name, content in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                with (draft / name).open("xb") as file:
                    file.write(content)
                    _flush(file)
            if path.exists():  # a rename cannot replace a directory that holds files
                _once_closed(path, partial(path.rename, earlier))
            try:
                _once_closed(path, partial(draft.rename, path))
            except BaseException:
                with suppress(OSError):
                    earlier.rename(path)
                raise
    finally:
        _remove(draft)
        if path.exists():
            _remove(earlier)


def delete_file(path: Path) -> None:
    """Delete a file if it is there."""
    with writing(path):
        _once_closed(path, partial(path.unlink, missing_ok=True))


def sweep(directory: Path) -> None:
    """Remove what a killed process left half written."""
    for path in list(directory.rglob(f".*{PARTIAL}")):
        _remove(path)


def _once_closed(path: Path, change: Callable[[], object], patient: bool = True) -> None:
    """Rename or delete `path`, which Windows refuses while another program has it open."""
    for pause in _PAUSES if patient else ():
        with suppress(PermissionError):
            change()
            return
        time.sleep(pause)
    try:
        change()
    except PermissionError as error:
        what = "it or a file in it" if path.is_dir() else "it"
        raise PsodbnError(
            f"Cannot replace {path}: another program, such as Excel, has {what} open, or it is "
            "read-only. Close it and try again."
        ) from error


def _partial_name(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(8)}{PARTIAL}")


def _flush(file: BinaryIO) -> None:
    # Without this, a power cut can leave the new name on an empty file.
    file.flush()
    os.fsync(file.fileno())


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
