"""Remakes this folder's synthetic tables, a run of each config, and each run's predictions.

    python tests/format1/make.py

Once format 1 is released these runs stand for those that users keep, so leave them as they are.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from psodbn_cli.cli.app import run
from psodbn_cli.config.loading import load_config

HERE = Path(__file__).resolve().parent


def write_tables(rows=80):
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, rows))
    colour = rng.choice(["red", "green", "blue"], rows)
    y = 50 + 10 * a + 5 * b * (colour == "red") + noise
    moods = {True: ["fine", "clean", "smooth"], False: ["rough", "cracked", "dull"]}
    remark = [" ".join(rng.choice([*moods[good], "edge", "surface"], 5)) for good in y > 50]
    grade = np.where(y > 50, "pass", "fail")
    days = pd.date_range("2020-01-01", periods=rows)
    places = rng.uniform(0, 8, (rows, 2))
    readers = np.array([[-1, -1], [9, -1], [9, 9], [-1, 9]])
    distances = np.linalg.norm(places[:, None] - readers, axis=2)
    signals = -40 - 22 * np.log10(distances) + rng.normal(size=distances.shape)
    tables = {
        "table": {"a": a, "b": b, "colour": colour, "remark": remark, "y": y, "grade": grade},
        "series": {"date": days, "level": 20 + 5 * np.sin(np.arange(rows) / 3) + noise / 5},
        "tags": dict(zip(["A1", "A2", "A3", "A4", "x", "y"], [*signals.T, *places.T], strict=True)),
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(HERE / f"{name}.csv", index=False, float_format="%.2f")


def make_run(config):
    folder = config.with_suffix("")
    shutil.rmtree(folder, ignore_errors=True)
    assert run(["search", str(config), "--out", str(folder), "--workers", "1", "--no-report"]) == 0
    data = load_config(config).dataset.path
    assert run(["predict", str(folder), str(data), "-o", f"{folder}-predicted.csv"]) == 0

    shutil.rmtree(folder / "journal")
    for path in folder.glob(".*"):
        path.unlink()
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["attempts"][0]["host"] = "host"
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")
    for path in (folder / "config.yaml", folder / "manifest.json"):
        path.write_text(path.read_text().replace(str(HERE), ".."))


if __name__ == "__main__":
    write_tables()
    for config in sorted(HERE.glob("*.yaml")):
        make_run(config)
