import pytest
from pydantic import ValidationError

from psodbn_cli.config.dataset import DatasetConfig


def test_names_may_be_single_or_numbers():
    config = DatasetConfig(path="a.csv", target=2020, ignore=["id", 2019], group=7, features=None)
    assert (config.target, config.ignore) == (("2020",), ("id", "2019"))
    assert (config.group, config.features) == ("7", ())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "give path"),
        ({"path": "a.csv", "builtin": "iris"}, "not both"),
        ({"builtin": "iris", "test_sheet": "Test"}, "test_sheet"),
        ({"path": "a.csv", "encoding": "klingon"}, "not a text encoding"),
        ({"path": "a.csv", "encoding": "hex"}, "not a text encoding"),
    ],
)
def test_impossible_sources_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        DatasetConfig(**settings)
