"""What a mode is, and the table of them."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, cast

if TYPE_CHECKING:
    from psodbn_cli.config.run import RunConfig
    from psodbn_cli.data.dataset import Dataset
    from psodbn_cli.experiments.session import Session

PACKAGES = {
    "structure": "psodbn_cli.experiments.structure",
    "rfid": "psodbn_cli.experiments.rfid",
    "ecbo": "psodbn_cli.experiments.ecbo",
    "coevolution": "psodbn_cli.experiments.coevolution",
}


@dataclass(frozen=True)
class Plan:
    """All that is decided before training. Modes subclass it to carry more."""

    config: RunConfig  # every setting resolved; planning it again changes nothing
    dataset: Dataset
    notes: list[str]
    work: list[tuple[str, str]]  # label and text: the split and the amount of work
    runs_on_gpu: ClassVar[bool] = True

    @property
    def step_size(self) -> int:
        """Weights × batch rows of the largest net, for `--device auto`. At 0 it picks the CPU."""
        return 0

    @property
    def all_notes(self) -> list[str]:
        """What the user should know of the data and of the plan, each said once."""
        return list(dict.fromkeys([*self.dataset.notes, *self.notes]))


def forecast_work(dataset: Dataset) -> list[tuple[str, str]]:
    """The line of `Plan.work` that says what is forecast from what, if anything is."""
    if dataset.series is None:
        return []
    windows = dataset.series.windows
    what = "the change over" if windows.difference else "the value after"
    inputs = f"{len(dataset.schema.inputs):,} inputs taken from {windows.history + 1:,} row(s)"
    return [("Forecast", f"{what} the next {windows.horizon:,} row(s), from {inputs}")]


class Mode(Protocol):
    """The two functions that a mode's package exposes."""

    def plan(self, config: Any) -> Plan:
        """Read the data and resolve the config, without importing torch."""

    def run(self, plan: Any, session: Session) -> dict[str, Any] | None:
        """Return the content of result.json, or None on stopping before the finals.

        It must be deterministic: a resume calls it again, and the journal supplies the results.
        """


def load_mode(name: str) -> Mode:
    return cast(Mode, import_module(PACKAGES[name]))


def make_plan(config: RunConfig) -> Plan:
    return load_mode(config.mode).plan(config)
