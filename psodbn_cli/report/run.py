"""A run's report.html and figures/."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import yaml

from psodbn_cli.report import page, summary
from psodbn_cli.report.charts import finals, fit, scores, search
from psodbn_cli.report.drawing import DPI, Chart, styled
from psodbn_cli.report.record import Record
from psodbn_cli.store import atomic
from psodbn_cli.store.folder import FIGURES, REPORT

Drawer = Callable[[Record], Iterator[Chart]]

SECTIONS: dict[str, list[Drawer]] = {
    "The model": [
        scores.baselines,
        scores.repeats,
        scores.confusion,
        finals.importance,
        fit.scatter,
        fit.samples,
        fit.residuals,
    ],
    "The search": [
        search.convergence,
        search.swarm,
        finals.ranks,
        finals.learning_curves,
        search.pareto,
    ],
}


def write_report(
    record: Record, place: Path, kinds: Iterable[str] = (), dpi: int = DPI
) -> list[str]:
    """Write the figures, then the page, into `place`. Returns what the user should be told."""
    names = [*record.targets, *record.classes, *record.table("importance.csv").get("column", [])]
    with styled(names) as messages:
        sections = {
            heading: [
                page.draw(chart, dpi, place / FIGURES, kinds)
                for drawer in drawers
                for chart in drawer(record)
            ]
            for heading, drawers in SECTIONS.items()
        }
    facts, finished = summary.facts(record), bool(record.result)
    content = page.html(
        title=record.name,
        subtitle=f"Predicting {facts['Target']} from {facts['Data']}",
        answer=summary.answer(record) if finished else None,
        notes=record.result.get("notes", []) if finished else [summary.unfinished(record)],
        tables=summary.score_tables(record) if finished else [],
        sections=sections,
        facts=facts,
        config=yaml.safe_dump(_shareable(record.config), sort_keys=False, allow_unicode=True),
    )
    with atomic.writing(place):
        place.mkdir(parents=True, exist_ok=True)
    atomic.write_file(place / REPORT, content)
    return messages


def _shareable(config: dict[str, dict[str, str]]) -> dict[str, object]:
    """Without the folders of the data, since a report is passed around."""
    paths = {k: Path(v).name for k, v in config["dataset"].items() if k.endswith("path") and v}
    return {**config, "dataset": config["dataset"] | paths}
