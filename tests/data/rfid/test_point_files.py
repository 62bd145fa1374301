from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psodbn_cli.config.rfid import RfidConfig
from psodbn_cli.errors import InputError
from psodbn_cli.io.loading import load_survey


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Write a log for each of five points in two folders, and return a loader."""
    monkeypatch.chdir(tmp_path)
    rows = []
    for folder, shift in (("grid", 0), ("tests", 0.5)):
        Path(folder).mkdir()
        for point in range(5):
            signals = np.array([-50, -52, -70, -72]) + np.array([-1, -1, 1, 1]) * (point + shift)
            heading = "RSSI" if point else "rssi"
            reads = pd.DataFrame({"antenna": list("AABB"), heading: signals})
            reads.to_csv(f"{folder}/P{point}.csv", index=False)
            rows.append((f"{folder}\\p{point}", point + shift, point % 2, "ab"[point % 2]))
    Path("grid/notes.docx").touch()
    pd.DataFrame(rows, columns=["File", "x", "y", "aisle"]).to_csv("points.csv", index=False)
    return lambda **keys: load_survey(RfidConfig(dataset={"positions_path": "points.csv"} | keys))


@pytest.mark.parametrize("path", ["grid", "grid/P*.csv", "gr?d/*.csv"])
def test_each_file_gets_its_position_and_zone_from_the_table(load, path):
    survey = load(path=path, test_path="tests", zone="aisle")
    data = survey.dataset
    assert data.y[:, 0].tolist() == [0, 1, 2, 3, 4, 0.5, 1.5, 2.5, 3.5, 4.5]
    np.testing.assert_allclose(data.x, np.column_stack([-51 - data.y[:, 0], -71 + data.y[:, 0]]))
    assert data.given_test.sum() == 5 and survey.zone_codes.tolist() == data.y[:, 1].tolist()


def test_a_file_without_a_position_and_a_pattern_without_files_are_named(load):
    Path("grid/extra.csv").write_text(Path("grid/P1.csv").read_text())
    with pytest.raises(InputError, match=r"no row for 'extra\.csv'"):
        load(path="grid")
    with pytest.raises(InputError, match="no data files"):
        load(path="grid/Q*.csv")


def test_a_table_of_tags_gives_positions_and_zones_to_a_folder_of_logs(load):
    for point, path in enumerate(sorted(Path("grid").glob("*.csv"))):
        pd.read_csv(path).assign(tag=f"T{point}").to_csv(path, index=False)
    points = pd.read_csv("points.csv")[:5].drop(columns="File")
    points.assign(tag=[f"t{n}" for n in range(5)])[::-1].to_csv("points.csv", index=False)
    survey = load(path="grid", zone="aisle")
    assert survey.dataset.y[:, 0].tolist() == [0, 1, 2, 3, 4]
    assert survey.zone_codes.tolist() == [0, 1, 0, 1, 0]
