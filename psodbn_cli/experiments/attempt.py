"""One process's attempt at a run: it takes the folder, runs the mode and records how that ends."""

import json
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from psodbn_cli.compute.cores import available_cores
from psodbn_cli.compute.executor import open_executor
from psodbn_cli.config.loading import config_text, settings_of
from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.settings import Settings
from psodbn_cli.errors import DivergedError, InputError, PsodbnError
from psodbn_cli.experiments.environment import describe_attempt
from psodbn_cli.experiments.identity import differences, require_same_run
from psodbn_cli.experiments.modes import Plan, load_mode
from psodbn_cli.experiments.progress import Progress
from psodbn_cli.experiments.rounds import new_round, round_configs
from psodbn_cli.experiments.session import Session
from psodbn_cli.store import checksums
from psodbn_cli.store.clock import Clock
from psodbn_cli.store.folder import CONFIG, MANIFEST, REPORT, RESULT, RunFolder
from psodbn_cli.store.formats import json_text
from psodbn_cli.store.lock import locked
from psodbn_cli.store.manifest import DataRecord, Manifest, State


@dataclass(frozen=True)
class Launch:
    """How this process works on a run. None of it is part of the run's identity."""

    progress: Progress
    workers: int | None = None
    device: str = "cpu"
    scheduler: str | None = None
    finals: bool = True
    report: bool = False
    started: float = field(default_factory=time.monotonic)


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
    """Run the mode, in a new round if a `finals` section is given.

    `place` is called after every check, so a refusal leaves no folder. `given` is the config
    before the plan filled in its defaults.
    """
    device, progress = _resolve_device(launch, plan), launch.progress
    workers = launch.workers or (1 if device == "cuda" else None)  # one process fills a GPU
    executor = open_executor(
        workers, fork=device == "cpu", scheduler=launch.scheduler, say=progress.say
    )
    with executor, locked(folder := place()):
        manifest = _open_manifest(folder, plan, given, progress)
        _add_attempt(manifest, device, executor.workers, progress)
        clock = Clock(folder, launch.started)
        with (
            new_round(folder, manifest, section, progress),
            _recording(folder, manifest, clock, launch) as record,
            clock,
        ):
            manifest.checksums = {}
            record("running")
            session = Session(
                folder=folder,
                executor=executor,
                clock=clock,
                progress=progress,
                rounds=round_configs(manifest),
                device=device,
                finals=launch.finals,
            )
            _write_configs(folder, plan.config, session.rounds[1:])
            result = load_mode(plan.config.mode).run(plan, session)
            if result is None:
                manifest.checksums = checksums.of_run(folder)
                record("searched")
            else:
                _finish(folder, manifest, json_text(result).encode(), launch, record)
        return Outcome(folder, folder.read_result())


def _resolve_device(launch: Launch, plan: Plan) -> str:
    if launch.device == "cpu":
        return "cpu"
    if not plan.runs_on_gpu:
        launch.progress.say(f"The {plan.config.mode} mode trains on the CPU, whatever the device.")
        return "cpu"
    if launch.scheduler:  # this machine says nothing of the workers; each checks for itself
        return "cuda" if launch.device == "cuda" else "cpu"
    from psodbn_cli.nets.device import gpu_pays, require_gpu

    if launch.device == "auto":
        return "cuda" if gpu_pays(plan.step_size, launch.workers or available_cores()) else "cpu"
    require_gpu()
    return "cuda"


def _open_manifest(
    folder: RunFolder, plan: Plan, given: RunConfig | None, progress: Progress
) -> Manifest:
    settings = settings_of(plan.config)
    if folder.has(MANIFEST):
        manifest = Manifest.read(folder)
        require_same_run(folder, manifest, plan)  # another process may have come first
        manifest.config = settings  # the data may have moved
        progress.say(f"Continuing {folder.path}")
        return manifest
    dataset = plan.dataset
    for note in plan.all_notes:
        progress.say(note)
    progress.say(f"Starting {folder.path}")
    data = DataRecord(
        fingerprint=dataset.fingerprint,
        rows=len(dataset.x),
        columns=[asdict(role) for role in dataset.roles],
        dropped=dataset.dropped,
        notes=plan.all_notes,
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


def _write_configs(folder: RunFolder, original: RunConfig, later_rounds: list[RunConfig]) -> None:
    folder.write_bytes(CONFIG, config_text(original).encode())
    for number, config in enumerate(later_rounds, 2):
        folder.write_bytes(f"config-round-{number}.yaml", config_text(config).encode())


@contextmanager
def _recording(
    folder: RunFolder, manifest: Manifest, clock: Clock, launch: Launch
) -> Iterator[Callable[[State], None]]:
    """Give a function that records the run's state, and record how the block fails if it does."""

    def record(state: State, error: str | None = None) -> None:
        manifest.state, manifest.error, manifest.seconds = state, error, round(clock.elapsed(), 2)
        manifest.write(folder)

    try:
        yield record
    except BaseException as error:
        failed = isinstance(error, Exception)
        with suppress(PsodbnError):  # the disk may be the cause
            record("failed", str(error)) if failed else record("interrupted")
        if folder.has(MANIFEST) and not isinstance(error, InputError | DivergedError):
            command = f"psodbn resume {shlex.quote(str(folder.path))}"
            option = "" if launch.finals else " --no-finals"
            launch.progress.say(f"Stopped. Finished work is kept; continue with: {command}{option}")
        raise


def _finish(
    folder: RunFolder,
    manifest: Manifest,
    result: bytes,
    launch: Launch,
    record: Callable[[State], None],
) -> None:
    """The result is written last, so that a kill before it leaves the report to a resume."""
    (folder.path / REPORT).unlink(missing_ok=True)  # one drawn while the run was unfinished
    if launch.report:
        record("running")  # the report quotes the time so far
        _report(folder, json.loads(result), launch)
    manifest.checksums = checksums.of_run(folder) | {RESULT: checksums.of(result)}
    record("finished")
    folder.write_bytes(RESULT, result)


def _report(folder: RunFolder, result: dict[str, Any], launch: Launch) -> None:
    launch.progress.stage("Drawing", 1)
    try:
        from psodbn_cli.report.record import Record
        from psodbn_cli.report.run import write_report

        record = Record.read(folder.path, result)
        messages = write_report(record, folder.path, workers=launch.workers)
    except Exception as error:  # no figure is worth a finished run
        command = f"psodbn report {shlex.quote(str(folder.path))}"
        messages = [f"The report could not be drawn ({error!r}). Try again with: {command}"]
    launch.progress.advance(1)
    for message in messages:
        launch.progress.say(message)
