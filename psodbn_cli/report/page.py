"""One HTML file that needs nothing else, and the figures as files beside it."""

import base64
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from psodbn_cli.compute.cores import available_cores
from psodbn_cli.compute.executor import open_executor
from psodbn_cli.report.drawing import Chart
from psodbn_cli.report.style import DPI, styled
from psodbn_cli.store import atomic
from psodbn_cli.store.folder import RunFolder
from psodbn_cli.store.formats import utf8

KINDS = ("png", "pdf", "svg")
MOST_WORKERS = 4

Drawer = Callable[[], Chart | Iterable[Chart]]


class Picture(NamedTuple):
    """A chart as a page shows it."""

    name: str
    title: str
    caption: str
    inches: float
    png: str  # in base 64


@dataclass(frozen=True)
class FigureFiles:
    """Where figures are written, if anywhere, and in which formats beside PNG."""

    folder: Path | None
    kinds: Sequence[str] = ()
    dpi: int = DPI

    def draw(
        self, drawers: Sequence[Drawer], texts: Iterable[str] = (), workers: int | None = None
    ) -> tuple[list[list[Picture]], list[str]]:
        """Write each drawer's charts. Return their pictures, and any advice on fonts for `texts`.

        Workers must be forks, which inherit the style and start at once. By default there are none
        while another thread runs, as in a notebook: a lock that it holds would stay locked in them.
        """
        workers = workers or (available_cores() if threading.active_count() == 1 else 1)
        workers = min(workers, MOST_WORKERS, len(drawers) or 1) if sys.platform == "linux" else 1
        with styled(texts) as advice, open_executor(workers, fork=True) as pool:
            drawn = dict(pool.map(_draw, (self, drawers), range(len(drawers))))
        return [drawn[number] for number in range(len(drawers))], advice

    def write(self, chart: Chart) -> Picture:
        """Write a chart, also in any other format that it is there in, so that no copy is stale."""
        png = chart.render("png", self.dpi)
        if self.folder:
            atomic.make_folder(self.folder)
            for kind in KINDS:
                path = self.folder / f"{chart.name}.{kind}"
                if kind in ("png", *self.kinds) or path.exists():
                    atomic.write_file(path, png if kind == "png" else chart.render(kind, self.dpi))
            if chart.data is not None:
                RunFolder(self.folder).write_csv(f"{chart.name}.csv", chart.data)
        inches = chart.figure.get_figwidth()
        return Picture(
            chart.name, chart.title, chart.caption, inches, base64.b64encode(png).decode()
        )


def html(**content: Any) -> bytes:
    """Return page.html with this content."""
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return utf8(page.render(content))


def _draw(job: tuple[FigureFiles, Sequence[Drawer]], number: int) -> list[Picture]:
    files, drawers = job
    charts = drawers[number]()
    return [*map(files.write, [charts] if isinstance(charts, Chart) else charts)]
