import numpy as np
import pandas as pd
import pytest

from psodbn_cli.config.loading import build_config
from psodbn_cli.config.rfid import RfidConfig
from psodbn_cli.data.encoding import fit_signal_encoder
from psodbn_cli.data.rfid.signals import fit_signal_range
from psodbn_cli.errors import InputError
from psodbn_cli.io.loading import load_survey

TAGS = ["000123", "123", "3000E200", "3000E201", "1E5", "0A"]
READERS = ["A1", "A2", "A3"]


@pytest.fixture
def wide():
    signals = -50.0 - np.arange(18).reshape(6, 3)
    signals[1, 2] = signals[4, 0] = np.nan
    table = pd.DataFrame(signals, columns=READERS).assign(x=[0, 1, 2] * 2, y=[0] * 3 + [1] * 3)
    return table.assign(tag=TAGS)


@pytest.fixture
def log(wide):
    """Two reads, 2 dB and 7 s apart, for each signal of `wide`."""
    reads = wide.melt(["tag", "x", "y"], var_name="reader", value_name="rssi").dropna()
    return pd.concat(
        [reads.assign(rssi=reads["rssi"] + db, time=at) for db, at in ((1, 1), (-1, 8))]
    ).sort_values(["y", "x"], kind="stable")


@pytest.fixture
def load(tmp_path):
    def load(table, **dataset):
        for key, value in {"path": table, **dataset}.items():
            if isinstance(value, pd.DataFrame):
                value.to_csv(tmp_path / f"{key}.csv", index=False)
                dataset[key] = tmp_path / f"{key}.csv"
        return load_survey(build_config({"mode": "rfid", "dataset": dataset}, "test"))

    return load


def assert_is(survey, wide):
    np.testing.assert_array_equal(survey.dataset.x, wide[READERS])
    np.testing.assert_array_equal(survey.dataset.y, wide[["x", "y"]])
    assert survey.labels["tag"].tolist() == TAGS


def said(survey):
    return " ".join(survey.dataset.notes)


@pytest.mark.parametrize("code", [100, 0, -999, 255])
def test_a_code_among_dbm_values_means_not_heard_and_is_said(load, wide, code):
    survey = load(wide.fillna(code))
    assert_is(survey, wide)
    assert f'{code} is read as "not heard" (2 cells)' in said(survey)


def test_a_weakest_value_that_fills_the_table_means_not_heard(load, wide):
    assert_is(load(wide.fillna(-110)), wide)


def test_no_signal_names_the_code_and_frees_zero(load, wide):
    wide.loc[0, "A1"] = 0
    assert_is(load(wide.fillna(1), no_signal=1), wide)


@pytest.mark.parametrize("encoding", ["standard", "squared", "minmax"])
def test_not_heard_becomes_weaker_than_the_weakest_signal(wide, encoding):
    signals = wide[READERS].to_numpy()
    strengths = fit_signal_range(signals).strengths(signals)
    encoder = fit_signal_encoder(strengths, encoding)
    inputs = encoder(strengths) + encoder.centre.astype(np.float32)
    assert inputs[np.isnan(signals)].max() == 0 < inputs[~np.isnan(signals)].min()


def test_only_signal_columns_are_inputs(load, wide):
    extra = {"floor": range(6), "stamp": 1.3e9 + np.arange(6), "A4": 100, "z": -20, "who": "me"}
    survey = load(wide.assign(**extra))
    assert_is(survey, wide)
    assert "'A4': never heard" in said(survey) and "2-D" in said(survey)


def test_readers_on_a_positive_scale_are_found_by_name(load, wide):
    table = wide.assign(**{name: wide[name] + 200 for name in READERS})
    assert_is(load(table.fillna(0)), table)


def test_a_typo_in_a_reader_is_named(load, wide):
    table = wide.astype({"A2": object})
    table.loc[3, "A2"] = "-6o"
    with pytest.raises(InputError, match="'A2', data row 4"):
        load(table)


def test_degrees_are_refused_as_they_are_no_length(load, wide):
    table = wide[READERS].assign(lon=8 + wide["x"] / 1e4, lat=47 + wide["y"] / 1e4)
    with pytest.raises(InputError, match="in degrees"):
        load(table)


def test_rows_of_one_point_share_a_group_and_silent_rows_are_dropped(load, wide):
    silent = wide[:1].assign(**dict.fromkeys(READERS, 100))
    dataset = load(pd.concat([wide, silent, wide.assign(A1=-40)])).dataset
    assert dataset.groups.tolist() == [*range(6)] * 2
    assert dataset.dropped == {"heard by no reader": 1}
    assert dataset.source_rows[6] == 8


def test_a_log_gives_the_wide_table_however_it_is_headed(load, wide, log):
    assert_is(load(log), wide)
    names = {"tag": "EPC", "reader": "Antenna ID", "rssi": "RSSI (dBm)", "x": "X (m)", "y": "Y (m)"}
    assert_is(load(log.assign(rssi=log["rssi"].astype(str) + " dBm").rename(columns=names)), wide)
    odd = log.rename(columns={"tag": "a", "reader": "b", "rssi": "c"})
    assert_is(load(odd, tag="a", reader="b", rssi="c"), wide)


def test_codes_in_a_log_do_not_enter_the_mean(load, wide, log):
    assert_is(load(pd.concat([log, log[:5].assign(rssi=0)])), wide)


def test_a_position_beside_only_the_first_read_holds_for_the_tag(load, wide, log):
    log = log.reset_index(drop=True)
    assert_is(load(log.assign(x=log["x"].mask(log["tag"].duplicated()))), wide)


def test_one_tag_carried_from_point_to_point_gives_a_fingerprint_at_each(load, wide, log):
    np.testing.assert_array_equal(load(log.assign(tag="T")).dataset.x, wide[READERS])


def test_a_reader_and_its_antenna_name_a_column_together(load, log):
    inputs = load(log.assign(antenna=np.where(log["time"] == 1, 1, 2))).dataset.schema.inputs
    assert [value.name for value in inputs][:3] == ["A1/1", "A1/2", "A2/1"]


def test_positions_come_from_a_second_file_by_the_ids_as_text(load, wide, log):
    places = wide[["tag", "x", "y"]][::-1].assign(tag=wide["tag"].str.lower())
    reads = log.drop(columns=["x", "y"])
    assert_is(load(reads, positions_path=places), wide)
    partly = load(reads, positions_path=places.replace({"0a": "0b"}))
    assert "no reads: '0b'" in said(partly) and "pretraining: '0A'" in said(partly)
    with pytest.raises(InputError, match="'123' has several positions"):
        load(reads, positions_path=places.replace({"000123": "123"}))
    with pytest.raises(InputError, match="positions_path"):
        load(reads)


@pytest.mark.parametrize(
    "written",
    [
        lambda t: t,
        lambda t: (1_700_000_000 + t) * 1000,
        lambda t: "2024-03-05 10:00:0" + t.astype(str),
        lambda t: "10:00:0" + t.astype(str) + ".25",
    ],
)
def test_a_window_gives_a_fingerprint_per_tag_and_stretch_of_time(load, wide, log, written):
    log = log.assign(time=written(log["time"]))
    dataset = load(log, window="5s").dataset
    np.testing.assert_array_equal(dataset.x[::2], wide[READERS] + 1)
    np.testing.assert_array_equal(dataset.x[1::2], wide[READERS] - 1)
    assert dataset.groups.tolist() == np.repeat(range(6), 2).tolist()
    assert_is(load(log, window=10), wide)


def test_a_window_without_times_is_refused(load, log):
    with pytest.raises(InputError, match=r"Set dataset\.time"):
        load(log.drop(columns="time"), window=5)


def test_a_test_log_is_matched_to_the_training_readers(load, wide, log):
    survey = load(wide, test_path=log.replace({"A3": "B9"}))
    np.testing.assert_array_equal(survey.dataset.x[6:], wide[READERS].assign(A3=np.nan))
    assert "in their range: 'A3'" in said(survey) and "never heard from: 'B9'" in said(survey)


def test_ids_in_a_first_column_of_any_name_are_the_tags(load, wide):
    table = wide[["tag", *READERS, "x", "y"]].rename(columns={"tag": "pallet"})
    assert_is(load(table), wide)
    assert_is(load(table, ignore="pallet"), wide)


@pytest.mark.parametrize("spelling", ["{:.1E}", "{:.18e}"])
def test_a_first_reader_in_scientific_notation_holds_no_ids(load, wide, spelling):
    table = wide.drop(columns="tag").assign(A1=[-50, 100, 100, 100, 100, -65])
    written = load(table.assign(A1=table["A1"].map(spelling.format)))
    assert written.dataset.schema.names[0] == "A1"
    np.testing.assert_array_equal(written.dataset.x, load(table).dataset.x)


def test_a_log_whose_reads_never_meet_is_refused(load, log):
    with pytest.raises(InputError, match="round the positions"):
        load(log.assign(x=log["x"] + np.arange(len(log)) / 1000))


@pytest.mark.parametrize(
    ("name", "start", "unit"), [("time_ms", 0, 1e3), ("Time (ms)", 17e8, 1e3), ("t [µs]", 0, 1e6)]
)
def test_times_are_read_in_the_unit_that_their_heading_names(load, wide, log, name, start, unit):
    log[name] = (start + log.pop("time")) * unit
    assert_is(load(log, window="10s"), wide)
    assert len(load(log, window="5s").labels) == 2 * len(wide)


def test_a_clock_time_belongs_to_the_date_beside_it(load, wide, log):
    log = log.assign(Date="2024-03-0" + log["time"].astype(str), time="10:00:01")
    survey = load(log, window="5s")
    np.testing.assert_array_equal(survey.dataset.x[::2], wide[READERS] + 1)
    assert survey.labels["window_start"][1] == pd.Timestamp("2024-03-08 10:00")
    assert_is(load(log.assign(Date="03/05/2024"), window="5s"), wide)


def test_zero_among_signals_that_reach_it_is_asked_about(load, wide):
    wide.loc[:1, "A1"] = 0, -2
    with pytest.raises(InputError, match=r"no_signal: 0.*no_signal: 100"):
        load(wide)
    assert np.isnan(load(wide, no_signal=0).dataset.x[0, 0])
    assert_is(load(wide, no_signal=100), wide)
    assert_is(load(wide.fillna(100)), wide)


def test_a_column_named_like_the_readers_is_not_silently_left_out(load, wide):
    table = wide.assign(A4=[-3, -8, -12, -5, -9, -20])
    with pytest.raises(InputError, match=r"'A4'.*dataset\.features.*dataset\.ignore"):
        load(table)
    assert load(table, features="A*").dataset.x.shape == (6, 4)
    assert_is(load(table, ignore="A4"), wide)


def test_a_frame_gives_the_survey_of_its_file(load, wide):
    wide["floor"] = 3
    config = RfidConfig.model_validate({"dataset": {}}, context={"in_memory": True})
    dataset = load_survey(config, frame=wide).dataset
    assert dataset.fingerprint == load(wide).dataset.fingerprint
    assert "'floor': not signal strengths" in dataset.omissions[0]
