"""One process's attempt at a run: it takes the folder, evaluates, and records how that ends."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from psodbn_cli.compute.progress import Progress
from psodbn_cli.compute.session import Session
from psodbn_cli.config.loading import config_text, settings_of
from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.settings import Settings
from psodbn_cli.errors import DivergedError, InputError, PsodbnError
from psodbn_cli.evaluation.launch import Launch
from psodbn_cli.evaluation.plan import Plan
from psodbn_cli.formatting import shell_word
from psodbn_cli.runs.environment import describe_attempt
from psodbn_cli.runs.format1 import known_trials, upgraded
from psodbn_cli.runs.identity import differences, require_same_run
from psodbn_cli.runs.progress_tables import ProgressTables
from psodbn_cli.runs.rounds import new_round, round_configs
from psodbn_cli.store import atomic, checksums
from psodbn_cli.store.folder import CONFIG, MANIFEST, REPORT, RESULT, RunFolder
from psodbn_cli.store.formats import json_text
from psodbn_cli.store.journal import Journal
from psodbn_cli.store.lock import locked
from psodbn_cli.store.manifest import DataRecord, Manifest, State
from psodbn_cli.store.stopwatch import Stopwatch

if TYPE_CHECKING:
    from psodbn_cli.evaluation.loop import Evaluation

DRAWING_MODULES = ("matplotlib", "matplotlib.figure", "psodbn_cli.report.run")


@dataclass(frozen=True)
class Outcome:
    folder: RunFolder
    result: dict[str, Any] | None  # None: stopped before the finals


def train(
    plan: Plan,
    launch: Launch,
    place: Callable[[], RunFolder],
    section: Settings | None = None,
    given: RunConfig | None = None,
) -> Outcome:
    """Evaluate the plan, in a new round if a `finals` section is given.

    `place` is called after every check, so a refusal leaves no folder. `given` is the config
    before the plan filled in its defaults.
    """
    progress, later = launch.progress, DRAWING_MODULES if launch.report else ()
    with launch.running(plan, later) as (executor, device), locked(folder := place()):
        from psodbn_cli.evaluation.loop import Scope, evaluate  # only now, as it imports torch

        manifest = _open_manifest(folder, plan, given, launch)
        _add_attempt(manifest, device, executor.workers, progress)
        stopwatch = Stopwatch(folder, launch.started)
        with (
            new_round(folder, manifest, section, progress),
            _recording(folder, manifest, stopwatch, launch) as record,
            stopwatch,
        ):
            manifest.checksums = {}
            record("running")
            session = Session(executor, progress, stopwatch.elapsed, device, Journal(folder))
            scope = Scope(launch.finals, round_configs(manifest), known_trials(manifest))
            _write_configs(folder, plan.config, scope.rounds[1:])
            tables = ProgressTables(folder)
            evaluation = evaluate(plan, session, scope, tables.update)
            tables.finish()
            if evaluation is None:
                manifest.checksums = checksums.of_run(folder)
                record("searched")
            else:
                _write_outputs(folder, evaluation)
                result = json_text(evaluation.result.to_json()).encode()
                _finish(folder, manifest, result, launch, record)
        return Outcome(folder, folder.read_result())


def _open_manifest(
    folder: RunFolder, plan: Plan, given: RunConfig | None, launch: Launch
) -> Manifest:
    settings, progress = settings_of(plan.config), launch.progress
    if folder.has(MANIFEST):
        manifest = upgraded(Manifest.read(folder), folder)
        require_same_run(folder, manifest, plan)  # another process may have come first
        manifest.config = settings  # the data may have moved
        progress.say(f"Continuing {folder.path}")
        return manifest
    dataset = plan.dataset
    launch.announce(plan)
    progress.say(f"Starting {folder.path}")
    data = DataRecord(
        fingerprint=dataset.fingerprint,
        rows=len(dataset.x),
        columns=[asdict(role) for role in dataset.roles],
        dropped=dataset.dropped,
        notes=plan.notes,
    )
    defaulted = list(differences(settings_of(given), settings)) if given else []
    return Manifest(config=settings, defaulted=defaulted, data=data)


def _add_attempt(manifest: Manifest, device: str, workers: int, progress: Progress) -> None:
    attempt = describe_attempt(device, workers, manifest.attempts)
    manifest.attempts.append(attempt)
    if attempt.changes:
        progress.say(
            f"Since this run last ran, {'; '.join(attempt.changes)}. "
            "The result may differ from an uninterrupted run's."
        )


def _write_configs(
    folder: RunFolder, original: RunConfig, later_rounds: Sequence[RunConfig]
) -> None:
    folder.write_bytes(CONFIG, config_text(original).encode())
    for number, config in enumerate(later_rounds, 2):
        folder.write_bytes(f"config-round-{number}.yaml", config_text(config).encode())


def _write_outputs(folder: RunFolder, evaluation: "Evaluation") -> None:
    """Write everything but result.json, which marks the run as finished."""
    from psodbn_cli.model.files import save_model  # imports torch

    for name, rows in evaluation.tables.items():
        if rows:  # without any it would have no header either
            folder.write_csv(f"{name}.csv", rows)
    for name, document in evaluation.documents.items():
        folder.write_json(f"{name}.json", document)
    folder.write_csv("predictions.csv", evaluation.predictions)
    save_model(folder, evaluation.model)


@contextmanager
def _recording(
    folder: RunFolder, manifest: Manifest, stopwatch: Stopwatch, launch: Launch
) -> Iterator[Callable[[State], None]]:
    """Give a function that records the run's state, and record how the block fails if it does."""

    def record(state: State, error: str | None = None) -> None:
        manifest.state, manifest.error, manifest.seconds = (
            state,
            error,
            round(stopwatch.elapsed(), 2),
        )
        manifest.write(folder)

    try:
        yield record
    except BaseException as error:
        failed = isinstance(error, Exception)
        with suppress(PsodbnError):  # the disk may be the cause
            record("failed", str(error)) if failed else record("interrupted")
        if folder.has(MANIFEST) and not isinstance(error, InputError | DivergedError):
            advice = f"continue with: psodbn resume {shell_word(folder.path)}"
            advice += "" if launch.finals else " --no-finals"
            if not any(map(manifest.config["dataset"].get, ("path", "builtin"))):
                advice = "the same call continues it."  # the table is in memory
            launch.progress.say(f"Stopped. Finished work is kept; {advice}")
        raise


def _finish(
    folder: RunFolder,
    manifest: Manifest,
    result: bytes,
    launch: Launch,
    record: Callable[[State], None],
) -> None:
    """Write the result last, so that a kill before it leaves the report to a resume."""
    atomic.delete_file(folder.path / REPORT)  # one drawn while the run was unfinished
    if launch.report:
        record("running")  # the report quotes the time so far
        draw_report(folder, json.loads(result), launch)
    manifest.checksums = checksums.of_run(folder) | {RESULT: checksums.of(result)}
    record("finished")
    folder.write_bytes(RESULT, result)


def draw_report(folder: RunFolder, result: dict[str, Any], launch: Launch) -> None:
    """Draw the report of a finished run, or say why that failed."""
    launch.progress.stage("Drawing", 1)
    try:
        from psodbn_cli.report.record import Record
        from psodbn_cli.report.run import write_report

        record = Record.read(folder.path, result)
        workers = launch.workers if launch.fork else 1  # only forks can share the drawing
        messages = write_report(record, folder.path, workers=workers)
    except Exception as error:  # no figure is worth a finished run
        command = f"psodbn report {shell_word(folder.path)}"
        messages = [f"The report could not be drawn ({error!r}). Try again with: {command}"]
    launch.progress.advance(1)
    for message in messages:
        launch.progress.say(message)
