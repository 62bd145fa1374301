"""`mode: structure`: a swarm searches DBN recipes, and a final round retrains the best."""

from typing import Any

from psodbn_cli.experiments.session import Session
from psodbn_cli.experiments.structure.planning import StructurePlan, plan

__all__ = ["plan", "run"]


def run(plan: StructurePlan, session: Session) -> dict[str, Any] | None:
    from psodbn_cli.experiments.structure.stages import run_stages  # imports torch

    return run_stages(plan, session)
