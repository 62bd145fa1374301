"""Which runs a study makes, what they share, and how it continues."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import psodbn_cli
from psodbn_cli.cli.signals import Interrupted
from psodbn_cli.compute import sharing
from psodbn_cli.compute.progress import LogProgress, Splits
from psodbn_cli.runs.study.progress import RunProgress
from psodbn_cli.store.folder import RunFolder
from psodbn_cli.store.labels import write_labels


def tables(folder):
    paths = [*folder.glob("*.csv"), *folder.glob("tables/*"), folder / "methods.txt"]
    return {path.name: path.read_bytes() for path in paths}


@pytest.fixture
def performed(monkeypatch):
    """The kinds of task that were carried out. Calling it with a number stops the study there."""
    kinds, perform, limit = [], sharing._perform, []

    def counting(shared, call):
        if len(kinds) in limit:
            limit.clear()
            raise Interrupted(15)
        kinds.append(type(call.job.task).__name__)
        return perform(shared, call)

    monkeypatch.setattr(sharing, "_perform", counting)
    return kinds, limit.append


def test_each_run_is_the_one_that_search_gives(psodbn, finished_study, tmp_path):
    run = finished_study / "runs/pso.method=gwo/seed-1"
    assert psodbn("search", run / "config.yaml", "--out", "alone", "--workers", 1).code == 0
    for name in ("result.json", "predictions.csv", "trials.csv"):
        assert (tmp_path / "alone" / name).read_bytes() == (run / name).read_bytes()


def test_optimisers_share_their_splits_their_start_and_their_number_of_trials(finished_study):
    def read(name, method, seed):
        return pd.read_csv(finished_study / f"runs/pso.method={method}/seed-{seed}/{name}.csv")

    sides = {
        key: read("predictions", *key)["split"] for key in [("pso", 0), ("gwo", 0), ("gwo", 1)]
    }
    assert sides["pso", 0].equals(sides["gwo", 0]) and not sides["gwo", 0].equals(sides["gwo", 1])
    for seed in (0, 1):
        pso, gwo = read("trials", "pso", seed), read("trials", "gwo", seed)
        assert len(pso) == len(gwo) == 9 and pso[:3].equals(gwo[:3]) and not pso.equals(gwo)


def test_pso_has_no_aid_that_the_other_optimisers_lack(finished_study):
    runs = [finished_study / f"runs/pso.method={method}/seed-0" for method in ("pso", "gwo")]
    pso, gwo = (json.loads((run / "manifest.json").read_text())["config"] for run in runs)
    assert pso == gwo | {"pso": gwo["pso"] | {"method": "pso"}} and pso["pso"]["moves"] == 1


def test_a_varied_patience_is_kept_among_optimisers(study, tmp_path):
    assert study(vary=["pso.method=[gwo]", "pso.patience=[1, null]"], seeds=1).code == 0
    manifests = [json.loads(p.read_text()) for p in tmp_path.glob("out/runs/*/*/manifest.json")]
    assert {manifest["config"]["pso"]["patience"] for manifest in manifests} == {1, None}


def test_what_alternatives_share_is_computed_once(study, performed):
    kinds, _ = performed
    assert study(vary=["finals.members=[[nets, ridge]]"], seeds=1).code == 0
    alone = Counter(kinds)
    kinds.clear()
    assert study("-o", "both", vary=["finals.members=[[nets, ridge], nets]"], seeds=1).code == 0
    assert Counter(kinds) == alone and alone["LearnerTask"] == 2


def test_a_stopped_study_continues_to_the_same_tables_on_more_workers(
    study, finished_study, performed, tmp_path, monkeypatch
):
    _, stop_at = performed
    stop_at(14)
    stopped = study()
    assert stopped.code == 143 and "Finished work is kept" in stopped.err
    assert not (tmp_path / "out/summary.csv").exists()
    states = {
        json.loads(p.read_text())["state"] for p in tmp_path.glob("out/runs/*/*/manifest.json")
    }
    assert states == {"interrupted"} and list(tmp_path.glob("out/runs/*/*/journal/*"))
    monkeypatch.undo()
    monkeypatch.chdir(tmp_path)
    assert study(workers=2).code == 0
    assert tables(tmp_path / "out") == tables(finished_study)


def test_more_seeds_train_only_the_new_ones_and_keep_later_labels(study, study_copy):
    before = {path: path.stat().st_mtime_ns for path in study_copy.glob("runs/*/*/*")}
    write_labels(RunFolder(study_copy), {"GWO-DBN": "Wolves"})
    assert study(seeds=3).code == 0
    assert "Wolves" in (study_copy / "summary.csv").read_text("utf-8")
    assert before == {path: path.stat().st_mtime_ns for path in before}
    assert set(pd.read_csv(study_copy / "summary.csv")["runs"]) == {3}


def test_other_settings_are_refused_and_nothing_is_written(study, study_copy):
    before = (study_copy / "config.yaml").read_bytes()
    for first_seed in study_copy.glob("runs/*/seed-0"):
        shutil.rmtree(first_seed)
    reply = study("--set", "finals.epochs=5")
    assert reply.code == 2 and "finals.epochs was 3, now 5" in reply.err
    assert "new study" in reply.err and not list(study_copy.glob("runs/*/seed-0"))
    assert (study_copy / "config.yaml").read_bytes() == before


@pytest.mark.parametrize(
    ("vary", "words"),
    [
        (["pso.method"], "write KEY=[A, B]"),
        (["pso.method=pso,gwo"], "Give a list"),
        (["pso.method=[]"], "Give a list"),
        (["pso.method=[pso, pso]"], "twice"),
        (["pso.c1=[1]", "pso.c1=[2]"], "twice"),
        (["pso=[{method: gwo}]", "pso.method=[ga, de]"], "vary only one"),
        (["'pso.method=[pso,gwo]'"], '--vary "pso.method'),
        (["seed=[1, 2]"], "cannot be varied"),
        (["pso.method=[pso, wolf]"], "with pso.method=wolf"),
        (["dataset.target=[y, z]"], "z"),
        ([f"pso.{key}={[*range(20)]}" for key in ("c1", "c2")], "400 alternatives"),
    ],
)
def test_a_bad_alternative_is_refused_before_any_folder_is_made(study, tmp_path, vary, words):
    reply = study(vary=vary)
    assert reply.code == 2 and words in reply.err and not (tmp_path / "out").exists()


def test_a_folder_with_other_files_is_left_alone(study, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/summary.csv").write_text("mine")
    assert study().code == 2 and (tmp_path / "out/summary.csv").read_text() == "mine"


def test_an_alternative_that_diverges_stops_no_other(study, tmp_path):
    reply = study(vary=["dbn.pretrain_rate=[0.01, 1e9]"], seeds=1)
    assert reply.code == 1 and "diverged" in reply.out and "1 run failed" in reply.err
    assert set(pd.read_csv(tmp_path / "out/summary.csv")["dbn.pretrain_rate"]) == {0.01}


def test_an_ablation_can_be_added_and_takes_out_one_part_at_a_time(
    psodbn, finished_study, tmp_path
):
    shutil.copy(finished_study.with_name("table.csv"), tmp_path)
    config = finished_study.with_name("study.yaml").read_text()
    (tmp_path / "study.yaml").write_text(config.replace(", patience: 1", ""))
    for more in ([], ["--ablation"]):
        reply = psodbn("study", "study.yaml", "--seeds", 1, "--workers", 1, "-o", "out", *more)
        assert reply.code == 0, reply.err

    def flat(name):
        manifest = json.loads((tmp_path / f"out/runs/{name}/seed-0/manifest.json").read_text())
        return pd.json_normalize(manifest["config"], max_level=1).iloc[0].map(repr)

    base = flat("base")
    changed = {
        path.name: set(base.index[flat(path.name) != base])
        for path in (tmp_path / "out/runs").iterdir()
    }
    assert changed == {
        "base": set(),
        "no-swarm": {"pso.method"},
        "no-pretraining": {"dbn.pretrain_epochs"},
        "no-final-round": {"finals.epochs"},
        "no-encoding": {"dbn.encoding", "dbn.bins"},
        "no-nets": {"finals.members"},
        "no-ridge": {"finals.members"},
    }
    rows = pd.read_csv(tmp_path / "out/summary.csv").set_index("label")
    assert rows.loc["PSO-DBN (no pretraining)", "model"] != "pso-dbn"  # which would be pretrained
    shown = pd.read_csv(tmp_path / "out/tables/test.csv")["Model"]
    assert (
        shown.is_unique
        and "Ensemble (no nets)" in set(shown)
        and "PSO-DBN (no nets)" not in set(shown)
    )


@pytest.mark.parametrize(
    ("config", "labels"),
    [
        (
            """{mode: rfid, dataset: {builtin: warehouse}, split: {folds: 1},
            simulator: {room: [4, 4, 2], samples: 1, test_tags: 30},
            dbn: {layers: [8], radio_map: false, reader_dropout: 0, gain_noise: 0},
            pso: {particles: 2, iterations: 2, gradient_steps: 5}}""",
            {"PSO-DBN", "PSO-DBN (no swarm)", "WKNN"},
        ),
        (
            """{mode: ecbo, dataset: {builtin: iris}, repeats: 2, baselines: [logistic],
            split: {folds: 2}, ecbo: {hidden: 4, iterations: 3, polish: 3, decay: 1e-4}}""",
            {"ECBONN", "ECBONN (no polish)", "Logistic"},
        ),
        (
            """{mode: coevolution, dataset: {path: table.csv, target: y, horizon: 1},
            network: {hidden: [3]}, evolution: {generations: 2}, backprop: {iterations: 5},
            pruning: {retrain: 2, final: 2}}""",
            {"HCCGA-BP", "HCCGA-BP (no pruning)", "Persistence"},
        ),
    ],
    ids=["rfid", "ecbo", "coevolution"],
)
def test_every_mode_has_a_study_with_a_report(psodbn, table_file, tmp_path, config, labels):
    (tmp_path / "mode.yaml").write_text(config)
    reply = psodbn("study", "mode.yaml", "--ablation", "--seeds", 1, "--workers", 1, "--json")
    assert reply.code == 0, reply.err
    shown = json.loads(reply.out)
    assert labels <= {row["label"] for row in shown["summary"]}
    assert psodbn("report", shown["study"], "--dpi", 50).code == 0
    assert Path(shown["study"], "figures/network.pdf").exists()


def test_python_takes_a_table_and_gives_the_commands_summary(finished_study, tmp_path):
    config, frame = (
        finished_study.with_name("study.yaml"),
        pd.read_csv(finished_study.with_name("table.csv")),
    )
    vary = {"pso.method": ("pso", "gwo")}
    done = psodbn_cli.study(
        config, data=frame, vary=vary, seeds=2, out=tmp_path, n_jobs=1, report=False
    )
    expected = pd.read_csv(finished_study / "summary.csv")
    assert list(done.summary["test_rmse_mean"]) == pytest.approx(list(expected["test_rmse_mean"]))
    assert len(done.scores) == 2 * len(expected) and "grey wolf" in done.methods
    with pytest.raises(ValueError, match="Give a list"):
        psodbn_cli.study(config, vary={"pso.method": "gwo"}, out=tmp_path)


def test_a_run_moves_the_bar_steadily_by_one():
    moves = []
    bar = LogProgress(print)
    bar.advance = lambda amount, replayed=False: moves.append(amount)
    run = RunProgress(bar)
    for start in (0, 0, 2):
        run.stage("Search", 2, Splits(start, start + 2, 4))
        run.advance(2)
        assert (sum(moves) < 0.5) == (start == 0)
    run.finish()
    assert sum(moves) == pytest.approx(1) and min(moves) > 0
