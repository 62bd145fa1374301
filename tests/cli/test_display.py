import io

from rich.console import Console

from psodbn_cli.cli.progress import BarProgress
from psodbn_cli.compute.progress import LogProgress, Splits


class Watch:
    seconds = 0.0

    def __call__(self):
        return self.seconds


def test_a_log_gets_few_lines_and_replayed_work_does_not_set_the_pace():
    log, watch = io.StringIO(), Watch()
    progress = LogProgress(lambda line: log.write(f"{line}\n"), watch)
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


def test_a_stage_names_its_splits_unless_it_has_them_all():
    lines = []
    for splits in (Splits(0, 10, 10), Splits(2, 4, 10), Splits(9, 10, 10)):
        LogProgress(lines.append).stage("Search", 1, splits)
    assert lines == ["Search: started", "Search 3-4/10: started", "Search 10/10: started"]
