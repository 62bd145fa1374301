"""`check`: what a run would do, without training."""

from __future__ import annotations

from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING

from psodbn_cli.cli.options import ConfigArgument, JsonOption, SetOption
from psodbn_cli.cli.terminal import command, show, show_json, show_table

if TYPE_CHECKING:
    from psodbn_cli.data.roles import Role

_FOLDED_FROM = 30  # neighbouring columns alike in role and kind, such as a spectrum


def check(
    config: ConfigArgument, assignments: SetOption = None, as_json: JsonOption = False
) -> None:
    """Show each column's role, the split and the work; train nothing."""
    from psodbn_cli.config.loading import load_config, settings_of

    loaded = load_config(config, assignments or ())
    from psodbn_cli.experiments.modes import make_plan

    plan = make_plan(loaded)
    dataset = plan.dataset
    if as_json:
        show_json(
            {
                "rows": len(dataset.x),
                "columns": [asdict(role) for role in dataset.roles],
                "dropped": dataset.dropped,
                "work": dict(plan.work),
                "notes": plan.all_notes,
                "config": settings_of(plan.config),
            }
        )
        return
    source = plan.config.dataset.path or plan.config.dataset.builtin
    show(f"{source}: {len(dataset.x):,} rows, {plan.config.dataset.task}, {plan.config.mode} mode")
    show()
    show_table(_column_rows(dataset.roles), ["Column", "Role", "Kind", "Detail"])
    show()
    if plan.work:
        show_table(plan.work)
        show()
    for note in plan.all_notes:
        show(note)
    options = [word for assignment in assignments or () for word in ("--set", assignment)]
    show(f"Next: {command('search', config, *options)}")


def _column_rows(roles: tuple[Role, ...]) -> list[tuple[str, str, str, str]]:
    def likeness(role: Role) -> tuple[str, str, str]:
        return role.role, role.kind, role.detail if role.role == "left out" else ""

    rows = []
    for (name, kind, why), group in groupby(roles, likeness):
        alike = list(group)
        if len(alike) < _FOLDED_FROM:
            rows += [(role.name, name, kind, role.detail) for role in alike]
        else:
            detail = "; ".join(filter(None, (f"{len(alike):,} columns", why)))
            rows.append((f"{alike[0].name} … {alike[-1].name}", name, kind, detail))
    return rows
