"""Effort goes only where it can pay: to promising candidates, members and finalists."""

import math

import numpy as np
import pandas as pd
import pytest

from psodbn_cli.methods.structure.racing import race


def raced(first, full):
    asked = []

    def complete(candidates):
        asked.extend(candidates)
        yield from ()
        return [full[name] for name in candidates]

    with pytest.raises(StopIteration) as end:
        next(race(first, complete))
    return end.value.value, asked


def test_the_best_on_one_fold_finish_and_the_others_are_estimated_from_them():
    fitness, asked = raced({"a": 4.0, "b": 2.0, "c": math.nan, "d": 3.0}, {"b": 3.0})
    assert asked == ["b"]
    assert [fitness[name] for name in "abd"] == [(6.0, True), (3.0, False), (4.5, True)]
    assert math.isnan(fitness["c"].value)


def test_the_next_best_takes_the_place_of_a_survivor_that_diverges():
    fitness, asked = raced({"a": 1.0, "b": 2.0, "c": 4.0}, {"a": math.nan, "b": 1.0})
    assert asked == ["a", "b"]
    assert [fitness["b"], fitness["c"]] == [(1.0, False), (2.0, True)]


def test_a_race_of_candidates_that_all_diverge_gives_no_estimate():
    fitness, _ = raced({"a": 1.0, "b": math.nan, "c": 2.0}, {"a": math.nan, "c": math.nan})
    assert all(math.isnan(value) and not stopped for value, stopped in fitness.values())


def test_the_best_fitness_of_every_restart_is_measured(search):
    run = search("pso.restarts=3", "pso.particles=2", "pso.iterations=1", options=["--no-finals"])
    measured = run.table("trials").query("status == 'ok'")
    best = run.table("history").groupby("restart")["best_fitness"].last()
    assert best.equals(measured.groupby("restart")["fitness"].min().rename("best_fitness"))


def test_racing_changes_no_fitness_that_it_completes(search):
    one = "pso.iterations=1", "pso.particles=8"
    racing = search(*one, out="racing")
    trials, plain = racing.table("trials"), search(*one, "fitness.racing=false").table("trials")
    done = trials["status"] == "ok"
    assert set(trials["status"]) == {"ok", "stopped"}
    assert set(plain["status"]) == {"ok"}
    np.testing.assert_allclose(trials["fitness"][done], plain["fitness"][done], rtol=0.02)
    assert done[trials["fitness"].idxmin()]
    assert set(racing.table("pareto")["fitness"]) <= set(trials["fitness"][done])


@pytest.mark.parametrize("setting", ["pso.c1=1.5", "pso.method=ga", "fitness.size=true"])
def test_a_published_optimiser_validates_every_candidate_in_full(search, setting):
    assert set(search(setting, options=["--no-finals"]).table("trials")["status"]) == {"ok"}


def test_more_finalists_than_survivors_can_be_asked_for(search):
    assert search("finals.top_k=5").result["finals"]["finalists"] == 5


def test_no_more_nets_are_trained_once_they_add_nothing(search, psodbn):
    x = np.random.default_rng(0).normal(size=(150, 2))
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x[:, 0] > 0.3}).astype(float).to_csv(
        "steps.csv", index=False
    )
    sets = "dataset.path=steps.csv", "dataset.task=regression", "finals.top_k=null"
    alone = search(*sets, out="alone").result["finals"]["finalists"]
    run = search(*sets, "finals.members=[nets, trees]")
    assert run.result["finals"]["finalists"] < alone

    before = run.bytes("finals.csv", "predictions.csv")
    for point in 1, "null":  # a round of nets alone must leave no number of finalists behind
        assert (
            psodbn("finals", run.path, "--set", f"finals.point={point}", "--workers", 1).code == 0
        )
    assert run.bytes("finals.csv", "predictions.csv") == before
