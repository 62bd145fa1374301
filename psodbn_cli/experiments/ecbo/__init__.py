"""`mode: ecbo`: an autoencoder classifier trained by colliding bodies, on repeated splits."""

from typing import Any

from psodbn_cli.experiments.ecbo.planning import EcboPlan, plan
from psodbn_cli.experiments.session import Session

__all__ = ["plan", "run"]


def run(plan: EcboPlan, session: Session) -> dict[str, Any]:
    from psodbn_cli.experiments.ecbo.stages import run_repeats  # imports torch

    return run_repeats(plan, session)
