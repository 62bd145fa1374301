"""What makes two runs the same: their settings and their data's content, never their paths."""

import json

from psodbn_cli.config.loading import build_config, settings_of
from psodbn_cli.config.settings import PATH_KEYS, Settings, flatten
from psodbn_cli.data.dataset import Dataset
from psodbn_cli.data.format1 import format_1_fingerprint
from psodbn_cli.errors import InputError
from psodbn_cli.evaluation.plan import Plan
from psodbn_cli.store.folder import MANIFEST, RunFolder
from psodbn_cli.store.manifest import Manifest

_LOCATIONS = {f"dataset.{key}" for key in (*PATH_KEYS, "builtin")}


def differences(recorded: Settings, given: Settings) -> dict[str, str]:
    """Return a line for each dotted key whose value differs, which says how."""
    old, new = flatten(recorded), flatten(given)
    return {
        key: f"{key} was {_shown(old.get(key))}, now {_shown(new.get(key))}"
        for key in old | new
        if key not in _LOCATIONS and old.get(key) != new.get(key)
    }


def is_same_data(manifest: Manifest, dataset: Dataset) -> bool:
    """Return whether the dataset holds the values that the run began with."""
    fingerprint = format_1_fingerprint(dataset) if manifest.upgrade else dataset.fingerprint
    return fingerprint == manifest.data.fingerprint


def require_same_run(
    folder: RunFolder, manifest: Manifest, plan: Plan, in_study: bool = False
) -> None:
    """Refuse to continue a run with another config or other data, naming what differs."""
    # Validating fills in settings that were added since the run began.
    recorded = settings_of(
        build_config(manifest.config, str(folder.path / MANIFEST), in_memory=True)
    )
    changed = differences(recorded, settings_of(plan.config))
    lines = list(changed.values())
    advice = (
        f"Restore what changed, or start a new {'study' if in_study else 'run'} in another folder."
    )
    if not is_same_data(manifest, plan.dataset):
        source = plan.config.dataset.path or plan.config.dataset.builtin or "the table"
        rows = f"{manifest.data.rows:,} rows then, {len(plan.dataset.x):,} now"
        lines.insert(0, f"the data has changed: {source} gives other values ({rows})")
    elif not in_study and all(key.startswith("finals.") for key in changed):
        advice = "For another final round, use `psodbn finals RUN --set finals.KEY=VALUE`."
    if lines:
        raise InputError(
            "\n  ".join([f"{folder.path} holds a different run:", *lines]) + f"\n{advice}"
        )


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
