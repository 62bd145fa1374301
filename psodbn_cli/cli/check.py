"""`check`: what a run would do, without training."""

from __future__ import annotations

from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING

from psodbn_cli.cli.options import ConfigArgument, JsonOption, SetOption
from psodbn_cli.cli.terminal import command, console, show, show_json, table_text

if TYPE_CHECKING:
    from psodbn_cli.data.roles import Role
    from psodbn_cli.evaluation.plan import Plan

_FOLDED_FROM = 30  # neighbouring columns alike in role and kind, such as a spectrum


def check(
    config: ConfigArgument, assignments: SetOption = None, as_json: JsonOption = False
) -> None:
    """Show each column's role, the split and the work; train nothing."""
    from psodbn_cli.config.loading import load_config, settings_of

    loaded = load_config(config, assignments or ())
    from psodbn_cli.evaluation.plan import make_plan

    plan = make_plan(loaded)
    if as_json:
        show_json(
            {
                "rows": len(plan.dataset.x),
                "columns": [asdict(role) for role in plan.dataset.roles],
                "dropped": plan.dataset.dropped,
                "work": dict(plan.work),
                "notes": plan.notes,
                "config": settings_of(plan.config),
            }
        )
        return
    show(plan_text(plan))
    options = [word for assignment in assignments or () for word in ("--set", assignment)]
    show(f"Next: {command('search', config, *options)}")


def plan_text(plan: Plan, stderr: bool = False) -> str:
    """Return the columns' roles, the split, the work and the notes, laid out for one stream."""
    dataset, config = plan.dataset, plan.config
    source = config.dataset.path or config.dataset.builtin or "The table"
    screen = console(stderr=stderr, styled=False)
    headings = ["Column", "Role", "Kind", "Detail"]
    rows = f"{len(dataset.x):,} rows"
    if dataset.series:
        rows += f" after {len(dataset.series.history.x) - len(dataset.x):,} of history"
    parts = [
        f"{source}: {rows}, {config.dataset.task}, {config.mode} mode\n",
        table_text(screen, _column_rows(dataset.roles), headings),
        table_text(screen, plan.work),
    ]
    return "\n".join([*parts, *plan.notes])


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
