"""`format1_records.json` holds what a run of format 1 recorded for each of these tables."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psodbn_cli.config.loading import build_config
from psodbn_cli.data.format1 import format_1_fingerprint, pinned_settings
from psodbn_cli.io.loading import load_dataset, load_survey

N = np.arange(60)
BASE = pd.DataFrame({"a": N * 37 % 61 / 4, "b": N * 17 % 59 / 8, "y": N * 23 % 67 / 2})
DAYS = pd.date_range("2021-03-01", periods=60)
SURVEY = pd.DataFrame({f"A{k}": -40 - N * k % 31 for k in (1, 2, 3)}).assign(x=N % 6, y=N // 6)


def workbook(rows):
    stream = io.BytesIO()
    with pd.ExcelWriter(stream, engine="openpyxl") as writer:
        (rows - 1).to_excel(writer, sheet_name="Zigbee", index=False)
        rows.to_excel(writer, sheet_name="BLE", index=False)
    return stream.getvalue()


FILES = {
    "counter.csv": lambda: BASE.assign(cycle=N + 1),
    "birth.csv": lambda: BASE.assign(born=DAYS[N * 7 % 60]),
    "two-dates.csv": lambda: BASE.assign(date=DAYS[::-1], born=DAYS[N * 7 % 60]),
    "spaced.csv": lambda: BASE.assign(time=DAYS[::-1].repeat(3)[:60].strftime("%d %m %Y")),
    "unix.csv": lambda: BASE.assign(timestamp=1_700_000_000 - N),
    "visits.csv": lambda: BASE.assign(patient_id=[f"p{n // 4}" for n in N]),
    "prices.csv": lambda: BASE.assign(a=N % 5, b=N % 4, y=N % 20),
    "design.csv": lambda: BASE.assign(a=N % 3, b=N % 2),
    "code.csv": lambda: BASE.assign(y=BASE["y"].mask(N % 9 == 0, -200)),
    "region.csv": lambda: BASE.assign(y=["EU", "NA", "SA"] * 20),
    "sum.csv": lambda: BASE.assign(pooling=["max", "last"] * 29 + ["mean", "sum"]),
    "mixed.csv": lambda: BASE.assign(a=np.where(N < 20, BASE["a"].astype(str), [*"wxyz"] * 15)),
    "blank.csv": lambda: BASE.assign(b=BASE["b"].mask(N < 9)),
    "index.parquet": lambda: BASE.set_axis(DAYS[::-1]).to_parquet(),
    "zero.csv": lambda: SURVEY.assign(A1=[0, -2, 100, *SURVEY["A1"][3:]], A4=N % 7),
    "survey.xlsx": lambda: workbook(SURVEY[:48]),
    "tests.xlsx": lambda: workbook(SURVEY[48:]),
}
RECORDS = json.loads(Path(__file__).with_name("format1_records.json").read_text("utf-8"))


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record["dataset"]["path"])
def test_pinned_settings_give_the_dataset_that_a_run_began_with(record, save):
    settings = pinned_settings(record["dataset"], record["data"])
    for key in ("path", "test_path"):
        settings[key] = settings[key] and save(FILES[settings[key]](), settings[key])
    config = build_config({"mode": record["mode"], "dataset": settings}, "test")
    dataset = load_survey(config).dataset if config.mode == "rfid" else load_dataset(config.dataset)
    assert format_1_fingerprint(dataset) == record["data"]["fingerprint"]
