"""Comparisons of copies of one run, whose settings and scores are rewritten."""

import csv
import io
import itertools
import json
import shutil
from functools import partial

import numpy as np
import pytest
from scipy import stats

from psodbn_cli.report.significance import PairingKey, holm, signed_rank, wilcoxon


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def write_run(source, place, name, seed=0, test=1.0, validation=1.0, data=None, **dbn):
    folder = place / name
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("journal", "model"))

    def settings(manifest):
        manifest["config"]["seed"] = seed
        manifest["config"]["dbn"] |= dbn
        manifest["data"]["fingerprint"] = data or "same"

    def scores(result):
        result["test"]["rmse"], result["validation"]["rmse"] = test, validation

    edit(folder / "manifest.json", settings)
    edit(folder / "result.json", scores)
    return folder


@pytest.fixture
def add(finished_run, tmp_path):
    return partial(write_run, finished_run, tmp_path / "runs")


@pytest.fixture
def study(add):
    """Longer training wins on the validation rows, and loses every pair on the test rows."""
    for seed in range(6):
        add(f"short{seed}", seed, test=1.0 + seed, validation=2.0, epochs=3)
        add(f"long{seed}", seed, test=1.1 * (1 + seed), validation=1.5 - seed / 10, epochs=9)
    (add("killed", 6, epochs=3) / "result.json").unlink()


def groups(psodbn):
    return json.loads(psodbn("compare", "runs", "--json").out)["groups"]


def test_seeds_are_grouped_ranked_on_validation_and_tested_in_pairs(psodbn, study):
    long, short = groups(psodbn)
    assert (long["settings"], short["settings"]) == ({"dbn.epochs": 9}, {"dbn.epochs": 3})
    assert (long["rank"], long["best_run"]) == (1, "runs/long5")
    assert (short["runs"], short["unfinished"]) == (6, 1)
    figures = [short[key] for key in ("test_best", "test_mean", "test_sd", "p")]
    assert figures == pytest.approx([1, 3.5, 3.5**0.5, 2 / 2**6]) and short["paired"]
    shown = psodbn("compare", "runs").out
    assert (
        "A is worse than B" in shown and "1 unfinished" in shown and "different data" not in shown
    )


def test_other_splits_are_not_paired():
    ours = {PairingKey("rows", seed, 0): float(seed) for seed in range(4)}
    theirs = {PairingKey("other rows", seed, 0): 9.0 + seed for seed in range(4)}
    assert wilcoxon(ours, theirs) == (pytest.approx(2 / 70), False, (4, 4), False)
    assert wilcoxon(ours, ours) == (1.0, True, (4, 4), False)


def test_six_seeds_are_too_few_for_three_groups_even_if_one_always_wins(psodbn, study, add):
    for seed in range(6):
        add(f"third{seed}", seed, test=9.0 * (1 + seed), validation=3.0, epochs=5)
    shown = psodbn("compare", "runs").out
    assert "too few runs to tell A from the others: use 7 seeds" in shown


def test_the_better_side_is_the_one_that_the_test_found_not_the_one_of_the_means(psodbn, add):
    for seed in range(12):
        add(f"a{seed}", seed, test=1.0 if seed else 99.0, validation=1.0, epochs=3)
        add(f"b{seed}", seed, test=2.0 + seed / 10, validation=2.0, epochs=9)
    assert "A is better than B by more than chance" in psodbn("compare", "runs").out


def test_the_signed_rank_test_counts_the_patterns_of_signs_also_with_ties():
    gaps = np.array([1.0, -1, 2, 2, 2, 0, -3, 4, 5])
    ranks = np.array([1.5, 1.5, 4, 4, 4, 6, 7, 8])
    sums = np.array(list(itertools.product([-1, 1], repeat=8))) @ ranks
    assert signed_rank(gaps) == (np.mean(np.abs(sums) >= 36 - 2 * 7.5), True)


@pytest.mark.parametrize("pairs", [30, 500])
def test_the_signed_rank_test_agrees_with_scipy(pairs):
    gaps = np.random.default_rng(0).normal(-0.1, size=pairs)
    assert signed_rank(gaps) == (pytest.approx(stats.wilcoxon(gaps).pvalue), False)


def test_holms_correction_by_hand():
    np.testing.assert_allclose(holm([0.04, 0.01, 0.03, 0.9]), [0.09, 0.04, 0.09, 0.9])


def test_a_default_that_varies_with_the_seed_splits_no_group(psodbn, add):
    add("a", 0, bins=11)
    add("b", 1, bins=12)
    assert [group["runs"] for group in groups(psodbn)] == [2]
    assert "seed=1" in (listed := psodbn("status").out) and "bins" not in listed


def test_a_copy_of_a_run_counts_once(psodbn, add):
    add("a")
    add("b")
    assert [group["runs"] for group in groups(psodbn)] == [1]
    assert "repeats runs/a" in psodbn("compare", "runs/a", "runs/b", "runs/a").out


def test_different_data_is_named_and_never_ranked_together(psodbn, add):
    add("a")
    other = add("b", data="other") / "predictions.csv"
    other.write_text("".join(other.read_text().splitlines(keepends=True)[:100]))
    assert [group["rank"] for group in groups(psodbn)] == [1, 1]
    assert "different data" in psodbn("compare", "runs").out


def test_every_format_keeps_text_as_text(psodbn, add, tmp_path):
    add("a", epochs="=1|<b>_50%")
    add("b", test=2.0, validation=2.0)
    rows = list(csv.DictReader(io.StringIO(psodbn("compare", "runs", "--format", "csv").out)))
    assert [(r["dbn.epochs"], r["test_mean"]) for r in rows] == [
        ("'=1|<b>_50%", "1.0"),
        ("3", "2.0"),
    ]
    assert r"=1\|\<b\>\_50% |" in psodbn("compare", "runs", "--format", "markdown").out
    assert psodbn("compare", "runs", "-o", "table.tex").code == 0
    assert r"=1\textbar{}\textless{}b\textgreater{}\_50\% &" in (tmp_path / "table.tex").read_text()


def test_box_plots_and_mean_convergence_are_drawn(psodbn, study, tmp_path):
    assert psodbn("compare", "runs", "-o", "all.html", "--figures", "plots").code == 0
    names = {f"{name}.{kind}" for name in ("scores", "mean-convergence") for kind in ("png", "pdf")}
    assert {path.name for path in (tmp_path / "plots").iterdir()} == names
    assert (tmp_path / "all.html").read_text(encoding="utf-8").count("<img") == 2


def test_it_replaces_no_file_of_a_run_and_names_a_missing_run(psodbn, add):
    add("a")
    assert psodbn("compare", "runs", "-o", "runs/a/trials.csv").code == 2
    reply = psodbn("compare", "runs", "nowhere")
    assert reply.code == 2 and "nowhere" in reply.err


def test_a_seed_without_an_auc_has_its_whole_group_judged_by_accuracy(psodbn, add):
    def classify(auc, accuracy):
        scores = {"auc": auc, "accuracy": accuracy}
        parts = {"test": scores, "validation": scores, "pso-dbn": None, "baselines": {}}
        return lambda result: result.update(parts, metric="auc" if auc else "accuracy")

    edit(add("a", 0) / "result.json", classify(0.6, 0.9))
    edit(add("b", 1) / "result.json", classify(None, 1.0))
    (group,) = groups(psodbn)
    assert (group["metric"], group["test_mean"], group["validation"]) == ("accuracy", 0.95, 0.95)
