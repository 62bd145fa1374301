"""The files that a command reads, so that it can refuse to write over them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from psodbn_cli.config.settings import PATH_KEYS
from psodbn_cli.errors import InputError
from psodbn_cli.store.folder import MANIFEST, RunFolder


def input_files(data: Iterable[Path], runs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield the existing files of some data, and of the data that some runs learnt from.

    Data may be a folder or a pattern of files. A path within a run, such as that of a round or a
    model, stands for the run.
    """
    from psodbn_cli.io.loading import survey_files  # slow to import, and seldom needed
    from psodbn_cli.store.manifest import Manifest

    sources = list(data)
    for folder in (home for run in map(Path.resolve, runs) for home in (run, *run.parents)):
        if (folder / MANIFEST).exists():
            with suppress(InputError):  # it may be another program's
                dataset = Manifest.read(RunFolder(folder)).config["dataset"]
                sources += [Path(dataset[key]) for key in PATH_KEYS if dataset.get(key)]
    yield from (file for source in sources for file in survey_files(source) if file.exists())
