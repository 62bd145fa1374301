"""The settings under which a run of format 1 reads its data as it did when it began."""

import ast
import re
from dataclasses import replace

import numpy as np

from psodbn_cli.config.settings import Settings
from psodbn_cli.data.codes import AMBIGUOUS_LABELS
from psodbn_cli.data.dataset import Dataset, fingerprint_of
from psodbn_cli.data.forecasting.samples import Samples
from psodbn_cli.data.groups import group_rows
from psodbn_cli.data.limits import MAX_ROWS
from psodbn_cli.data.rfid.roles import NO_SIGNALS
from psodbn_cli.data.rfid.signals import USUAL_CODES
from psodbn_cli.data.table import FOOTER

_FORECAST_PINS: Settings = {
    "steps": "last",
    "clock": False,
    "seasons": [],
    "calendar": False,
    "smoothing": False,
    "samples": MAX_ROWS,
}


def pinned_settings(dataset: Settings, data: Settings) -> Settings:
    """Return a manifest's `config["dataset"]` with every decision in its `data` record spelt out.

    Loading with them gives the recorded fingerprint, so the run keeps its test rows.
    """
    notes = "\n".join(data["notes"])
    is_survey = "no_signal" in dataset
    pins = (_survey_pins if is_survey else _table_pins)(dataset, data["columns"], notes)
    if not (dataset["test_path"] or dataset["test_sheet"]):  # or the count is that of both tables
        pins["footer_rows"] = data["dropped"].get(FOOTER, 0)
    elif not dataset["test_sheet"]:
        sheet = re.search(r"^Test data: Read the sheet ('.*?'|\".*?\"), not ", notes, re.MULTILINE)
        pins["test_sheet"] = sheet and ast.literal_eval(sheet[1])
    return dataset | pins | {"target_scale": "plain"}


def format_1_fingerprint(dataset: Dataset) -> str:
    """Return the fingerprint of a series' samples, not of its table. Other tables keep theirs."""
    series = dataset.series
    if series is None or series.design.all_steps:
        return dataset.fingerprint
    steps = np.full(len(series.rows), series.design.windows.horizon)
    samples = Samples(series.design, series.schema, series.history, series.rows - steps, steps)
    x, y = samples.matrix(), samples.outputs(samples.actual)
    categorical = [item.column.kind == "category" for item in samples.inputs]
    groups, _ = group_rows(x, categorical, None, dataset.config.repeated_rows)
    schema = replace(series.schema, inputs=tuple(item.column for item in samples.inputs))
    return fingerprint_of(schema, x, y, dataset.given_test, dataset.times, groups)


def _table_pins(dataset: Settings, columns: list[dict[str, str]], notes: str) -> Settings:
    inputs = [column for column in columns if column["role"] == "input"]
    classes = dataset["task"] == "classification"
    return (_FORECAST_PINS if dataset["horizon"] else {}) | {
        # A forecast may have no input but the past of its targets.
        "features": [column["name"] for column in inputs] or dataset["target"],
        "categorical": [column["name"] for column in inputs if column["kind"] == "category"],
        "time": dataset["time"] or _time(columns, notes),
        "partial_targets": False,
        "group": dataset["group"] or False,
        "repeated_rows": "apart" if "so rows are split one by one" in notes else "together",
        "missing": [*dataset["missing"], *(sorted(AMBIGUOUS_LABELS) if classes else ["na"])],
    }


def _time(columns: list[dict[str, str]], notes: str) -> str | bool:
    """Return the time column: the only date with few blanks, which may also have been an input."""
    dates = [c for c in columns if c["kind"] == "date" and c["role"] in ("time", "input")]
    if not dates or "do not order the rows" in notes:
        return False

    def blanks(column: dict[str, str]) -> int:
        count = re.search(r"([\d,]+) missing$", column["detail"])
        return int(count[1].replace(",", "")) if count else 0

    return min(dates, key=blanks)["name"]


def _survey_pins(dataset: Settings, columns: list[dict[str, str]], notes: str) -> Settings:
    others = [column["name"] for column in columns if column["detail"] == NO_SIGNALS]
    pins = {"ignore": [*dataset["ignore"], *others]}
    negative = any(c["role"] == "input" and c["detail"].startswith("-") for c in columns)
    found = re.search(r'^The value (.*) is read as "not heard"', notes, re.MULTILINE)
    if found and negative and not dataset["no_signal"]:
        codes = {float(code) for code in found[1].split(" or ") if "inf" not in code}
        pins["no_signal"] = sorted({*USUAL_CODES, *codes})
    return pins
