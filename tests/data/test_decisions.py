"""What is decided about a table without being told: certain from the data, or asked about."""

import io

import numpy as np
import pandas as pd
import pytest

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.config.loading import load_config
from psodbn_cli.errors import InputError
from psodbn_cli.io import text
from psodbn_cli.io.loading import load_dataset
from psodbn_cli.io.reading import read_chunks

ROWS = 120
DAYS = pd.date_range("2021-03-01", periods=ROWS, freq="6h")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    return pd.DataFrame(rng.normal(40, 4, (ROWS, 3)).round(3), columns=["a", "b", "y"])


def inputs(dataset):
    return [column.name for column in dataset.schema.inputs]


@pytest.mark.parametrize("code", [-200, -1, 999, -999.9, 8888])
@pytest.mark.parametrize(("column", "settings"), [("a", {}), ("y", {}), ("y", {"horizon": 1})])
def test_a_possible_code_stops_the_run_and_both_readings_work(code, column, settings, table, load):
    table.loc[[30, 31, 70], column] = code
    with pytest.raises(InputError, match=rf"missing: \[{code}\].*missing: \[\]"):
        load(table, **settings)
    at = "aby".index(column)
    for missing, expected in (([code], np.nan), ([], code)):
        schema = load(table, missing=missing).schema
        values = np.hstack([schema.matrix(table), schema.target_matrix(table)])
        np.testing.assert_array_equal(values[[30, 31, 70], at], [expected] * 3)
        assert load(table, missing=missing, **settings).y.size


def test_every_code_is_offered_at_once_and_one_left_unlisted_is_noted(table, load, save):
    table.loc[:3, "a"] = [-200, -200, -9999, -9999]
    test = save(table.assign(b=table["b"].mask(table.index < 20, 999)), "test.csv")
    with pytest.raises(InputError, match=r"missing: \[-9999, -200, 999\]"):
        load(table, test_path=test)
    assert any("-200 in 'a'" in note for note in load(table, missing=-9999).notes)


@pytest.mark.parametrize("code", [-1, -200, 1e30])
def test_a_code_beside_a_wide_positive_column_is_noticed(code, table, load):
    table["y"] = np.append(np.linspace(50, 5000, ROWS - 6).round(), [code] * 6)
    with pytest.raises(InputError, match=r"missing: \[\]"):
        load(table)


LEGITIMATE = {
    "off": lambda rng: np.where(rng.random(ROWS) < 0.3, 0, rng.normal(450, 5, ROWS)),
    "zero-inflated": lambda rng: (rng.random(ROWS) < 0.2) * rng.lognormal(3, 2, ROWS).round(),
    "capped": lambda rng: np.minimum(rng.lognormal(5.5, 1, ROWS).round(), 999),
    "floored": lambda rng: np.maximum(rng.normal(0, 30, ROWS).round(), -40),
    "heavy-tailed": lambda rng: (10 * rng.standard_cauchy(ROWS)).round(),
    "mild winter": lambda rng: np.maximum(rng.normal(9, 8, ROWS).round(), -1),
    "signs": lambda rng: rng.choice([-1, 0, 1], ROWS),
    "prices": lambda rng: rng.choice([9, 19, 29, 99], ROWS),
    "typo": lambda rng: np.append(rng.normal(5, 1, ROWS - 1), 1e9),
}


@pytest.mark.parametrize("kind", LEGITIMATE)
def test_awkward_but_real_values_all_reach_training(kind, table, load):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        table = table.assign(a=LEGITIMATE[kind](rng), y=LEGITIMATE[kind](rng))
        dataset = load(table)
        np.testing.assert_array_equal(np.hstack([dataset.x, dataset.y]), table)
        assert not dataset.omissions


def test_a_class_called_na_is_asked_about(table, load):
    table["y"] = ["EU", "NA", "SA"] * 40
    with pytest.raises(InputError, match=r"missing: \[NA\].*missing: \[\]"):
        load(table)
    real, blank = load(table, missing=[]), load(table, missing=["NA"])
    assert (real.schema.classes, blank.schema.classes) == (("EU", "NA", "SA"), ("EU", "SA"))
    for dataset in real, blank:
        np.testing.assert_array_equal(dataset.schema.target_matrix(table), dataset.y)
    numbered = load(table.assign(y=["1", "NA", "2"] * 40), task="classification")
    assert numbered.schema.classes == ("1", "2")


@pytest.mark.parametrize("classes", [("--", "+", "-"), ("-999", "0", "1")])
def test_other_classes_that_may_mean_no_value_are_asked_about(classes, table, load, save):
    table["y"] = classes * 40
    with pytest.raises(InputError, match=rf"missing: \[{classes[0]}\]"):
        load(table, task="classification")
    for missing, count in ("", 3), (classes[0], 2):
        settings = f"path: {save(table, 'a.csv')}, task: classification, missing: [{missing}]"
        config = load_config(save(f"dataset: {{{settings}}}", "a.yaml"))
        assert len(load_dataset(config.dataset).schema.classes) == count


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        *((name, True) for name in ("cycle", "Reynolds No.", "Refractive index", "day_number")),
        *((name, False) for name in ("Id", "Sample No.", "patient_id", "index", "", "序号")),
    ],
)
def test_a_counter_goes_only_if_it_is_named_like_an_id_or_not_at_all(name, kept, table, load):
    table.insert(0, name, range(1, ROWS + 1))
    dataset = load(table)
    assert (len(inputs(dataset)), bool(dataset.omissions)) == (2 + kept, not kept)
    assert len(inputs(load(table, features=["*", name or "unnamed_1"]))) == 3


def test_a_closing_counter_is_not_assumed_to_be_the_target(table, load):
    content = table[["y"]].assign(n=range(1, ROWS + 1)).to_csv(index=False, header=False)
    with pytest.raises(InputError, match=r"counts the rows.*dataset\.target"):
        load(content)
    assert inputs(load(content, target="column_1")) == ["column_2"]


def test_a_date_is_the_time_only_if_it_orders_the_file_or_is_named_so(table, load, rng):
    shuffled = rng.permutation(DAYS)
    born = load(table.assign(born=shuffled))
    assert born.times is None and "born" in inputs(born)
    for dated in table.assign(sampled=DAYS[::-1]), table.assign(Date=shuffled, born=DAYS):
        np.testing.assert_array_equal(load(dated).times, DAYS)
        assert load(dated, time=False).times is None
    with pytest.raises(InputError, match=r"different orders.*dataset\.time: false"):
        load(table.assign(bought=DAYS, due=DAYS[::-1]))


@pytest.mark.parametrize("settings", [{}, {"horizon": 1}])
@pytest.mark.parametrize(
    "written",
    [
        {"Date/Time": DAYS.strftime("%d %m %Y %H:%M")},
        {"timestamp": DAYS.to_numpy("datetime64[ms]").astype(np.int64)},
        {"time": DAYS.strftime("%Y%m%dT%H%M%S")},
        {"time": DAYS.strftime("%Y%m%d%H%M")},
        {"Zeit": DAYS.strftime("%d.%m.%Y %H.%M.%S")},
        {"day": pd.date_range("2021", periods=ROWS).strftime("%Y_%m_%d")},
        {"when": pd.period_range("1990", periods=ROWS, freq="Q").astype(str)},
        {"when": pd.period_range("1990", periods=ROWS, freq="M").strftime("%YM%m")},
        {"t": DAYS.to_numpy("datetime64[s]").astype(np.int64)},
        {"created_at": DAYS.to_numpy("datetime64[s]").astype(np.int64)},
    ],
)
def test_a_file_that_is_newest_first_is_put_in_order(written, settings, table, load):
    dataset = load(table.assign(**written)[::-1], **settings)
    actual = dataset.y
    assert actual[-50:, 0].tolist() == table["y"][-50:].tolist()
    assert dataset.times is not None


@pytest.mark.parametrize("index", [DAYS, DAYS.rename("when"), pd.RangeIndex(3, 123, name="cycle")])
def test_parquet_and_csv_of_one_frame_agree(index, table, load):
    frame = table.set_axis(index)[::-1]
    assert load(frame.to_parquet(), "a.parquet").fingerprint == load(frame.to_csv()).fingerprint


@pytest.mark.parametrize(
    "spelling", ["%H:%M %d/%m/%Y", "%Y年%m月%d日 %H时", "%a %b %d %H:%M:%S %Y"]
)
def test_a_time_in_an_unknown_spelling_is_asked_about(spelling, table, load):
    table.insert(0, "Time", DAYS[::-1].strftime(spelling))
    with pytest.raises(InputError, match=r"dataset\.date_format.*dataset\.time: false"):
        load(table, horizon=1)
    np.testing.assert_array_equal(load(table, date_format=spelling).times, DAYS)
    assert load(table, time=False).times is None


@pytest.mark.parametrize("name", ["t", "week"])
def test_a_forecast_of_steps_that_count_down_is_refused(name, table, load):
    table.insert(0, name, range(ROWS, 0, -1))
    with pytest.raises(InputError, match="not oldest first"):
        load(table, horizon=1)
    assert load(table, horizon=1, time=name).y[-1] == table["y"][0]


def test_weeks_oldest_first_and_a_falling_temperature_are_forecast_as_they_stand(load):
    weeks = pd.date_range("2021-01-04", periods=ROWS, freq="7D").strftime("%G-W%V")
    cooling = pd.DataFrame({"week": weeks, "T": 90 * 0.99 ** np.arange(ROWS)})
    assert load(cooling, horizon=1).y[-1] == pytest.approx(cooling["T"].min())


def test_repeats_that_chance_explains_are_split_by_row(load, rng):
    product, region = rng.integers(40, size=600), rng.choice(list("NESW"), 600)
    prices = pd.DataFrame({"product": [f"p{n}" for n in product], "region": region})
    for table in prices, prices.assign(weight=np.sqrt(product)), prices[["product"]]:
        table = table.assign(price=product * 3 + (region == "N"))
        assert len(set(load(table).groups)) > 590
        assert len(set(load(table, repeated_rows="together").groups)) <= 160


def test_copied_records_stay_together_whatever_labels_they_have(table, load):
    table = table.assign(sex=["f", "m"] * 60, name=[f"n{n}" for n in range(ROWS)])
    for columns in ["a"], ["a", "sex"], ["a", "sex", "name"]:
        copies = pd.concat([table] * 3)
        assert load(copies, target="y", features=columns).groups.tolist() == [*range(ROWS)] * 3
    assert len(set(load(copies, target="y", repeated_rows="apart").groups)) == 3 * ROWS


def test_a_repeating_id_groups_the_split_unless_it_is_an_input(table, load):
    table.insert(0, "patient_id", np.arange(ROWS) // 4)
    for settings in {}, {"ignore": "patient_id"}, {"features": ["a", "b"]}:
        dataset = load(table, **settings)
        assert dataset.groups.tolist() == table["patient_id"].tolist()
        assert inputs(dataset) == ["a", "b"]
        assert load_dataset(dataset.config).fingerprint == dataset.fingerprint
    for settings in {"features": ["*", "patient_id"]}, {"group": False}:
        dataset = load(table, **settings)
        assert len(set(dataset.groups)) == ROWS and "patient_id" in inputs(dataset)
    with pytest.raises(InputError, match=r"dataset\.group: false"):
        load(table.assign(ward_id=np.arange(ROWS) % 7), target="y")
    with pytest.raises(InputError, match="may be the target or an ID"):
        load(table[["a", "y", "patient_id"]])
    assert "Id" in inputs(load(table.assign(Id=np.arange(ROWS) % 50 / 7), target="y"))


@pytest.mark.parametrize(
    ("name", "labels", "grouped"),
    [
        ("Subject", range(8), True),
        ("patient", [f"P{number}" for number in range(8)], True),
        ("患者ID", range(8), True),
        ("subject", ["art", "law", "maths", "music", "physics", "sport"], False),
    ],
)
def test_numbered_subjects_are_ids(name, labels, grouped, table, load):
    table.insert(0, name, np.resize(labels, ROWS))
    assert load(table).config.group == (name if grouped else None)


def test_a_constant_last_column_is_not_passed_over_in_silence(table, load):
    with pytest.raises(InputError, match=r"the last column, 'site', has the same.*dataset\.target"):
        load(table.assign(site=1))


def test_false_in_a_config_file_means_no_such_column(save):
    config = load_config(
        save("dataset: {path: a.csv, time: false}", "a.yaml"), ["dataset.group=no"]
    )
    assert (config.dataset.time, config.dataset.group) == (False, "no")


@pytest.mark.parametrize("block", [700, 2**20])
def test_a_row_is_a_total_only_if_it_adds_up(block, table, load, save, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    table.insert(0, "pooling", ["max", "last"] * 60)
    numbers = table[["a", "b", "y"]]
    totals, real = table.copy(), table.copy()
    totals.loc[ROWS], totals.loc[ROWS + 1] = ["Sum", *numbers.sum()], ["Mean", *numbers.mean()]
    real.loc[ROWS], real.loc[ROWS + 1] = ["sum", 18, 25.5, 21], ["mean", 14.2, 20, 23]
    for written, rows in (totals.round(3), ROWS), (real, ROWS + 2):
        dataset = load(written)
        assert (len(dataset.x), bool(dataset.omissions)) == (rows, rows == ROWS)
        chunks = list(read_chunks(dataset.config.path, dataset.schema))
        assert sum(len(chunk.frame) for chunk in chunks) == rows
        assert sum(len(chunk.gaps) for chunk in chunks) == ROWS + 2 - rows
    assert len(load(totals, footer_rows=0).x) == ROWS + 2
    assert len(load(real, footer_rows=2).x) == ROWS


def test_a_known_category_is_predicted_even_if_it_happens_to_add_up(table, load, save):
    schema = load(table[["a", "y"]].assign(kind=["Total", "part"] * 60), target="y").schema
    (part,) = read_chunks(save("kind,a\npart,1\npart,2\nTotal,3\n", "new.csv"), schema)
    assert len(part.frame) == 3


def test_titles_and_units_can_be_counted_by_hand(table, load):
    header, *lines = table.to_csv(index=False).splitlines()
    undetected = "\n".join([header, "ND,ND,ND", *lines])
    assert "dataset.unit_rows" in load(undetected, missing="ND").notes[0]
    assert load(undetected, missing="ND", unit_rows=0).source_rows[0] == 2
    preamble = "\n".join(["gain,offset,rate", "1,0,50", header, "m,s,kg", "x,x,x", *lines])
    assert load(preamble, title_rows=2, unit_rows=2).fingerprint == load(table).fingerprint


def test_na_among_codes_is_kept_apart_from_blanks(table, load):
    table.insert(0, "region", ["EU", "NA", "SA", ""] * 30)
    dataset = load(table)
    for x in dataset.x, dataset.schema.matrix(table):
        np.testing.assert_array_equal(x[:4, 0], [0, 1, 2, np.nan])
    assert load(table, missing=["NA"]).schema.inputs[0].levels == ("EU", "SA")


def test_letter_case_can_be_kept(table, load):
    table["a"] = ["AaBbCc", "AABBCC"] * 30 + ["dd"] * 60
    assert any("dataset.case_sensitive" in note for note in load(table).notes)
    assert len(load(table, case_sensitive=True).schema.inputs[0].levels) == 3


def test_measurements_among_much_text_are_asked_about(table, load):
    table["a"] = np.where(table.index < 50, table["a"].astype(str), ["w", "x", "y", "z"] * 30)
    with pytest.raises(InputError, match=r"dataset\.missing.*dataset\.categorical"):
        load(table)
    assert len(load(table, categorical="a").schema.inputs[0].levels) == 54


def test_a_test_workbook_is_read_at_the_sheet_of_the_same_name(table, load, save):
    def workbook(rows):
        stream = io.BytesIO()
        with pd.ExcelWriter(stream, engine="openpyxl") as writer:
            (rows + 1).to_excel(writer, sheet_name="Zigbee", index=False)
            rows.to_excel(writer, sheet_name="BLE", index=False)
        return stream.getvalue()

    test = save(workbook(table[100:]), "tests.xlsx")
    dataset = load(workbook(table[:100]), "a.xlsx", sheet="BLE", test_path=test)
    assert dataset.y[:, 0].tolist() == table["y"].tolist()


def in_memory(frame, **settings):
    config = DatasetConfig.model_validate(settings, context={"in_memory": True})
    return load_dataset(config, frame=frame)


@pytest.mark.parametrize("index", [None, DAYS[::-1], DAYS.tz_localize("UTC").rename("date")])
def test_a_frame_gives_the_dataset_of_its_csv_and_stays_as_it_is(index, table, load, rng):
    whole = rng.integers(4, size=ROWS)
    frame = pd.DataFrame(
        {
            0: table["a"].mask(whole == 0),
            "text": np.array(["red", None, " blue", ""], object)[whole],
            "labels": pd.Categorical(rng.choice(["p", "q", None], ROWS)),
            "sizes": pd.Categorical(whole * 10),
            "flag": whole > 1,
            "maybe": pd.array([True, None, False] * 40, "boolean"),
            "count": pd.array([1, None, 7, 3] * 30, "Int64"),
            "mixed": [1, "2.5", None] * 40,
            "born": rng.permutation(DAYS),
            7: table["y"],
        }
    )
    frame = frame.set_axis(rng.permutation(ROWS) if index is None else index)
    before = frame.copy(deep=True)
    dataset, stored = in_memory(frame), load(frame.to_csv(index=index is not None))
    assert (dataset.fingerprint, dataset.roles) == (stored.fingerprint, stored.roles)
    assert load_dataset(dataset.config, frame=frame).fingerprint == dataset.fingerprint
    pd.testing.assert_frame_equal(frame, before)


def test_an_error_in_a_frame_names_no_file(table):
    with pytest.raises(InputError, match=r"^dataset\.target: there is no column"):
        in_memory(table, target="z")


def test_a_row_that_lacks_one_target_keeps_the_other(table, load):
    table.loc[:9, "b"] = table.loc[8:19, "y"] = np.nan
    dataset = load(table, target=["b", "y"])
    np.testing.assert_array_equal(dataset.y, table[["b", "y"]])
    assert np.flatnonzero(~dataset.labelled).tolist() == [8, 9]
    assert load(table, target=["b", "y"], partial_targets=False).labelled.sum() == ROWS - 20
