from psodbn_cli.report.wording import score_table


def test_a_target_in_small_units_keeps_its_digits_below_one_in_large_units():
    rows = [("price", {"rmse": 48210.3}, {}), ("share", {"rmse": 0.0312}, {"rmse": 0.002})]
    table = score_table("Target", rows, ["rmse"], bold=())
    assert table.rows == [["price", "48,210"], ["share", "0.0312 ± 0.0020"]]
