import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psodbn_cli import place
from psodbn_cli.analysis.placement import QuickError
from psodbn_cli.config.warehouse import WarehouseConfig
from psodbn_cli.data.rfid.warehouse import Warehouse
from psodbn_cli.errors import InputError


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    sizes = {"PARTICLES": 8, "ITERATIONS": 12, "OTHER_ITERATIONS": 1, "OTHER_COUNTS": (1.3,)}
    for name, value in (sizes | {"SCORED_TAGS": 100, "MAPPED_TAGS": 30, "TAGS": 128}).items():
        monkeypatch.setattr(f"psodbn_cli.analysis.placement.{name}", value)


@pytest.mark.parametrize("sensitivity", [-90, -58])
def test_the_quick_estimate_is_near_the_error_of_the_exact_posterior(sensitivity):
    config = WarehouseConfig(sensitivity=sensitivity)
    room, quick = Warehouse(config), QuickError(config, 4, 0)
    signals = room.expected(quick.tags) + config.noise * quick.draws
    estimates = room.posterior_mean(np.where(signals < sensitivity, np.nan, signals))
    exact = np.linalg.norm(estimates - quick.tags, axis=1).mean()
    assert quick(room.readers) == pytest.approx(exact, rel=0.03)


def test_the_command_writes_a_better_layout_that_the_simulator_takes(psodbn):
    Path("room.yaml").write_text("simulator: {room: [10, 10, 4]}")
    reply = psodbn("place", "room.yaml", "-o", "out/readers.csv", "--dpi", 50)
    readers = pd.read_csv("out/readers.csv")
    assert list(readers) == ["x", "y", "z"] and len(readers) == 4
    assert (readers[["x", "y"]].isin([0, 10]).any(axis=1) | (readers["z"] == 4)).all()
    assert len(list(Path("out").glob("readers-error-*.png"))) == 2
    layout = reply.out.partition("simulator.readers: ")[2]
    assert json.loads(layout) == readers.to_numpy().tolist()
    assert psodbn("simulate", "-o", "a.csv", "--set", f"simulator.readers={layout}").code == 0
    found = place()
    assert found.readers.equals(readers.astype(float)) and found.error < found.given_error


def test_readers_keep_to_the_ceiling_or_to_distinct_mounting_points():
    assert set(place({"simulator": {"mounts": "ceiling"}}).readers["z"]) == {4}
    points = [(0, 0), (0, 0), (4, 0), (8, 3), (4, 6), (0, 6)]
    found = place({"simulator": {"room": [8, 6], "mounts": points}}, readers=4)
    chosen = set(found.readers.itertuples(index=False, name=None))
    assert len(chosen) == 4 and chosen < set(points)
    assert found.by_count["readers"].tolist() == [4, 5]


def test_no_two_readers_share_a_point():
    readers = place({"simulator": {"room": [2, 1], "mounts": "walls"}}, readers=40).readers
    assert len(readers.drop_duplicates()) == 40
    assert (readers["x"].isin([0, 2]) | readers["y"].isin([0, 1])).all()


@pytest.mark.parametrize(
    ("simulator", "readers", "advice"),
    [
        ({}, 2, "3 to 64 readers"),
        ({"mounts": [[0, 0, 0], [1, 1, 1], [2, 0, 0]]}, 4, "mounting points"),
        ({"mounts": [[0, 0, 2], [10, 0, 2], [0, 10, 2], [9, 9, 2]]}, 4, "mirror image"),
        ({"mounts": [[0, 0, 0], [10, 0, 4], [0, 10, 4], [9, 9, 5]]}, 4, "outside the room"),
        ({"mounts": "roof"}, 4, "ceiling, walls and floor"),
    ],
)
def test_what_cannot_be_placed_is_refused(simulator, readers, advice):
    with pytest.raises(InputError, match=advice):
        place({"simulator": simulator}, readers=readers)
