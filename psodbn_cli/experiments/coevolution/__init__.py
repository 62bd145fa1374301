"""`mode: coevolution`: a net's links and weights are evolved, then it is trained and pruned."""

from typing import Any

from psodbn_cli.experiments.coevolution.planning import CoevolutionPlan, plan
from psodbn_cli.experiments.session import Session

__all__ = ["plan", "run"]


def run(plan: CoevolutionPlan, session: Session) -> dict[str, Any]:
    from psodbn_cli.experiments.coevolution.stages import run_stages  # imports torch

    return run_stages(plan, session)
