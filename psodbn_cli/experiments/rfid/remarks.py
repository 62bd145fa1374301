"""What a result says in words."""

from typing import Any

from psodbn_cli.config.rfid import RfidConfig
from psodbn_cli.experiments.rfid.planning import RfidPlan
from psodbn_cli.model.neighbours import Blend


def describe_model(config: RfidConfig, nets: int, blend: Blend) -> str:
    method = config.pso.method.upper()
    how = f"{method} and gradient steps" if config.pso.gradient_steps else f"{method} alone"
    parts = [f"{'one net' if nets == 1 else f'the mean of {nets} nets'}, trained by {how}"]
    if blend.share:
        parts.append(f"blended with {blend.share:.0%} of WKNN (k = {blend.k})")
    if blend.reach:
        parts.append(
            f"a tag whose signals are within {blend.reach:.2g} of a reference fingerprint gets "
            "its position (WKNN, k = 1), which validation prefers for tags in surveyed slots"
        )
    return "; ".join(parts)


def remarks(result: dict[str, Any], plan: RfidPlan, diverged: list[str]) -> list[str]:
    error, baselines = result["test"]["mean_error"], result["baselines"]
    notes = [
        f"Errors are distances in the coordinates' units. wknn has k = {result['wknn_k']}, chosen "
        "on validation rows; dbn is the same net trained by gradient steps alone."
    ]
    if "noise_floor" in result:
        notes.append(
            f"The mean error is {error / result['noise_floor']['mean_error']:.3f} times the noise "
            "floor, the error of the posterior mean under the simulator's own law."
        )
    target, search = plan.config.pso.target_error, result["search"]
    if target is not None:
        reached = "reached" if search["best_fitness"] <= target else "did not reach"
        notes.append(
            f"The swarm {reached} its target error of {target:g}: its fitness is "
            f"{search['best_fitness']:.4g} after {search['iterations']:,} iteration(s)."
        )
    notes += [f"The {name} baseline diverged, and is left out." for name in diverged]
    if error >= baselines["mean"]["mean_error"]:
        notes.append("The model is no better than the mean: it has learnt nothing of use.")
    return notes
