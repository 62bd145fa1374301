"""Starting, resuming and extending a run, whatever its mode: what to train, if anything."""

from collections.abc import Iterable
from pathlib import Path

from psodbn_cli.config.loading import build_config, parse_assignments, read_settings, settings_of
from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.settings import Settings, override
from psodbn_cli.errors import InputError
from psodbn_cli.evaluation.launch import Launch
from psodbn_cli.evaluation.plan import Plan, Source, make_plan
from psodbn_cli.io.loading import survey_files
from psodbn_cli.runs.attempt import Outcome, draw_report, train
from psodbn_cli.runs.format1 import upgraded, with_pins
from psodbn_cli.runs.identity import require_same_run
from psodbn_cli.runs.rounds import round_configs
from psodbn_cli.store.folder import CONFIG, DamagedRunError, RunFolder
from psodbn_cli.store.labels import read_labels, write_labels
from psodbn_cli.store.manifest import Manifest

RUNS = Path("runs")


def search(
    config: RunConfig,
    launch: Launch,
    out: Path | None,
    name: str,
    frame: Source | None = None,
) -> Outcome:
    """Run `config` in `out`, continuing what is there, or in a new folder called after `name`.

    `frame` stands in for the config's data file.
    """
    if not launch.finals:
        _require_finals(settings_of(config))
    if out is None:
        return train(
            make_plan(config, frame), launch, lambda: RunFolder.fresh(RUNS, name), given=config
        )
    folder = RunFolder(out)
    manifest = _manifest(folder) if folder.holds_run() else None
    plan = make_plan(with_pins(config, manifest) if manifest else config, frame)
    if manifest:
        require_same_run(folder, manifest, plan)
    outcome = _finished(folder, launch, config.labels)
    return outcome or train(plan, launch, lambda: folder, given=config)


def resume(path: Path, launch: Launch, assignments: Iterable[str] = ()) -> Outcome:
    """Continue the latest round of a run. `assignments` may say where its data is now."""
    folder = RunFolder.existing(path)
    return _continue(folder, _manifest(folder), launch, parse_assignments(assignments))


def finals(path: Path, launch: Launch, assignments: Iterable[str] = ()) -> Outcome:
    """Continue a run as `resume` does, in a new round if the assignments change `finals.*`."""
    folder = RunFolder.existing(path)
    manifest = _manifest(folder)
    _require_finals(manifest.config)
    changes = parse_assignments(assignments)
    wanted = {"finals": changes.pop("finals", {})}
    current = round_configs(manifest)[-1]
    if build_config(override(settings_of(current), wanted), "--set", in_memory=True) == current:
        return _continue(folder, manifest, launch, changes)

    plan = _replan(folder, manifest, changes)
    settings = settings_of(plan.config) | {"finals": settings_of(current)["finals"]}
    resolved = make_plan(build_config(override(settings, wanted), "--set")).config
    return train(plan, launch, lambda: folder, settings_of(resolved)["finals"])


def _manifest(folder: RunFolder) -> Manifest:
    return upgraded(Manifest.read(folder), folder)


def _require_finals(settings: Settings) -> None:
    if "finals" not in settings:
        raise InputError(f"A run in {settings['mode']} mode has no final round.")


def _continue(folder: RunFolder, manifest: Manifest, launch: Launch, changes: Settings) -> Outcome:
    if not changes and (outcome := _finished(folder, launch)):
        return outcome  # needs no data
    plan = _replan(folder, manifest, changes)
    return _finished(folder, launch, plan.config.labels) or train(plan, launch, lambda: folder)


def _replan(folder: RunFolder, manifest: Manifest, changes: Settings) -> Plan:
    source = folder.path / CONFIG
    settings = read_settings(source) if source.exists() else manifest.config
    settings = override(settings, changes)
    if isinstance(dataset := settings.get("dataset"), dict) and not (
        dataset.get("path") or dataset.get("builtin")
    ):
        raise InputError(
            "The run's data was a table in memory. Call psodbn_cli.search with it again, or save "
            "it and add --set dataset.path=FILE."
        )
    config = with_pins(build_config(settings, str(source)), manifest)
    for key, path in config.dataset:
        if isinstance(path, Path) and not any(map(Path.exists, survey_files(path))):
            raise InputError(
                f"The run's data is not at {path}. If it has moved, add --set dataset.{key}=FILE."
            )
    plan = make_plan(config)
    require_same_run(folder, manifest, plan)
    return plan


def _finished(
    folder: RunFolder, launch: Launch, labels: dict[str, str] | None = None
) -> Outcome | None:
    """Return the outcome of a finished run, which takes on any new labels."""
    try:
        result = folder.read_result()
    except DamagedRunError as error:
        launch.progress.say(f"{error} It is rebuilt from the journal.")
        return None
    if result is None:
        return None
    launch.progress.say(f"{folder.path} is finished already.")
    if labels and labels != read_labels(folder):
        write_labels(folder, labels)
        if launch.report:
            draw_report(folder, result, launch)
    return Outcome(folder, result)
