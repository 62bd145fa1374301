import numpy as np

from psodbn_cli.data.schema import Schema
from psodbn_cli.evaluation.metrics import class_scores
from psodbn_cli.report.markup import latex
from psodbn_cli.report.wording import class_table, score_line, score_table


def test_a_target_in_small_units_keeps_its_digits_below_one_in_large_units():
    rows = [("price", {"rmse": 48210.3}, {}), ("share", {"rmse": 0.0312}, {"rmse": 0.002})]
    table = score_table("Target", rows, ["rmse"], bold=())
    assert table.rows == [["price", "48,210"], ["share", "0.03120 ± 0.00200"]]


def test_a_diverged_baseline_keeps_a_short_cell():
    rows = [("model", {"rmse": 26104.3}, {}), ("bp", {"rmse": 3.4e38}, {})]
    assert score_table("Test", rows, ["rmse"]).rows == [["model", "26,104"], ["bp", "3.4e38"]]


def test_among_many_classes_the_rarest_and_the_worst_recalled_are_shown():
    classes = [f"c{n}" for n in range(20)]
    actual = np.repeat(np.arange(20), np.arange(1, 21))
    predicted = np.where(actual == 15, 14, actual)
    scores = class_scores(
        actual[:, None], np.eye(20)[predicted], Schema((), ("y",), tuple(classes))
    )
    table = class_table({"test": scores}, classes, most=4)
    assert [row[:2] for row in table.rows[:3]] == [["c0", "1"], ["c1", "2"], ["c15", "16"]]
    assert table.rows[2][table.headings.index("Recall")] == "0.0000"
    assert "Macro F1" in score_line(scores)


def test_a_latex_row_may_start_with_a_bracket():
    table = score_table("Model", [("[12] DBN", {"rmse": 1.5}, {})], ["rmse"])
    assert "\\midrule\n{}[12] DBN & 1.500" in latex([table], [])
