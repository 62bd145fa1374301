import io

import pytest
from rich.console import Console

from psodbn_cli.cli.progress import BarProgress, LogProgress
from psodbn_cli.cli.results import show_result
from psodbn_cli.report.wording import verdict


def result_of(metric, ours, **baselines):
    scores = {name: {metric: value} for name, value in baselines.items()}
    return {"metric": metric, "test": {metric: ours}, "baselines": scores}


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (result_of("rmse", 0.5, mean=1.0, ridge=0.4), "A baseline wins. The model is behind ridge"),
        (result_of("rmse", 0.3, bp=None, ridge=0.4), "ahead of the best baseline, ridge"),
        (result_of("accuracy", 0.8, majority=0.5, svm=0.9), "behind svm"),
        (result_of("accuracy", 0.9, svm=0.9), "ties"),
        (result_of("rmse", 0.500002, ridge=0.500001), "0.500002 against 0.500001"),
        (result_of("rmse", 0.502, ridge=0.5), "about level with the best baseline, just behind"),
        (result_of("rmse", 0.498, ridge=0.5), "about level with the best baseline, just ahead"),
        (result_of("accuracy", 0.99, svm=0.995), "A baseline wins"),  # twice the errors
    ],
)
def test_the_verdict_says_plainly_who_wins(result, words):
    assert words in verdict(result)


def test_the_closing_table_shows_spread_and_leaves_users_text_alone(capsys):
    result = result_of("rmse", 0.5, ridge=0.75, bp=None) | {
        "winner": {"hidden": [73, 41]},
        "sd": {"test": {"rmse": 0.01}, "baselines": {"ridge": {"rmse": 0.02}}},
        "notes": ["Left out [red]:smile:\x1b[2J."],
    }
    show_result("my run", result)
    out = capsys.readouterr().out
    for text in ("hidden=73-41", "0.5000 ± 0.0100", "0.7500 ± 0.0200", "predict 'my run'"):
        assert text in out
    assert r"Left out [red]:smile:\x1b[2J." in out


class Watch:
    seconds = 0.0

    def __call__(self):
        return self.seconds


def test_a_log_gets_few_lines_and_replayed_work_does_not_set_the_pace():
    log, watch = io.StringIO(), Watch()
    progress = LogProgress(Console(file=log), watch)
    progress.stage("Search", 4600)
    progress.advance(1000, replayed=True)
    progress.detail("best 0.5")
    for _ in range(3600):
        watch.seconds += 1
        progress.advance(1)
    progress.end_stage()
    lines = log.getvalue().splitlines()
    assert lines[:2] == ["Search: started", "Search: 22%, 59m 55s left (best 0.5)"]
    assert lines[-1] == "Search: done in 1h 00m (best 0.5)"
    assert len(lines) < 40


def test_the_bar_counts_down_between_tasks():
    screen, watch = Console(file=io.StringIO(), width=80), Watch()
    progress = BarProgress(screen, watch)
    progress.stage("Finals", 4)
    watch.seconds = 10
    progress.advance(1)
    watch.seconds = 14
    screen.print(progress.bar())
    assert "25% 26s left" in screen.file.getvalue()
