"""The runs under a directory: their states, scores and the settings that tell them apart."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from psodbn_cli.config.settings import flatten
from psodbn_cli.errors import InputError
from psodbn_cli.store.folder import MANIFEST, DamagedRunError, RunFolder
from psodbn_cli.store.manifest import Manifest
from psodbn_cli.store.stopwatch import saved_seconds

_MAX_DEPTH = 4


@dataclass(frozen=True)
class ListedRun:
    path: Path
    state: str
    problem: str | None = None
    seconds: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # by dotted key
    defaulted: frozenset[str] = frozenset()  # the keys that were worked out, not given
    result: dict[str, Any] = field(default_factory=dict)


def list_runs(directory: Path) -> list[ListedRun]:
    return [run for path in _candidates(directory) if (run := _describe(RunFolder(path)))]


def runs_at(paths: Iterable[Path]) -> list[ListedRun]:
    """Return the runs at or in these paths, each once."""
    runs: dict[Path, ListedRun] = {}
    for path in paths:
        if not (found := list_runs(path)) and not path.is_file():  # `runs/*` may match a log
            raise InputError(f"There is no run at or in {path}. `psodbn status` lists the runs.")
        runs |= {run.path.resolve(): run for run in found}
    return list(runs.values())


def differing_keys(settings: list[dict[str, Any]]) -> list[str]:
    """Return the dotted keys on which those of the flat settings that have them disagree."""
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if len({repr(each[key]) for each in settings if key in each}) > 1]


def flat_rows(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return nested records as flat rows, with a column for each setting."""
    return [
        {key.removeprefix("settings."): value for key, value in flatten(record).items()}
        for record in records
    ]


def _candidates(directory: Path) -> Iterator[Path]:
    for name, folders, files in os.walk(directory, followlinks=True):
        path = Path(name)
        if MANIFEST in files:
            yield path
        deep = len(path.relative_to(directory).parts) >= _MAX_DEPTH
        inside_run = MANIFEST in files and "journal" in folders
        folders[:] = [] if deep or inside_run else sorted(f for f in folders if f[0] != ".")


def _describe(folder: RunFolder) -> ListedRun | None:
    try:
        manifest = Manifest.read(folder)
        result = folder.read_result()
    except DamagedRunError as error:
        return ListedRun(folder.path, "damaged", str(error))
    except InputError as error:
        return ListedRun(folder.path, "unknown", str(error)) if folder.has("journal") else None
    return ListedRun(
        path=folder.path,
        state=manifest.state_now(folder),
        problem=manifest.error,
        seconds=manifest.seconds if result else saved_seconds(folder),
        settings=flatten(manifest.latest_config()),
        defaulted=frozenset(manifest.defaulted),
        result=result or {},
    )
