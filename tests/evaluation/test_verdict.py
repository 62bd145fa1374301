"""The verdict and the notes on skill claim no more than the rows show."""

import numpy as np
import pandas as pd
import pytest

from psodbn_cli.data.schema import Schema
from psodbn_cli.evaluation.metrics import class_scores, regression_scores
from psodbn_cli.evaluation.verdict import NO_BETTER, OPTIMISM, verdict, with_skill

NOISE = np.random.default_rng(0).normal(size=(3, 200))


def run_of(errors, split="test", **baselines):
    """Return the result and predictions of methods that are off by these errors."""
    actual = np.arange(len(errors), dtype=float)
    methods = {"predicted": errors} | baselines
    table = pd.DataFrame({f"{name}_y": actual + off for name, off in methods.items()})
    scores = {
        name: regression_scores(actual[:, None], table[[f"{name}_y"]].to_numpy(), ["y"])
        for name in methods
    }
    result = {"metric": "rmse", "test": None, split: scores.pop("predicted"), "baselines": scores}
    return result, table.assign(row=table.index, split=split, actual_y=actual)


def classified(actual, ours, **baselines):
    """Return the same for two classes, from each method's probabilities of the second."""
    methods = {"predicted": ours} | baselines
    scores = {
        n: class_scores(actual[:, None], np.c_[1 - p, p], Schema((), ("y",), ("a", "b")))
        for n, p in methods.items()
    }
    table = pd.DataFrame({f"{name}_y": p > 0.5 for name, p in methods.items()})
    result = {"metric": "accuracy", "test": scores.pop("predicted"), "baselines": scores}
    return result, table.assign(row=table.index, split="test", actual_y=actual == 1)


@pytest.mark.parametrize(
    ("run", "opening"),
    [
        (run_of(NOISE[0], ridge=2 * NOISE[1], mean=9 * NOISE[2]), "The model is ahead of the best"),
        (run_of(2 * NOISE[0], ridge=NOISE[1]), "A baseline wins. The model is behind ridge"),
        (run_of(NOISE[0], ridge=NOISE[1]), "These rows do not settle"),
        (run_of(NOISE[1], ridge=NOISE[0]), "These rows do not settle"),
        (run_of(NOISE[0], ridge=NOISE[0]), "The model ties with the best baseline, ridge"),
        (run_of(NOISE[0, :5], ridge=9 * NOISE[0, :5]), "There are too few rows to tell"),
    ],
)
def test_only_a_gap_beyond_chance_has_a_winner(run, opening):
    sentence = verdict(*run)
    assert sentence.startswith(opening) and "ridge" in sentence
    assert ("ahead" in sentence or "wins" in sentence) == ("beyond chance" in sentence)


def test_close_scores_get_the_digits_that_tell_them_apart():
    sentence = verdict(*run_of(np.full(9, 0.500002), ridge=np.full(9, 0.500001)))
    assert "0.500002 against 0.500001" in sentence


def test_four_more_hits_may_be_chance_and_twelve_are_not():
    actual = np.arange(30) % 2
    for misses, ahead in ((4, False), (12, True)):
        theirs = np.where(np.arange(30) < misses, 1 - actual, actual)
        assert ("ahead" in verdict(*classified(actual, actual, forest=theirs))) == ahead


def test_one_lucky_repeat_is_no_lead():
    result, predictions = run_of(NOISE[0], ridge=2 * NOISE[1])
    repeats = [{"test": {"rmse": ours}, "baselines": {"ridge": {"rmse": 2}}} for ours in (1, 2.4)]
    result |= {"repeats": repeats, "test": {"rmse": 1.7}, "baselines": {"ridge": {"rmse": 2}}}
    assert "1.700 against 2.000, a gap within chance" in verdict(result, predictions)


def test_without_test_rows_the_scores_are_called_validation_scores_and_optimistic():
    run = run_of(NOISE[0], "validation", mean=NOISE[0] / 2, persistence=NOISE[1] * 3)
    assert "validation RMSE" in verdict(*run) and verdict(*run).endswith(OPTIMISM)
    skill, mean = with_skill(*run, horizon=1)["notes"]
    assert "its validation RMSE" in skill and mean == NO_BETTER


def test_a_model_that_is_ahead_is_never_called_no_better_than_the_mean():
    actual = np.arange(100) % 2
    overconfident = np.where(np.arange(100) < 10, 1 - actual, actual)
    result, predictions = classified(actual, overconfident, mean=np.full(100, 0.5))
    assert result["test"]["log_loss"] > result["baselines"]["mean"]["log_loss"]
    assert "ahead" in verdict(result, predictions)
    assert with_skill(result, predictions, None)["notes"] == []


def test_a_forecast_that_wins_two_years_of_months_a_year_ahead_shows_skill():
    naive = 50 + 5 * NOISE[0, :24]
    ours = np.r_[60, 15 * NOISE[1, 1:24]]
    judged = with_skill(*run_of(ours, persistence=naive), horizon=12)
    assert judged["skill"]["shown"] and 0 < judged["skill"]["p_value"] < 0.05
    assert "beats persistence" in judged["notes"][0] and "23 of 24 forecasts" in judged["notes"][0]


def test_forecasts_that_all_overlap_get_no_p():
    result, predictions = run_of(NOISE[0, :12], persistence=np.full(12, 9.0))
    judged = with_skill(result, predictions, horizon=12)
    assert judged["skill"]["p_value"] is None and not judged["skill"]["shown"]
    assert "too few rows" in judged["notes"][0] and "p =" not in judged["notes"][0]
    assert verdict(judged, predictions).startswith("There are too few rows")


def test_equally_good_overlapping_forecasts_seldom_differ_beyond_chance():
    rng, p_values = np.random.default_rng(0), []
    for _ in range(100):
        ours, naive = (np.convolve(rng.normal(size=35), np.ones(12), "valid") for _ in range(2))
        p_values.append(with_skill(*run_of(ours, persistence=naive), 12)["skill"]["p_value"])
    assert np.mean(np.less(p_values, 0.05)) <= 0.1


def test_a_forecast_is_ahead_only_if_it_clearly_beats_persistence():
    erratic = np.r_[NOISE[1, :199], 40]
    result, predictions = run_of(NOISE[0], ridge=1.2 * NOISE[0], persistence=erratic)
    judged = with_skill(result, predictions, horizon=1)
    assert "does not clearly beat" in judged["notes"][0]
    assert "better or worse than persistence" in verdict(judged, predictions)


def test_judging_again_replaces_the_earlier_notes():
    result, predictions = run_of(NOISE[0], mean=NOISE[0] / 2, persistence=NOISE[1])
    once = with_skill(result | {"notes": ["Kept."]}, predictions, 1)
    assert with_skill(once, predictions, 1) == once and "Kept." in once["notes"]
