import numpy as np
import pytest

from psodbn_cli.analysis.formulas import Formula, parse_comparisons, parse_formula
from psodbn_cli.errors import InputError

COLUMNS = {
    "w": 6.0,
    "c": 3.0,
    "w/c": 0.4,
    "T": 10.0,
    "t": 20.0,
    "Water (kg/m³)": 180.0,
    "Fly Ash": 50.0,
    "水泥": 300.0,
    "水": 150.0,
    "温度（℃）": 25.0,
    "2020": 7.0,
    "28d strength": 40.0,
    "max": 9.0,
    "C-S-H %": 2.0,
}
KNOWN = {name: Formula.of_column(name) for name in COLUMNS}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-w + 2 * c ^ 2 - 1e1", 2),
        ("w/c", 0.4),
        ("(w)/c", 2),
        ("T - t", -10),
        ("water(kg/m³) / FLY_ASH", 3.6),
        ("（水泥＋水）×0.5 − 温度(℃)", 200),
        ("`2020` + 2020e0", 2027),
        ("28d strength - 28", 12),
        ("max(max, w, 11) + sqrt(w + c) + C-S-H %", 16),
        ("w + 9**9**9", np.inf),
    ],
)
def test_names_are_read_as_they_are_typed(text, value):
    assert parse_formula(text, KNOWN, "goal")(COLUMNS) == pytest.approx(value)


def test_a_chain_gives_a_gap_for_each_sign():
    rules = parse_comparisons("1 < w ≥ c = 4", KNOWN, "constraints")
    assert [(rule.gap(COLUMNS), rule.relation) for rule in rules] == [
        (-5, "<"),
        (-3, "<="),
        (-1, "=="),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Fly Asch <= 1", "Did you mean 'Fly Ash'"),
        ("w + c", "compares nothing"),
        ("2 c <= w", "write a product with"),
        ("w <= 0.5c", "write a product with"),
        ("w < 1 and c > 2", "List each by itself"),
        ("2(c) <= w", "Write a product with"),
        ("w <= 0,5", "compares nothing"),
        ("w <= 5%", "'%'"),
        ("w != c", "'!'"),
        ("w <= 2020", "also a column"),
        ("1 < 2", "without any column"),
        ("sqrt(w, c) < 1", "gives sqrt 2"),
        ("print('w') < 1", "no column 'print'"),
        ("w.real < 1", r"'\.'"),
        ("(" * 300 + "w" + ")" * 300 + " < 1", "cannot be read"),
        ("w + " * 500 + "w < 1", "more than 800"),
        ("- " * 790 + "w < 1", "nested too deeply"),
    ],
)
def test_anything_but_arithmetic_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_comparisons(text, KNOWN, "constraints")
