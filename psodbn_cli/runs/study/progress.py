"""One run's share of a study's progress bar."""

import re

from psodbn_cli.compute.progress import Progress, Silent

STAGE_SHARE = 0.5  # of the work that is left on a run's current splits
_SPLITS = re.compile(r" (\d+)(?:-(\d+))?/(\d+)$")  # as in "Search 3-4/10"


class RunProgress(Silent):
    """Moves a bar by 1 over a whole run. No method says how many stages it has, or how long each
    takes, so each gets the same share of what is left.
    """

    def __init__(self, bar: Progress) -> None:
        self._bar, self._done, self._per_unit, self._fresh = bar, 0.0, 0.0, False

    def stage(self, name: str, total: float) -> None:
        start, end = 0.0, 1.0
        if span := _SPLITS.search(name):
            first, last, count = int(span[1]), int(span[2] or span[1]), int(span[3])
            start, end = (first - 1) / count, last / count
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
