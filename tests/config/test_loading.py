import os

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from psodbn_cli.config.examples import examples
from psodbn_cli.config.loading import (
    build_config,
    config_text,
    load_config,
    override,
    parse_assignments,
    settings_of,
)
from psodbn_cli.config.modes import MODES
from psodbn_cli.config.settings import flatten
from psodbn_cli.config.yaml_text import parse_yaml
from psodbn_cli.errors import InputError

MINIMAL = "dataset: {builtin: diabetes}\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *assignments, encoding="utf-8"):
        path = tmp_path / "config.yaml"
        path.write_bytes(text.encode(encoding))
        return load_config(path, assignments)

    return load


@pytest.mark.parametrize("name", examples())
def test_every_shipped_config_is_valid_and_survives_being_written(name, load):
    config = load_config(examples()[name])
    assert load(config_text(config)) == config


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_a_config_pasted_from_a_web_page_and_saved_on_windows_is_read(load, encoding):
    text = "dataset:\r\n\xa0\xa0path:\xa0a.csv\r\n  target: Höhe\r\n"
    assert load(text, encoding=encoding).dataset.target == ("Höhe",)


def test_scientific_notation_is_a_number():
    assert parse_yaml("[1e-3, 2E2, .5, 10]", "text") == [0.001, 200.0, 0.5, 10]


@pytest.mark.parametrize("name", ["no", "on", "True", "2020", "1.50", "1e3", "007", "2020-01-02"])
def test_a_column_keeps_its_spelling(load, name):
    config = load(f"dataset: {{builtin: iris, target: {name}}}", f"dataset.ignore=[{name}]")
    assert config.dataset.target == config.dataset.ignore == (name,)
    assert load(config_text(config)) == config


def test_switches_take_the_usual_words(load):
    config = load(MINIMAL, "dataset.header=yes", "dbn.warm_start=off")
    assert (config.dataset.header, config.dbn.warm_start) == (True, False)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("收盘价", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "gbk")]
    + [("Größe", "utf-8"), ("é", "utf-8"), ("°C", "utf-8"), ("输出", "gbk")],
)
def test_the_encoding_of_the_file_does_not_matter(load, name, encoding):
    config = load(f"dataset:\r\n  builtin: iris\r\n  target: {name}\r\n", encoding=encoding)
    assert config.dataset.target == (name,)


def test_all_problems_come_at_once_with_the_nearest_key(load):
    with pytest.raises(InputError) as caught:
        load(MINIMAL + "seed: true\nparticles: 3\nsplit: {test: 2, validaton: 0.1}")
    message = str(caught.value)
    assert "4 problems" in message
    assert "seed: should be a valid integer (got 'true')" in message
    assert "particles: unknown key; did you mean pso.particles?" in message
    assert "split.test: should be less than 1 (got 2)" in message
    assert "did you mean split.validation?" in message


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MINIMAL + "seed: 1\nseed: 2\n", "line 3: seed is given twice, first on line 2"),
        ("dataset:\n\tpath: a.csv\n", "spaces, not tabs"),
        ("dataset: {ignore: *_id}\n", "in quotes"),
        ('dataset: {path: "C:\\Users\\a.csv"}\n', "single quotes"),
        ("seed: !!python/object/apply:os.getpid []\n", "not supported"),
        ("mode: strucure\n", "mode should be one of structure"),
        (MINIMAL + "dbn: {layers: [0]}", r"a problem:\n  dbn.layers, item 1: should be greater"),
        (MINIMAL + "dbn: {layers: []}", "dbn.layers: should have at least 1 item"),
        ("seed: 1\n", "dataset: is required"),
        ("", "not a config"),
        ("a,b\n1,2\n", "psodbn init DATA"),
        pytest.param("#" * 1_000_001, "under 1 MB", id="size"),
        pytest.param("a: " + "[" * 5000, "nested more than 20", id="nesting"),
        ("a: &a [*a]", "nested more than 20"),
        pytest.param(LAUGHS, "more than 100,000 values", id="aliases"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_section_left_empty_has_its_defaults(load):
    assert load(MINIMAL + "split:\n  # test: 0.1\n") == load(MINIMAL)


def test_assignments_merge_into_mappings_and_the_last_wins(load):
    config = load(MINIMAL + "split: {test: 0.3}", "split={folds: 4}", "seed=1", "seed=2")
    assert (config.split.test, config.split.folds, config.seed) == (0.3, 4, 2)


def test_an_assigned_range_replaces_the_one_before(load):
    config = load(MINIMAL + "dbn: {dropout: {log: [0.1, 0.2]}}", "dbn.dropout={choice: [0, 0.5]}")
    assert flatten(settings_of(config))["dbn.dropout"] == {"choice": [0, 0.5]}


def test_paths_are_relative_to_where_they_were_written(load, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    dataset = load("dataset: {path: a.csv}", "dataset.test_path=b.csv").dataset
    assert (dataset.path, dataset.test_path) == (tmp_path / "a.csv", tmp_path / "elsewhere/b.csv")


def test_an_assigned_source_of_data_replaces_the_other_kind(load):
    assert load(MINIMAL, "dataset.path=a.csv").dataset.builtin is None
    assert load("dataset: {path: a.csv}", "dataset.builtin=iris").dataset.path is None


BASES = {mode: {"mode": mode, "dataset": {"path": "/table.csv"}} for mode in MODES}
KEYS = {
    (mode, key)
    for mode, base in BASES.items()
    for leaf in flatten(settings_of(build_config(base, "base")))
    for key in (leaf, leaf.rpartition(".")[0])
}
PIECES = [*"[]{}:,*&!-~'\" \n\0", "0", "3", "1e-3", "1e999", "a", "null", "<<", "!!int ", os.pardir]


@settings(derandomize=True, max_examples=300, deadline=None)
@example(setting=("coevolution", "network.hidden"), value="")
@given(
    setting=st.sampled_from(sorted(KEYS)),
    value=st.lists(st.sampled_from(PIECES), max_size=6).map("".join),
)
def test_any_assignment_gives_a_config_that_can_be_saved_or_a_clean_error(setting, value):
    mode, key = setting
    try:
        config = build_config(override(BASES[mode], parse_assignments([f"{key}={value}"])), "--set")
    except InputError as error:
        assert "--set" in str(error)
    else:
        assert build_config(parse_yaml(config_text(config), "saved"), "saved") == config
