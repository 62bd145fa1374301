"""One HTML file that needs nothing else, and the figures as files beside it."""

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2

from psodbn_cli.report.drawing import Chart
from psodbn_cli.store import atomic
from psodbn_cli.store.folder import RunFolder
from psodbn_cli.store.formats import utf8

KINDS = ("png", "pdf", "svg")


def draw(
    chart: Chart, dpi: int, folder: Path | None, kinds: Iterable[str] = (), suffix: str = ""
) -> dict[str, Any]:
    """Return the chart as a page shows it, and write it into `folder`.

    It is written as PNG, in `kinds`, and in any format that it is there in already, so that no
    copy goes stale. `suffix` is added to its name.
    """
    png, name = chart.render("png", dpi), chart.name + suffix
    if folder:
        atomic.make_folder(folder)
        for kind in KINDS:
            path = folder / f"{name}.{kind}"
            if kind in ("png", *kinds) or path.exists():
                atomic.write_file(path, png if kind == "png" else chart.render(kind, dpi))
        if chart.data is not None:
            RunFolder(folder).write_csv(f"{name}.csv", chart.data)
    return {
        "name": name,
        "title": chart.title,
        "caption": chart.caption,
        "inches": chart.figure.get_figwidth(),
        "png": base64.b64encode(png).decode(),
    }


def html(**content: Any) -> bytes:
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return utf8(page.render(content))
