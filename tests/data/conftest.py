import numpy as np
import pandas as pd
import pytest

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.data.dataset import load_dataset


@pytest.fixture
def frame():
    """A clean table of 40 rows."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "width": rng.normal(0, 2000, 40).round(2),
            "count": rng.integers(0, 5000, 40),
            "colour": rng.choice(["red", "dark green", "blue"], 40),
            "price": rng.normal(50, 10, 40).round(1),
        }
    )


@pytest.fixture
def save(tmp_path):
    """Write a frame as CSV, or text or bytes as they are."""

    def write(content, name="table.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(save):
    def loaded(content, name="table.csv", **settings):
        return load_dataset(DatasetConfig(path=save(content, name), **settings))

    return loaded
