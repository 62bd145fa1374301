"""A run's report.html and figures/."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from psodbn_cli.compute.cores import available_cores
from psodbn_cli.config.yaml_text import dump_yaml
from psodbn_cli.report import page, summary
from psodbn_cli.report.charts import (
    candidates,
    classes,
    convergence,
    coverage,
    finals,
    fit,
    forecasts,
    network,
    positions,
    scores,
)
from psodbn_cli.report.drawing import Chart
from psodbn_cli.report.record import Record
from psodbn_cli.report.style import DPI
from psodbn_cli.store import atomic
from psodbn_cli.store.folder import FIGURES, REPORT

SECTIONS: dict[str, list[Callable[[Record], Iterator[Chart]]]] = {
    "The model": [
        scores.baselines,
        positions.error_cdf,
        positions.floor_plan,
        positions.validation_map,
        scores.repeats,
        scores.confusion,
        classes.roc,
        classes.precision_recall,
        classes.calibration,
        finals.importance,
        forecasts.paths,
        forecasts.by_step,
        fit.scatter,
        fit.samples,
        fit.residuals,
        coverage.intervals,
        network.pruning,
    ],
    "The search": [
        convergence.convergence,
        network.training,
        positions.methods,
        candidates.swarm,
        finals.ranks,
        finals.learning_curves,
        candidates.pareto,
    ],
}


def write_report(
    record: Record,
    place: Path,
    kinds: Sequence[str] = (),
    dpi: int = DPI,
    workers: int | None = None,
) -> list[str]:
    """Write the figures, then the page, into `place`, and return what the user should be told."""
    facts, finished = summary.facts(record), bool(record.result)
    answer = summary.answer(record) if finished else None
    notes = record.notes if finished else [summary.unfinished(record)]
    edits = summary.edits(record)
    names = [*record.targets, *record.classes, *record.table("importance.csv").get("column", [])]
    names += [*record.network.get("inputs", []), *record.labels.given.values()]
    names += list(record.scored["series"].unique()) if "series" in record.scored else []
    # The search's figures take longest, so they start first.
    drawers = [drawer for section in reversed(SECTIONS.values()) for drawer in section]
    pictures, messages = page.FigureFiles(place / FIGURES, kinds, dpi).draw(
        [partial(drawer, record) for drawer in drawers], names, workers or available_cores()
    )
    drawn = dict(zip(drawers, pictures, strict=True))
    sections = {
        heading: [figure for drawer in section for figure in drawn[drawer]]
        for heading, section in SECTIONS.items()
    }
    content = page.html(
        title=record.name,
        subtitle=summary.task(record),
        answer=answer,
        notes=edits + notes,
        tables=summary.score_tables(record) if finished else [],
        sections=sections,
        facts=facts,
        config=dump_yaml(_shareable(record.config)),
    )
    atomic.make_folder(place)
    atomic.write_file(place / REPORT, content)
    return edits + messages


def _shareable(config: dict[str, dict[str, str]]) -> dict[str, object]:
    """Return the config without the folders of the data, since a report is passed around."""
    paths = {k: Path(v).name for k, v in config["dataset"].items() if k.endswith("path") and v}
    return {**config, "dataset": config["dataset"] | paths}
