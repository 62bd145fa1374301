import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import psodbn_cli
from psodbn_cli.cli.prediction import NO_DATA
from psodbn_cli.config.loading import load_config


@pytest.fixture
def run(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "runs" / "first")


def test_light_commands_never_import_torch(config_file, run):
    lines = ["--help", "--version", "init --example quickstart", "init table.csv", "status"]
    lines += ["check small.yaml", "search small.yaml --set sead=1", "finals runs/first"]
    lines += ["resume runs/first", "search small.yaml --out runs/first", "compare runs"]
    script = (
        "import sys; from psodbn_cli.cli.app import run;"
        "codes = [run(line.split()) for line in sys.argv[1:]];"
        "print(codes, 'torch' in sys.modules)"
    )
    out = subprocess.check_output([sys.executable, "-c", script, *lines], cwd=config_file.parent)
    assert out.decode().splitlines()[-1] == "[0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0] False"


def test_status_does_not_import_pandas(config_file, run):
    shutil.copytree(run, run.with_name("second"))
    manifest = run.with_name("second") / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"seed": 0', '"seed": 1'))
    script = "import sys; from psodbn_cli.cli.app import run; run(['status']); print(*sys.modules)"
    out = subprocess.check_output([sys.executable, "-c", script], cwd=config_file.parent, text=True)
    assert "differ" in out and "pandas" not in out.split()


def test_search_prints_its_result_on_stdout_and_all_else_on_stderr(psodbn, config_file):
    reply = psodbn("search", config_file, "--json", "--workers", 1)
    printed = json.loads(reply.out)
    run = Path(printed.pop("run"))
    assert run.match("runs/small-*") and f"Starting {run}" in reply.err
    assert printed == {"state": "finished"} | json.loads((run / "result.json").read_text())
    table = psodbn("finals", run).out
    assert all(name in table for name in ("RMSE", "ridge", "Next: psodbn predict"))


def test_the_saved_config_gives_the_same_run(psodbn, run):
    assert psodbn("search", run / "config.yaml", "--out", "again", "--workers", 1).code == 0
    for name in ("config.yaml", "trials.csv", "predictions.csv"):
        assert Path("again", name).read_bytes() == (run / name).read_bytes()


@pytest.mark.parametrize("assignment", ["pso.particles=0", "dataset.target=z", "dataset.path=no"])
def test_bad_input_exits_with_2_and_leaves_no_folder(psodbn, config_file, assignment):
    reply = psodbn("search", config_file, "--set", assignment)
    assert (reply.code, reply.out) == (2, "")
    assert reply.err.startswith("Error: ")
    assert not Path("runs").exists()


def test_an_earlier_round_still_predicts(psodbn, run, table_file):
    before = psodbn("predict", run, table_file).out
    reply = psodbn("finals", run, "--set", "finals.epochs=9", "--workers", 1)
    assert reply.code == 0 and "finals.epochs was 5, now 9" in reply.err
    assert psodbn("predict", run / "rounds/1", table_file).out == before
    assert psodbn("predict", run, table_file).out != before


def test_init_writes_a_config_that_works_from_anywhere(psodbn, table_file):
    table_file.write_text(table_file.read_text().replace("a,b,c,y", "a,[red],c,no"))
    assert psodbn("init", table_file.name, "-o", "configs/mine.yaml").code == 0
    dataset = load_config(Path("configs/mine.yaml")).dataset
    assert (dataset.path, dataset.target) == (table_file, ("no",))
    shown = psodbn("check", "configs/mine.yaml").out
    assert ["[red]", "input", "numeric"] in [line.split()[:3] for line in shown.splitlines()]


def test_init_does_not_confirm_a_guessed_target_that_leaks(psodbn, table_file):
    pd.read_csv(table_file).eval("twice = 2 * a").to_csv(table_file, index=False)
    assert "needs an edit" in psodbn("init", table_file).err
    assert psodbn("check", "table.yaml").code == 2


def test_init_never_replaces_a_file(psodbn, table_file, config_file):
    for path in (table_file, config_file):
        before = path.read_bytes()
        assert psodbn("init", table_file, "-o", path).code == 2
        assert path.read_bytes() == before


def test_predict_reproduces_the_runs_predictions_and_scores(psodbn, run, table_file):
    recorded = pd.read_csv(run / "predictions.csv").query("split == 'test'")
    rows = pd.read_csv(table_file).iloc[recorded["row"] - 1]
    rows.to_csv("test.csv", index=False)
    reply = json.loads(psodbn("predict", run, "test.csv", "-o", "out.csv", "--json").out)
    predicted = pd.read_csv("out.csv")
    np.testing.assert_allclose(predicted["predicted_y"], recorded["predicted_y"], atol=1e-5)
    np.testing.assert_allclose(
        psodbn_cli.load_model(run).predict(rows), predicted[["predicted_y"]], atol=1e-5
    )
    rmse = json.loads((run / "result.json").read_text())["test"]["rmse"]
    assert reply["scores"]["rmse"] == pytest.approx(rmse, rel=1e-5)


def test_predict_streams_and_keeps_columns_as_written(psodbn, run, monkeypatch):
    monkeypatch.setattr("psodbn_cli.io.text.BLOCK_CHARACTERS", 300)
    Path("new.csv").write_text("id,C,b,a,y\n" + "".join(f"{n:03},{n},2,3,\n" for n in range(99)))
    reply = psodbn("predict", run, "new.csv", "--keep")
    out = pd.read_csv(io.StringIO(reply.out), dtype=str)
    assert list(out) == ["id", "C", "b", "a", "y", "predicted_y", "warning"]
    assert list(out["id"]) == [f"{n:03}" for n in range(99)]
    assert out["predicted_y"].notna().all()
    assert out["warning"].iloc[-1] == "beyond the training range: a, c"
    (count,) = reply.err.splitlines()
    assert count.startswith(f"{out['warning'].notna().sum()} of 99 row(s) are unlike")


@pytest.mark.parametrize("block", [90, 10**6])
def test_rows_without_data_keep_their_place_in_the_predictions(psodbn, run, monkeypatch, block):
    rows = [f"{n},2,3" for n in range(20)]
    Path("clean.csv").write_text("\n".join(["a,b,c", *rows]))
    clean = psodbn("predict", run, "clean.csv", "--keep").out.splitlines()
    for at, line in ((20, "Total,40,60"), (15, "a,b,c"), (9, ",,"), (9, " , ,"), (0, "mm,kg,s")):
        rows.insert(at, line)
        clean.insert(at + 1, f',,,,"{NO_DATA}"')
    Path("new.csv").write_text("\n".join(["a,b,c", *rows[:3], "", *rows[3:], "", ""]))
    monkeypatch.setattr("psodbn_cli.io.text.BLOCK_CHARACTERS", block)
    reply = psodbn("predict", run, "new.csv", "--keep")
    pd.testing.assert_frame_equal(
        *(pd.read_csv(io.StringIO(text)) for text in (reply.out, "\n".join(clean))), atol=1e-5
    )
    flagged = pd.read_csv(io.StringIO(reply.out))["warning"].notna().sum() - 5  # those without data
    assert f"{flagged} of 20 row(s)" in reply.err and "Skipped 1 row(s)" in reply.err


def test_a_format_1_model_warns_of_unseen_labels_and_of_values_that_it_blanks(psodbn):
    Path("new.csv").write_text(
        "a,b,colour,warning\n1,2,RED,x\n1,2,pink,\n1,2,,\n1,-9999,red,\n,,,x"
    )
    old = Path(__file__).parents[1] / "format1/structure"
    reply = json.loads(psodbn("predict", old, "new.csv", "--keep", "-o", "out.csv", "--json").out)
    out = pd.read_csv("out.csv", keep_default_na=False)
    assert list(out)[-3:] == ["input_warning", "predicted_y", "warning"] and reply["warnings"] == 3
    assert out["predicted_y"].dtype == float
    assert out["warning"].tolist() == [
        "",
        "unseen category: colour",
        "",
        "beyond the training range: b",
        "all inputs are blank",
    ]


def test_a_failed_prediction_leaves_the_earlier_output(psodbn, run):
    Path("new.csv").write_text("a,b\n1,2\n")
    Path("out.csv").write_text("earlier")
    reply = psodbn("predict", run, "new.csv", "-o", "out.csv")
    assert reply.code == 2 and "no column 'c'" in reply.err
    assert Path("out.csv").read_text() == "earlier"


def test_predict_never_replaces_an_input_or_part_of_a_run(
    psodbn, run, finished_run, table_file, config_file
):
    Path("link.csv").symlink_to(table_file)
    learned_from = finished_run.with_name("table.csv")
    for path in (table_file, Path("link.csv"), learned_from, config_file, run / "predictions.csv"):
        before = path.read_bytes()
        assert psodbn("predict", run, table_file, "-o", path).code == 2
        assert path.read_bytes() == before


@pytest.mark.parametrize("source", ["logs", "logs/day-*.csv"])
def test_no_file_of_a_folder_or_pattern_that_a_run_learnt_from_is_replaced(
    psodbn, run, table_file, source
):
    Path("logs").mkdir()
    (log := Path("logs/day-1.csv")).write_text("reads")
    manifest = json.loads((run / "manifest.json").read_text())
    manifest["config"]["dataset"]["path"] = str(Path(source).absolute())
    (run / "manifest.json").write_text(json.dumps(manifest))
    model = shutil.copytree(run / "model", run / "rounds/1/model")
    assert "is an input" in psodbn("predict", model, table_file, "-o", log).err
    assert log.read_text() == "reads"


def test_status_gives_states_scores_and_the_settings_that_differ(psodbn, run):
    killed = shutil.copytree(run, run.with_name("killed"))
    (killed / "result.json").unlink()
    manifest = json.loads((killed / "manifest.json").read_text())
    manifest["state"], manifest["config"]["seed"] = "running", 7
    (killed / "manifest.json").write_text(json.dumps(manifest))
    shutil.copytree(run, run.with_name("torn")).joinpath("manifest.json").write_text("{")

    listed = json.loads(psodbn("status", "--json").out)
    assert [(row["state"], row["settings"]) for row in listed] == [
        ("finished", {"seed": 0}),
        ("interrupted", {"seed": 7}),
        ("damaged", {}),
    ]
    table = pd.read_csv(io.StringIO(psodbn("status", "--csv").out))
    assert table["test.rmse"][0] == pytest.approx(listed[0]["test"]["rmse"])
    assert "seed=7" in psodbn("status", "runs").out
