"""Carrying out a study: every check first, then the runs side by side, then the report."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from psodbn_cli.compute.base import Executor
from psodbn_cli.compute.session import Session
from psodbn_cli.compute.sharing import Work, run_together
from psodbn_cli.compute.tasks import task_key
from psodbn_cli.config.loading import settings_of
from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.settings import Settings, flatten
from psodbn_cli.config.yaml_text import dump_yaml
from psodbn_cli.errors import DivergedError, InputError
from psodbn_cli.evaluation.launch import Launch
from psodbn_cli.evaluation.plan import Plan, Source, make_plan, read_data
from psodbn_cli.formatting import counted
from psodbn_cli.report.study.record import Study
from psodbn_cli.runs import lifecycle
from psodbn_cli.runs.identity import require_same_run
from psodbn_cli.runs.study.ablation import ablations
from psodbn_cli.runs.study.design import Design, with_values
from psodbn_cli.runs.study.progress import RunProgress
from psodbn_cli.store.folder import CONFIG, RunFolder
from psodbn_cli.store.journal import Journal
from psodbn_cli.store.labels import read_labels
from psodbn_cli.store.lock import locked
from psodbn_cli.store.manifest import Manifest
from psodbn_cli.store.study import LOSSES, STUDY, Arm, StudyManifest

RUNS_PER_WORKER, MOST_RUNS = 4, 64  # under way at a time
MOST_CELLS = 20_000_000  # of those runs' tables together, since each holds its own results
_DATA, _SPLITS = ("mode", "dataset", "simulator"), ("seed", "split")
_AIDS_OFF = {"pso.moves": 1, "fitness.racing": False}
_ALL_EVALUATIONS = "pso.patience is off, so that all optimisers make as many evaluations."
_UNAIDED = (
    "PSO runs on the same terms as the other optimisers, without the screening of moves "
    "(pso.moves) and the racing (fitness.racing) that a single run has by default."
)


@dataclass(frozen=True)
class _StudyLaunch(Launch):
    """The launch of one run, on the workers of the study."""

    executor: Executor | None = None

    def prepare(self, plan: Plan) -> tuple[Executor, str]:
        assert self.executor
        return self.executor, self.device if plan.method.runs_on_gpu else "cpu"


class _Runs:
    """The configs of a study's runs. Making it checks each alternative, and writes nothing."""

    def __init__(self, design: Design, out: Path, frame: Source | None) -> None:
        self.out, self._frame = out, frame
        self._data: dict[str, Source] = {}
        self.notes: list[str] = []
        self.arms = design.arms()
        settings = [self._on_equal_terms(design, arm) for arm in self.arms]
        self.configs = [design.config(*pair) for pair in zip(self.arms, settings, strict=True)]
        first = self.configs[0].seed
        self.seeds = [(first + number) % 2**32 for number in range(design.seeds)]
        self.first = self.plan(0, first)
        if design.ablation:
            self._add_ablations(design, settings[0])
        for place, arm in enumerate(self.arms):
            folders = {seed: RunFolder(arm.run_folder(out, seed)) for seed in self.seeds}
            seed = next((seed for seed in self.seeds if folders[seed].holds_run()), first)
            plan = self.first if (place, seed) == (0, first) else self.plan(place, seed)
            if (folder := folders[seed]).holds_run():
                require_same_run(folder, Manifest.read(folder), plan, in_study=True)

    def config(self, place: int, seed: int) -> RunConfig:
        return self.configs[place].model_copy(update={"seed": seed})

    def data(self, config: RunConfig) -> Source:
        """Return the config's data, which is read only once."""
        simulated = config.mode == "rfid" and config.dataset.builtin
        if (key := _values(config, *_DATA, *["seed"] * bool(simulated))) not in self._data:
            self._data[key] = read_data(config, self._frame)
        return self._data[key]

    def plan(self, place: int, seed: int) -> Plan:
        config = self.config(place, seed)
        return make_plan(config, self.data(config))

    def _add_ablations(self, design: Design, settings: Settings) -> None:
        def resolve(values: Settings) -> RunConfig:
            config = design.config(self.arms[0], with_values(settings, values))
            return make_plan(config, self.data(config)).config

        for part, values in ablations(self.first, resolve).items():
            self.arms.append(Arm(name=f"no {part}", values=self.arms[0].values, without=part))
            self.configs.append(design.config(self.arms[-1], with_values(settings, values)))

    def _on_equal_terms(self, design: Design, arm: Arm) -> Settings:
        """Return an alternative's settings, under which its optimiser makes all its evaluations.

        Among other optimisers, PSO also does without the aids that only it has by default.
        """
        settings = with_values(design.settings, arm.values)
        given, mode = flatten(settings), design.config(arm, settings).mode
        rivals, terms = "pso.method" in design.varied_keys, dict[str, object]()
        overruled = (rivals or design.ablation) and "pso.patience" not in design.varied_keys
        if mode in ("structure", "rfid") and (overruled or "pso.patience" not in given):
            terms["pso.patience"] = None
            if given.get("pso.patience"):
                self.notes.append(_ALL_EVALUATIONS)
        if mode == "structure" and rivals:
            terms |= {key: off for key, off in _AIDS_OFF.items() if given.get(key) is None}
            if _AIDS_OFF.keys() <= terms.keys() and given.get("pso.method", "pso") == "pso":
                self.notes.append(_UNAIDED)
        return with_values(settings, terms)


def run_study(design: Design, launch: Launch, out: Path, frame: Source | None = None) -> Study:
    """Run what is missing of the study in `out`, and write its tables and its report."""
    RunFolder(out).holds(STUDY, "study")  # refuses a folder with other files
    runs, folder, progress = _Runs(design, out, frame), RunFolder(out), launch.progress
    from psodbn_cli.report.study.writing import write_study

    with launch.running(runs.first) as (executor, device), locked(folder):
        notes = list(dict.fromkeys(runs.notes))
        StudyManifest(arms=runs.arms, seeds=runs.seeds, notes=notes).write(folder)
        labels = read_labels(folder) | runs.configs[0].labels  # `report` may have added some
        folder.write_bytes(CONFIG, dump_yaml(design.settings | {"labels": labels}).encode())
        launch.announce(runs.first)
        size = f"{counted(len(runs.arms), 'alternative')} × {counted(len(runs.seeds), 'seed')}"
        progress.say(f"A study of {size} in {out}. If it stops, the same command continues it.")
        _train(runs, replace(launch, device=device), executor)
        study = Study.read(out)
        progress.stage("Report", 1)
        _record_losses(study, runs, executor, launch)
        for message in write_study(study, out, figures=launch.report):
            progress.say(message)
        progress.advance(1)
    return study


def _train(runs: _Runs, launch: Launch, executor: Executor) -> None:
    progress, total, ended = launch.progress, len(runs.arms) * len(runs.seeds), 0

    def train(config: RunConfig, path: Path, pooled: Executor) -> None:
        nonlocal ended
        share = RunProgress(progress)
        try:
            place = _StudyLaunch(share, device=launch.device, executor=pooled)
            lifecycle.search(config, place, path, "", runs.data(config))
        except DivergedError as error:  # a finding on that alternative, which stops no other
            progress.say(f"{path} failed. {error}")
        ended += 1
        progress.detail(f"{ended:,} of {counted(total, 'run')}")
        share.finish()

    works = [
        Work(
            partial(train, config := runs.config(place, seed), arm.run_folder(runs.out, seed)),
            _values(config, *_DATA, *_SPLITS),
        )
        for seed in runs.seeds
        for place, arm in enumerate(runs.arms)
    ]
    progress.stage("Study", total)
    try:
        run_together(works, executor, _runs_at_once(runs, executor))
    except BaseException as error:
        if not isinstance(error, InputError):
            progress.say("Stopped. Finished work is kept; the same command continues the study.")
        raise


def _runs_at_once(runs: _Runs, executor: Executor) -> Callable[[], int]:
    if any(getattr(config, "budget", None) for config in runs.configs):
        return lambda: 1  # each needs its stretch of time to itself
    fitting = max(1, MOST_CELLS // (runs.first.dataset.x.size * runs.first.config.splits))
    return lambda: min(RUNS_PER_WORKER * executor.workers, MOST_RUNS, fitting)


def _record_losses(study: Study, runs: _Runs, executor: Executor, launch: Launch) -> None:
    """Train one net of each winning DBN again, as the final round keeps no training losses."""
    from psodbn_cli.methods.structure.losses import LossTask

    rows = []
    for ranking in study.rankings:
        winner = ranking.winner
        if (record := winner.record).config["mode"] != "structure":
            continue
        plan = runs.plan(runs.arms.index(winner.arm), record.config["seed"])
        task, data = LossTask.of(winner.settings, plan.config, plan.first.data), plan.first.data
        session = Session(
            executor, RunProgress(launch.progress), time.monotonic, "cpu", Journal(record.home)
        )
        (done,) = session.run(data.run({task_key("losses", task): task}), {0: data}).values()
        place = {"alternative": winner.arm.name, "seed": record.config["seed"]}
        rows += [place | row for row in task.rows(done.arrays)]
    if rows:
        study.folder.write_csv(LOSSES, rows)


def _values(config: RunConfig, *sections: str) -> str:
    """Return a text that is equal for configs that agree in these sections."""
    settings = settings_of(config)
    return json.dumps([settings.get(name) for name in sections])
