"""Starting, resuming and finishing a run, whatever its mode."""

import json
import shlex
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from psodbn_cli.compute.cores import available_cores
from psodbn_cli.compute.executor import open_executor
from psodbn_cli.config.loading import (
    Settings,
    build_config,
    config_text,
    override,
    parse_assignments,
    read_settings,
    settings_of,
)
from psodbn_cli.config.run import RunConfig
from psodbn_cli.errors import InputError, PsodbnError
from psodbn_cli.experiments.environment import describe_attempt
from psodbn_cli.experiments.identity import differences, require_same_run
from psodbn_cli.experiments.modes import Plan, load_mode, make_plan
from psodbn_cli.experiments.progress import Progress
from psodbn_cli.experiments.rounds import new_round, round_configs
from psodbn_cli.experiments.session import Session
from psodbn_cli.store.clock import Clock
from psodbn_cli.store.folder import CONFIG, MANIFEST, REPORT, RESULT, DamagedRunError, RunFolder
from psodbn_cli.store.formats import json_text
from psodbn_cli.store.lock import locked
from psodbn_cli.store.manifest import DataRecord, Manifest, State

RUNS = Path("runs")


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


def search(config: RunConfig, launch: Launch, out: Path | None, name: str) -> Outcome:
    """Run `config` in `out`, continuing what is there, or in a new folder called after `name`."""
    if not launch.finals:
        _require_finals(settings_of(config))
    if out is None:
        return _train(make_plan(config), launch, lambda: RunFolder.fresh(RUNS, name), given=config)
    folder = RunFolder(out)
    manifest = Manifest.read(folder) if folder.holds_run() else None
    plan = make_plan(config)
    if manifest:
        require_same_run(folder, manifest, plan)
    return _finished(folder, launch) or _train(plan, launch, lambda: folder, given=config)


def resume(path: Path, launch: Launch, assignments: Iterable[str] = ()) -> Outcome:
    """Continue the latest round of a run. `assignments` may say where its data is now."""
    folder = RunFolder.existing(path)
    return _continue(folder, Manifest.read(folder), launch, parse_assignments(assignments))


def finals(path: Path, launch: Launch, assignments: Iterable[str] = ()) -> Outcome:
    """Like `resume`, but assignments that change `finals.*` begin a new round."""
    folder = RunFolder.existing(path)
    manifest = Manifest.read(folder)
    _require_finals(manifest.config)
    changes = parse_assignments(assignments)
    wanted = {"finals": changes.pop("finals", {})}
    current = round_configs(manifest)[-1]
    if build_config(override(settings_of(current), wanted), "--set") == current:
        return _continue(folder, manifest, launch, changes)

    plan = _replan(folder, manifest, changes)
    settings = settings_of(plan.config) | {"finals": settings_of(current)["finals"]}
    resolved = make_plan(build_config(override(settings, wanted), "--set")).config
    return _train(plan, launch, lambda: folder, settings_of(resolved)["finals"])


def _require_finals(settings: Settings) -> None:
    if "finals" not in settings:
        raise InputError(f"A run in {settings['mode']} mode has no final round.")


def _continue(folder: RunFolder, manifest: Manifest, launch: Launch, changes: Settings) -> Outcome:
    if not changes and (outcome := _finished(folder, launch)):
        return outcome  # needs no data
    plan = _replan(folder, manifest, changes)
    return _finished(folder, launch) or _train(plan, launch, lambda: folder)


def _replan(folder: RunFolder, manifest: Manifest, changes: Settings) -> Plan:
    source = folder.path / CONFIG
    settings = read_settings(source) if source.exists() else manifest.config
    config = build_config(override(settings, changes), str(source))
    for key, path in config.dataset:
        if isinstance(path, Path) and not path.exists():
            raise InputError(
                f"The run's data is not at {path}. If it has moved, add --set dataset.{key}=FILE."
            )
    plan = make_plan(config)
    require_same_run(folder, manifest, plan)
    return plan


def _finished(folder: RunFolder, launch: Launch) -> Outcome | None:
    try:
        result = folder.read_result()
    except DamagedRunError as error:
        launch.progress.say(f"{error} It is rebuilt from the journal.")
        return None
    if result is None:
        return None
    launch.progress.say(f"{folder.path} is finished already.")
    return Outcome(folder, result)


def _train(
    plan: Plan,
    launch: Launch,
    place: Callable[[], RunFolder],
    section: Settings | None = None,
    given: RunConfig | None = None,
) -> Outcome:
    """Run the mode, in a new round if a `finals` section is given.

    `place` is called after every check, so a refusal leaves no folder.
    """
    device = _resolve_device(launch, plan)
    workers = launch.workers or (1 if device == "cuda" else None)  # one process fills a GPU
    with open_executor(
        workers, fork=device == "cpu", scheduler=launch.scheduler, say=launch.progress.say
    ) as pool:
        folder = place()
        with locked(folder):
            manifest = _open_manifest(folder, plan, launch.progress)
            if given and not manifest.attempts:
                manifest.defaulted = list(differences(settings_of(given), manifest.config))
            attempt = describe_attempt(device, pool.workers, manifest.attempts)
            manifest.attempts.append(attempt)
            if attempt.changes:
                launch.progress.say(
                    f"Since this run last ran, {'; '.join(attempt.changes)}. "
                    "The result may differ from an uninterrupted run's."
                )
            clock = Clock(folder, launch.started)
            with (
                new_round(folder, manifest, section, launch.progress),
                _recording(folder, manifest, clock, launch) as record,
                clock,
            ):
                record("running")
                folder.write_bytes(CONFIG, config_text(plan.config).encode())
                rounds = round_configs(manifest)
                for number, later in enumerate(rounds[1:], 2):
                    folder.write_bytes(f"config-round-{number}.yaml", config_text(later).encode())
                session = Session(
                    folder=folder,
                    executor=pool,
                    clock=clock,
                    progress=launch.progress,
                    rounds=rounds,
                    device=device,
                    finals=launch.finals,
                )
                result = load_mode(plan.config.mode).run(plan, session)
                record("searched" if result is None else "finished")
                if result is not None:
                    _report(folder, result, launch)  # first, so that a kill leaves it to a resume
                    record("finished")
                    folder.write_json(RESULT, result)
            return Outcome(folder, folder.read_result())


def _report(folder: RunFolder, result: dict[str, Any], launch: Launch) -> None:
    (folder.path / REPORT).unlink(missing_ok=True)  # one drawn while the run was unfinished
    if not launch.report:
        return
    launch.progress.stage("Drawing", 1)
    try:
        from psodbn_cli.report.record import Record
        from psodbn_cli.report.run import write_report

        record = Record.read(folder.path, json.loads(json_text(result)))
        messages = write_report(record, folder.path, workers=launch.workers)
    except Exception as error:  # no figure is worth a finished run
        command = f"psodbn report {shlex.quote(str(folder.path))}"
        messages = [f"The report could not be drawn ({error!r}). Try again with: {command}"]
    launch.progress.advance(1)
    for message in messages:
        launch.progress.say(message)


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


def _open_manifest(folder: RunFolder, plan: Plan, progress: Progress) -> Manifest:
    if folder.has(MANIFEST):
        manifest = Manifest.read(folder)
        require_same_run(folder, manifest, plan)  # another process may have come first
        manifest.config = settings_of(plan.config)  # the data may have moved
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
    return Manifest(config=settings_of(plan.config), data=data)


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
        if folder.has(MANIFEST) and not isinstance(error, InputError):
            command = f"psodbn resume {shlex.quote(str(folder.path))}"
            option = "" if launch.finals else " --no-finals"
            launch.progress.say(f"Stopped. Finished work is kept; continue with: {command}{option}")
        raise
