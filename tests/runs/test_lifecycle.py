"""The life of a run, shown on a mode that only squares numbers."""

import json
import sys
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from psodbn_cli.config.loading import load_config
from psodbn_cli.config.modes import MODES, Mode
from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.section import Section
from psodbn_cli.errors import DivergedError, InputError, PsodbnError
from psodbn_cli.methods.base import Fitted, Method
from psodbn_cli.report.listing import list_runs
from psodbn_cli.runs import lifecycle


class Finals(Section):
    count: int = 2


class SquaresConfig(RunConfig):
    finals: Finals = Finals()


class Constant:
    """A member that predicts one number."""

    kind = "constant"

    def __init__(self, value):
        self.value = value

    def __call__(self, x, threads=1):
        return np.full((len(x), 1), self.value)

    def store(self):
        return {"value": self.value}, {}


class Squares(Method):
    """Remembers in `log` which numbers it squared, and can be made to stop at one."""

    log = None

    def __init__(self, config, data):
        super().__init__(config, data)
        self.baselines = ()

    def square(self, number, data):
        if number in self.log.stops:
            raise self.log.stops.pop(number)
        self.log.squared.append(number)
        return {"square": np.array(number**2)}

    def fit(self, splits, context):
        (data,), session, log = splits, context.session, self.log
        log.began, log.decided = session.elapsed(), session.decide("time", session.elapsed)
        costs = {f"search-{number}": number for number in (1, 2, 3)}
        done = yield from data.run(
            {key: partial(self.square, n) for key, n in costs.items()}, costs
        )
        log.seconds = [seconds for _, seconds in done.values()]
        if not context.finals:
            return []
        count = context.rounds[-1].finals.count
        done |= yield from data.run(
            {f"final-{n}": partial(self.square, 10 + n) for n in range(count)}
        )
        squares = [arrays["square"] for arrays, _ in done.values()]
        return [Fitted(Constant(len(squares)), data.y, "a constant", details={"squares": squares})]


SQUARES = [1, 4, 9, 100, 121]


@pytest.fixture
def run(tmp_path, monkeypatch, table_file):
    mode, progress, path = SimpleNamespace(squared=[], stops={}), Mock(), tmp_path / "run"
    monkeypatch.setattr(Squares, "log", mode)
    monkeypatch.setitem(MODES, "squares", Mode("squares:Config", "squares:Method"))
    monkeypatch.setitem(
        sys.modules, "squares", SimpleNamespace(Config=SquaresConfig, Method=Squares)
    )
    config = tmp_path / "squares.yaml"
    config.write_text(f"mode: squares\ndataset: {{path: {table_file.name}}}")

    def launch(finals=True):
        return lifecycle.Launch(progress, workers=1, finals=finals)

    return SimpleNamespace(
        mode=mode,
        path=path,
        search=lambda *sets, finals=True: (
            lifecycle.search(load_config(config, sets), launch(finals), path, "squares").result
        ),
        resume=lambda *sets: lifecycle.resume(path, launch(), sets).result,
        finals=lambda *sets: lifecycle.finals(path, launch(), sets).result,
        said=lambda: "\n".join(call.args[0] for call in progress.say.call_args_list),
        state=lambda: list_runs(path)[0].state,
        read=lambda name: json.loads((path / name).read_text()),
    )


def interrupt(run, at, start=None):
    run.mode.stops[at] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        (start or run.search)()


def test_tasks_run_dearest_first_and_come_back_in_order(run):
    assert run.search()["squares"] == SQUARES
    assert run.mode.squared == [3, 2, 1, 10, 11]


def test_a_resume_does_only_what_is_missing_and_repeats_decisions(run):
    interrupt(run, at=11)
    assert run.state() == "interrupted"
    assert f"psodbn resume {run.path}" in run.said()
    earlier = run.mode.decided, run.mode.seconds
    assert run.resume()["squares"] == SQUARES
    assert run.mode.squared == [3, 2, 1, 10, 11]
    assert (run.mode.decided, run.mode.seconds) == earlier
    assert run.state() == "finished"


def test_running_time_is_counted_across_restarts(run):
    interrupt(run, at=2)
    assert run.read(".clock") >= run.mode.began
    (run.path / ".clock").write_text("5000")
    run.resume()
    assert run.read("manifest.json")["seconds"] >= round(run.mode.began, 2) >= 5000


def test_a_failure_is_recorded_and_the_same_search_continues(run):
    run.mode.stops[1] = PsodbnError("The disk is full.")
    with pytest.raises(PsodbnError):
        run.search()
    assert (run.state(), run.read("manifest.json")["error"]) == ("failed", "The disk is full.")
    assert run.search()["squares"] == SQUARES
    assert run.read("manifest.json")["error"] is None


def test_a_run_that_would_only_diverge_again_suggests_no_resume(run):
    run.mode.stops[1] = DivergedError("All diverged.")
    with pytest.raises(DivergedError):
        run.search()
    assert run.state() == "failed" and "resume" not in run.said()


def test_damaged_files_are_named_and_made_again(run):
    run.search()
    (run.path / "journal/0-search-2.safetensors").write_bytes(b"torn")
    (run.path / "result.json").write_text('{"met')
    assert run.state() == "damaged"
    assert run.resume()["squares"] == SQUARES
    assert run.mode.squared[5:] == [2]
    assert "search-2 is damaged" in run.said()


def test_a_finished_run_needs_no_data_to_show_its_result(run, table_file):
    result = run.search()
    table_file.unlink()
    assert run.resume() == run.finals() == result


def test_another_config_or_edited_data_is_refused_by_name(run, table_file):
    interrupt(run, at=2)
    before = run.read("manifest.json")
    for start in (run.search, run.resume, run.finals):
        with pytest.raises(InputError, match="seed was 0, now 7"):
            start("seed=7")
    with pytest.raises(InputError, match="psodbn finals RUN --set"):
        run.resume("finals.count=3")
    table_file.write_text(table_file.read_text() + "1,2,3,4\n")
    with pytest.raises(InputError, match="the data has changed"):
        run.resume()
    assert run.read("manifest.json") == before


def test_moved_data_is_found_and_remembered(run, table_file):
    interrupt(run, at=2)
    moved = table_file.rename(table_file.with_name("moved.csv"))
    with pytest.raises(InputError, match=r"--set dataset\.path="):
        run.resume()
    interrupt(run, at=10, start=lambda: run.resume(f"dataset.path={moved}"))
    assert run.resume()["squares"] == SQUARES


def test_a_path_with_a_no_break_space_survives_in_the_runs_config(run, table_file):
    odd = table_file.rename(table_file.with_name("my\xa0table.csv"))
    interrupt(run, at=2, start=lambda: run.search(f"dataset.path={odd}"))
    assert run.resume()["squares"] == SQUARES


def test_a_change_of_hardware_is_recorded(run):
    interrupt(run, at=2)
    manifest = run.read("manifest.json")
    hardware = manifest["attempts"][0]["hardware"]
    processor, hardware["processor"] = hardware["processor"], "Z80"
    (run.path / "manifest.json").write_text(json.dumps(manifest))
    run.resume()
    _, second = run.read("manifest.json")["attempts"]
    assert second["changes"] == [f"processor was Z80, now {processor}"]


def test_the_finals_can_follow_later(run):
    assert run.search(finals=False) is None
    assert run.state() == "searched"
    assert run.finals()["squares"] == SQUARES


def test_a_new_round_keeps_the_earlier_one_and_is_what_resumes(run):
    first = run.search()
    original = (run.path / "config.yaml").read_text()
    interrupt(run, at=13, start=lambda: run.finals("finals.count=4"))
    assert run.state() == "interrupted"
    second = run.resume()
    assert second["squares"] == [*SQUARES, 144, 169]
    assert run.mode.squared[5:] == [12, 13]
    assert run.read("rounds/1/result.json") == first
    models = (run.read(f"{place}model/model.json") for place in ("rounds/1/", ""))
    assert [model["ensemble"]["description"]["value"] for model in models] == [5, 7]
    assert (run.path / "config.yaml").read_text() == original
    assert run.finals("finals.count=4") == run.search() == second
    assert run.read("manifest.json")["rounds"] == [{"count": 2}, {"count": 4}]


def test_a_round_that_never_finished_is_given_up(run):
    run.search(finals=False)
    assert run.finals("finals.count=1")["squares"] == SQUARES[:-1]
    assert run.read("manifest.json")["rounds"] == [{"count": 1}]
    assert not (run.path / "rounds").exists()


@pytest.mark.parametrize("error", [InputError, DivergedError])
def test_a_round_that_cannot_work_leaves_the_run_as_it_was(run, error):
    first = run.search()
    run.mode.stops[12] = error("too many")
    with pytest.raises(error, match="too many"):
        run.finals("finals.count=3")
    assert run.read("result.json") == first
    assert (run.state(), run.read("manifest.json")["rounds"]) == ("finished", [])


def test_bad_data_leaves_no_folder(run):
    with pytest.raises(InputError, match="no column 'price'"):
        run.search("dataset.target=price")
    assert not run.path.exists()


def test_a_folder_that_is_no_run_is_left_alone(run):
    run.path.mkdir()
    (run.path / "config.yaml").write_text("mine")
    with pytest.raises(InputError, match="no run folder"):
        run.search()
    assert [path.name for path in run.path.iterdir()] == ["config.yaml"]
