import gzip

import pandas as pd
import pytest

from psodbn_cli.errors import InputError

HEADER = """\
% Made-up sales
% Source: a shop, a town, a year
@RELATION\tsales

@ATTRIBUTE\twidth\tREAL
@attribute 'count' integer
@attribute colour {red, 'dark green', blue}
@attribute price numeric
@DATA
"""


def dense(frame):
    return HEADER + frame.to_csv(index=False, header=False, na_rep="?").replace(
        "dark green", "'dark green'"
    )


def sparse(frame):
    rows = (
        ", ".join(f"{at} {cell!r}" for at, cell in enumerate(row) if cell not in (0, "red"))
        for row in frame.to_numpy().tolist()
    )
    return HEADER + "".join(f"{{{row}}}\n% a comment\n" for row in rows)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.arff", dense),
        ("a.ARFF", sparse),
        ("a.arff", lambda frame: dense(frame).replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.arff.gz", lambda frame: gzip.compress(dense(frame).encode())),
    ],
)
def test_arff_gives_the_same_table_as_csv(name, write, frame, load):
    frame.loc[3, "count"] = 0
    assert load(write(frame), name).fingerprint == load(frame).fingerprint


def test_listed_numbers_are_labels_and_dates_and_strings_are_read(load):
    header = (
        '@relation r\n@attribute date date "yyyy-MM-dd"\n@attribute "产地" string\n'
        "@attribute size numeric\n@attribute class {1,2,3}\n@data\n"
    )
    days = pd.date_range("2024-01-01", periods=12).strftime("%Y-%m-%d")
    rows = [f"{day},{'甲乙'[n % 2]},{n % 5 or '?'},{n % 3 + 1}" for n, day in enumerate(days)]
    dataset = load(header + "\n".join(rows), "a.arff")
    assert [role.kind for role in dataset.roles] == ["date", "category", "numeric", "category"]
    assert dataset.schema.classes == ("1", "2", "3")
    assert dataset.roles[2].detail.endswith("3 missing")


@pytest.mark.parametrize("row", ["1,2,pink,3", "1,2,red"])
def test_a_broken_row_is_named(row, load):
    with pytest.raises(InputError, match=r"not valid ARFF.* line 11"):
        load(f"{HEADER}1,2,red,3\n{row}\n1,2,red,3\n", "a.arff")
