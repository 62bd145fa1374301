"""Doing what a refusal says gives the table that was meant."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from psodbn_cli.errors import InputError

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "day": pd.to_datetime([f"2024-{1 + n // 6}-{1 + n % 6}" for n in range(36)]),
        "load": RNG.integers(1001, 9999, 36),
        "town": RNG.choice(["Ђаково", "Ниш"], 36),
        "cost": RNG.integers(10, 99, 36),
    }
)
CSV = TABLE.to_csv(index=False)


def with_first(column, cell):
    return TABLE.astype({column: object}).assign(**{column: [cell, *TABLE[column][1:]]})


# The file, words of the advice, the settings that follow it, and the table that results.
CASES = {
    "encoding": (
        CSV.replace("Ђаково", "вођ").encode("cp1251"),
        "set dataset.encoding",
        {"encoding": "cp1251"},
        TABLE.replace("Ђаково", "вођ"),
    ),
    "thousands": (
        TABLE.assign(load=TABLE["load"].map("{:,}".format)),
        "Set dataset.decimal to '.'",
        {"decimal": "."},
        TABLE,
    ),
    "day first": (
        TABLE.to_csv(index=False, date_format="%d/%m/%Y"),
        "Set dataset.date_format to '%d/%m/%Y'",
        {"date_format": "%d/%m/%Y"},
        TABLE,
    ),
    "unknown dates": (
        TABLE.to_csv(index=False, date_format="%H:%M %d/%m/%Y"),
        "dataset.date_format, such as '%H:%M %d/%m/%Y'",
        {"date_format": "%H:%M %d/%m/%Y"},
        TABLE,
    ),
    "a word for no value": (
        with_first("load", "ND"),
        "list it in dataset.missing",
        {"missing": ["ND"]},
        with_first("load", ""),
    ),
    "a column with a typo": (
        with_first("load", "12.3.4"),
        "dataset.ignore",
        {"ignore": ["load"]},
        TABLE.drop(columns="load"),
    ),
    "remarks last": (
        TABLE.assign(remark="checked"),
        "Name the target in dataset.target",
        {"target": "cost"},
        TABLE,
    ),
    "a counter last": (
        TABLE.assign(run=range(36)),
        "Name the target in dataset.target",
        {"target": "cost", "ignore": ["run"]},
        TABLE,
    ),
    "statistics right below": (
        CSV + "min,1001,,10\nmax,9999,,99\n",
        "dataset.footer_rows",
        {"footer_rows": 2},
        TABLE,
    ),
    "a legend right below": (
        CSV + "Column,Unit,Source,Meaning\nload,kW,meter,the peak\n",
        "dataset.footer_rows",
        {"footer_rows": 2},
        TABLE,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_setting_that_a_refusal_names_gives_the_meant_table(case, load):
    content, advice, settings, meant = CASES[case]
    with pytest.raises(InputError) as refusal:
        load(content)
    assert advice in str(refusal.value)
    assert load(content, **settings).fingerprint == load(meant).fingerprint


def test_the_file_unpacked_from_an_archive_of_several_is_read(load):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", CSV)
        archive.writestr("README.txt", "Made up")
        unpacked = archive.read("table.csv")
    with pytest.raises(InputError, match="Unpack the one to read"):
        load(stream.getvalue(), "a.zip")
    assert load(unpacked).fingerprint == load(TABLE).fingerprint
