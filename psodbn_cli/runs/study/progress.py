"""One run's share of a study's progress bar."""

from psodbn_cli.compute.progress import ALL_SPLITS, Progress, Silent, Splits

STAGE_SHARE = 0.5  # of the work that is left on a run's current splits


class RunProgress(Silent):
    """Moves a bar by 1 over a whole run. No method says how many stages it has, or how long each
    takes, so each gets the same share of what is left.
    """

    def __init__(self, bar: Progress) -> None:
        self._bar, self._done, self._per_unit, self._fresh = bar, 0.0, 0.0, False

    def stage(self, name: str, total: float, splits: Splits = ALL_SPLITS) -> None:
        start, end = splits.start / splits.total, splits.stop / splits.total
        self._move(start - self._done, not self._fresh)
        self._per_unit = STAGE_SHARE * (end - self._done) / (total or 1)

    def advance(self, amount: float, replayed: bool = False) -> None:
        self._fresh |= not replayed
        self._move(min(amount * self._per_unit, 1 - self._done), replayed)

    def finish(self) -> None:
        self._move(1 - self._done, not self._fresh)

    def _move(self, share: float, replayed: bool) -> None:
        if share > 0:
            self._done += share
            self._bar.advance(share, replayed)
