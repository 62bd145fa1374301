import numpy as np
import pandas as pd
import pytest

from psodbn_cli import load_model
from psodbn_cli.config.warehouse import WarehouseConfig
from psodbn_cli.data.rfid.warehouse import Warehouse
from psodbn_cli.errors import InputError, ReaderWarning

POSITION = ["predicted_x", "predicted_y"]
READERS = [f"reader_{number}" for number in (1, 2, 3, 4)]
MORNING = pd.Timestamp("2024-05-13 08:00")


def fingerprints(positions, reads=10):
    room = Warehouse(WarehouseConfig(room=(8, 6), reads=reads))
    signals = room.read(np.array(positions, float), np.random.default_rng(0))
    return pd.DataFrame(signals, columns=READERS)


def log(positions, seconds, tag="A1"):
    """Return a single read by each reader at each of these places and times."""
    times = MORNING + pd.to_timedelta(seconds, "s")
    wide = fingerprints(positions, reads=1).assign(tag=tag, timestamp=times)
    return wide.melt(["tag", "timestamp"], var_name="reader", value_name="rssi")


@pytest.mark.parametrize("reads", [1, 30])
def test_a_tag_gets_a_position_for_each_stay_and_a_resting_one_just_one(psodbn, located, reads):
    seconds = np.r_[:reads, 28_800 : 28_800 + reads]
    moved = log(np.repeat([[0.7, 0.7], [7.3, 5.3]], reads, axis=0), seconds)
    pd.concat([moved, log([[4, 2]] * 2 * reads, seconds, "B2")]).to_csv("log.csv", index=False)
    assert psodbn("predict", located, "log.csv", "-o", "out.csv").code == 0
    out = pd.read_csv("out.csv", parse_dates=["stay_start", "stay_end"])
    assert out["tag"].tolist() == ["A1", "A1", "B2"]
    assert out["stay_start"].dt.hour.tolist() == [8, 16, 8] and out["stay_end"][2].hour == 16
    np.testing.assert_allclose(out[POSITION], [[0.7, 0.7], [7.3, 5.3], [4, 2]], atol=1.5)


@pytest.mark.parametrize(
    "formats",
    [
        {"timestamp": "03/05/2024 %H:%M:%S"},
        {"timestamp": "%H:%M:%S"},
        {"timestamp": "%Y-%m-%dT%H:%M:%S+02:00"},
        {"date": "%Y-%m-%d", "timestamp": "%H:%M:%S"},
    ],
)
def test_stays_keep_their_times_as_written_and_blank_positions_hide_none(located, formats):
    reads = log([[0.7, 0.7], [7.3, 5.3]], [0, 28_800]).assign(x=np.nan, y=np.nan)
    reads = reads.assign(**{n: reads["timestamp"].dt.strftime(f) for n, f in formats.items()})
    written = reads[list(formats)][:2].agg(" ".join, axis=1)
    assert load_model(located).predict(reads)["stay_start"].tolist() == written.tolist()


def test_times_that_cannot_be_read_give_one_position_and_a_message(psodbn, located):
    log([[4, 2]] * 3, [0, 1, 2]).assign(timestamp="soon").to_csv("log.csv", index=False)
    reply = psodbn("predict", located, "log.csv", "-o", "out.csv")
    assert "even if it has moved" in reply.err and len(pd.read_csv("out.csv")) == 1


def test_windows_follow_a_moving_tag_and_smoothing_lowers_its_error(psodbn, located):
    path = np.linspace([1, 1], [7, 5], 60)
    reads, model = log(path, np.arange(60)), load_model(located)
    raw, smooth = (model.predict(reads, window=1, smooth=on)[POSITION] for on in (False, True))
    errors = [np.linalg.norm(track - path, axis=1).mean() for track in (raw, smooth)]
    assert errors[1] < 0.7 * errors[0]
    reads.to_csv("log.csv", index=False)
    psodbn("predict", located, "log.csv", "--window", "1s", "--smooth", "-o", "out.csv")
    np.testing.assert_allclose(pd.read_csv("out.csv")[POSITION], smooth, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"window": "5s"}, "needs a read log"),
        ({"window": "soon"}, "such as 5s"),
        ({"window": -1}, "such as 5s"),
        ({"smooth": True}, "tag and time"),
    ],
)
def test_tracking_that_cannot_work_is_refused(located, options, advice):
    with pytest.raises(InputError, match=advice):
        load_model(located).predict(fingerprints([[1, 1]]), **options)


def test_signals_that_fit_no_place_get_a_warning(located):
    rows = fingerprints([[3, 3]] * 4)
    rows.iloc[1:] = [[-40] * 4, [-75, np.nan, np.nan, np.nan], [-40, -40, -40, np.nan]]
    warnings = load_model(located).predict(rows, warnings=True)["warning"]
    assert warnings[0] == "" and warnings[1:].str.startswith("the signals fit no place").all()


@pytest.mark.filterwarnings("error")
def test_a_reader_that_misses_a_single_tag_is_not_said_to_have_failed(located):
    row = fingerprints([[3, 3]]).assign(reader_3=np.nan)
    assert load_model(located).predict(row, warnings=True)["warning"][0].startswith("silent")


def test_a_failed_reader_is_named_and_the_nets_are_trained_to_do_without_it(
    search, psodbn, located
):
    search("dbn={reader_failure: null, layers: [32, 32]}", "pso.gradient_steps=200")
    positions = np.random.default_rng(1).random((200, 2)) * [8, 6]
    whole = fingerprints(positions)
    whole.assign(reader_3=np.nan).to_csv("in.csv", index=False)
    reply, out = psodbn("predict", "run", "in.csv", "-o", "out.csv"), pd.read_csv("out.csv")
    assert "'reader_3' may have failed" in reply.err
    assert out["warning"].str.endswith("silent, though it should hear every tag: reader_3").all()
    assert not out["warning"].str.contains("no place").any()
    with pytest.warns(ReaderWarning, match="reader_3"):
        untrained = load_model(located).predict(pd.read_csv("in.csv"))
    errors = [np.linalg.norm(p[POSITION] - positions, axis=1).mean() for p in (out, untrained)]
    assert errors[0] < 0.5 * errors[1]
