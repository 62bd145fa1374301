"""Tables as Markdown, LaTeX and Excel, in which a user's text stays text."""

import io
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from psodbn_cli.report.wording import TextTable
from psodbn_cli.store.formats import utf8

_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"–": "--", "²": "$^2$", "³": "$^3$", "±": r"$\pm$", "×": r"$\times$", "\n": " ", "\r": " "}
)
_MARKDOWN = re.compile(r"[\\`*\[\]<>|$&~]|(?<!\w)_|_(?!\w)")


def markdown(tables: Sequence[TextTable], notes: Sequence[str]) -> str:
    """Return the tables as Markdown, with the notes as paragraphs below."""

    def text(cell: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", " ".join(cell.splitlines()))

    blocks = []
    for table in tables:
        rule = [
            "--:" if column in table.numeric else "---" for column in range(len(table.headings))
        ]
        lines = [list(map(text, row)) for row in (table.headings, rule, *table.rows)]
        blocks.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
    return "\n\n".join([*blocks, *map(text, notes)]) + "\n"


def workbook(sheets: Mapping[str, Sequence[Mapping[str, Any]]]) -> bytes:
    """Return an Excel file with a sheet for each table that has rows."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from rich.cells import cell_len

    def storable(value: Any) -> Any:
        if isinstance(value, str):
            return ILLEGAL_CHARACTERS_RE.sub(" ", utf8(value).decode())
        return None if isinstance(value, float) and not math.isfinite(value) else value

    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        if not (names := list(dict.fromkeys(name for row in rows for name in row))):
            continue
        sheet = book.create_sheet(title)
        for row in ({name: name for name in names}, *rows):
            sheet.append([storable(row.get(name)) for name in names])
        for column in sheet.columns:
            texts = [cell for cell in column if isinstance(cell.value, str)]
            for cell in texts:
                cell.data_type = "s"  # or `=1+1` would be a formula
            width = max(cell_len(cell.value) for cell in texts)
            sheet.column_dimensions[column[0].column_letter].width = min(max(width + 2, 10), 80)
        sheet.freeze_panes = "B2"
    book.save(file := io.BytesIO())
    return file.getvalue()


def latex(tables: Sequence[TextTable], notes: Sequence[str]) -> str:
    """Return the tables as LaTeX for the booktabs package, with the notes as comments."""
    lines = []
    for table in tables:
        columns = "".join("r" if i in table.numeric else "l" for i in range(len(table.headings)))
        # The line before would take a leading [ or * as its option.
        head, *body = (
            "{}" * row[0].startswith(("[", "*"))
            + " & ".join(cell.translate(_LATEX) for cell in row)
            + r" \\"
            for row in (table.headings, *table.rows)
        )
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body]
        lines += [r"\bottomrule", r"\end{tabular}", ""]
    return (
        "\n".join([*lines, *(f"% {line}" for note in notes for line in note.splitlines())]) + "\n"
    )
