"""The models of a study side by side: which are shown, and the tests between them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np

from psodbn_cli.config.structure import MemberKind
from psodbn_cli.evaluation.scoreboard import sign
from psodbn_cli.formatting import counted
from psodbn_cli.report.groups import alike_in_fitness
from psodbn_cli.report.record import Record
from psodbn_cli.report.significance import CorrectedTest, corrected_tests
from psodbn_cli.report.study.entries import Entry, Role


class Contrast(NamedTuple):
    """A test of whether two entries' headline scores differ."""

    ours: Entry
    theirs: Entry
    test: CorrectedTest


@dataclass(frozen=True, eq=False)
class Ranking:
    """The entries whose scores can be compared: all of them, unless their data differs."""

    entries: list[Entry]  # of every alternative

    @cached_property
    def shown(self) -> list[Entry]:
        """The nets, the ensembles and the baselines. One that alternatives share is listed once."""
        nets, ensembles, baselines = ([*self._distinct(role)] for role in get_args(Role))
        baselines.sort(key=lambda entry: -sign(self.metric) * entry.values.mean())
        return nets + ensembles + baselines

    def of(self, role: Role) -> list[Entry]:
        return [entry for entry in self.shown if entry.role == role]

    @property
    def record(self) -> Record:
        return self.entries[0].record

    @property
    def metric(self) -> str:
        return self.entries[0].group.metric

    @property
    def split(self) -> str:
        return self.entries[0].group.split

    @property
    def runs_in_words(self) -> str:
        """What the means are over, such as `10 seeds`."""
        fewest, most = (end(entry.seeds for entry in self.shown) for end in (min, max))
        seeds = f"{fewest} to " * (fewest < most) + counted(most, "seed")
        return seeds + (f" × {self.record.splits}" if self.record.result.get("repeats") else "")

    @property
    def mean_in_words(self) -> str:
        """How scores are given, such as `as mean ± SD over 10 seeds`."""
        several = any(len(entry.scores) > 1 for entry in self.entries)
        return f"as mean ± SD over {self.runs_in_words}" if several else "from a single run"

    @property
    def has_fixed_rows(self) -> bool:
        """Whether several seeds are all scored on the same rows."""
        runs = self.entries[0].group.runs
        return len(runs) > 1 and len({run.scored_fingerprint for run in runs}) == 1

    @property
    def unablated_nets(self) -> list[Entry]:
        """The nets, without those of an ablation."""
        return [net for net in self.of("net") if not net.arm.without] or self.of("net")

    @property
    def searches(self) -> list[Entry]:
        """The nets whose search has a fitness of the first one's kind."""
        groups = alike_in_fitness(net.group for net in self.of("net"))
        return [net for net in self.of("net") if net.group in groups]

    @cached_property
    def winner(self) -> Entry:
        """The net with the best mean validation score. Test scores choose nothing."""
        nets = self.unablated_nets
        merits = [sign(self.metric) * net.column("validation", self.metric).mean() for net in nets]
        return nets[int(np.argmax(np.nan_to_num(merits, nan=-np.inf)))]

    @cached_property
    def contrasts(self) -> list[Contrast]:
        """The tests of the first alternative's net and ensemble.

        Each is tested against those of the other alternatives, and against the baselines. The
        ensemble is also tested against the net.
        """
        (net, *nets), ensembles, baselines = map(self.of, get_args(Role))
        families = [(net, nets), (net, baselines)]
        if ensembles and ensembles[0].arm is net.arm:
            families += [(ensembles[0], ensembles[1:]), (ensembles[0], [net, *baselines])]
        else:  # the first alternative's net is its whole model
            families.append((net, ensembles))
        return [
            Contrast(ours, theirs, test)
            for ours, rivals in families
            for theirs, test in corrected_tests(
                ours.headline, {r: r.headline for r in rivals}
            ).items()
        ]

    def shown_as(self, entry: Entry) -> Entry | None:
        """Return the shown entry that stands for this one, if any does."""
        if entry in self.shown:
            return entry
        return next((other for other in self.shown if entry.equals(other)), None)

    def _distinct(self, role: Role) -> Iterator[Entry]:
        kept: list[Entry] = []
        for entry in (entry for entry in self.entries if entry.role == role):
            if role == "baseline":  # an ablation's are of no interest, even if trained for less
                hidden = any(entry.arm.without or entry.equals(other) for other in kept)
            else:  # taking a member out of the ensemble leaves the net as it was
                hidden = bool(kept) and role == "net" and entry.arm.without in get_args(MemberKind)
            if not hidden:
                kept.append(entry)
                yield entry
