"""`mode: rfid`: a swarm optimises a DBN's weights to locate tags from their signal strengths."""

from typing import Any

from psodbn_cli.experiments.rfid.planning import RfidPlan, plan
from psodbn_cli.experiments.session import Session

__all__ = ["plan", "run"]


def run(plan: RfidPlan, session: Session) -> dict[str, Any]:
    from psodbn_cli.experiments.rfid.stages import run_stages  # imports torch

    return run_stages(plan, session)
