import io
import re
import struct

import h5py
import hdf5storage
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import yaml

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.data import limits
from psodbn_cli.errors import InputError
from psodbn_cli.io.loading import load_dataset
from psodbn_cli.io.reading import read_chunks

X, Y = np.split(np.random.default_rng(0).normal(size=(40, 5)), [4], axis=1)


@pytest.fixture(params=["5", "7", "7.3"])
def mat(request, tmp_path):
    """Save variables in one version of the format."""

    def save(**variables):
        path = tmp_path / "data.mat"
        path.unlink(missing_ok=True)
        if request.param == "7.3":
            hdf5storage.savemat(str(path), variables, store_python_metadata=False)
        else:
            scipy.io.savemat(path, variables, do_compression=request.param == "7")
        return path

    return save


def load(path, **settings):
    return load_dataset(DatasetConfig(path=path, **settings))


def cell_array(values):
    return np.array(values, object).reshape(-1, 1)


def add_object(path, name, kind):
    """Add a variable as MATLAB stores a string or a table: as a reference into its own data."""
    reference = np.array([[0xDD000000], [2], [1], [1], [1], [1]], np.uint32)
    if h5py.is_hdf5(path):
        with h5py.File(path, "a") as file:
            file[name] = reference.T
            file[name].attrs.update(MATLAB_class=np.bytes_(kind), MATLAB_object_decode=3)
            file.require_group("#subsystem#")
        return

    def element(code, data):
        return struct.pack("<II", code, len(data)) + data + bytes(-len(data) % 8)

    scipy.io.savemat(stream := io.BytesIO(), {"r": reference})
    texts = b"".join(element(1, text.encode()) for text in (name, "MCOS", kind))
    body = element(6, struct.pack("<II", 17, 0)) + texts + stream.getvalue()[128:]
    path.write_bytes(path.read_bytes() + element(14, body))


@pytest.mark.parametrize(
    "variables",
    [
        {"y": Y, "X": X},
        {"X": X.T, "y": Y.T},
        {"data": np.hstack([X, Y])},
        {"data": {"X": X, "y": Y, "author": "a lab", "version": 2.0}},
        {"study": {"inputs": {"X": X}}, "y": Y, "empty": np.zeros((0, 0))},
    ],
)
def test_matrices_stand_side_by_side_however_they_are_kept(mat, variables):
    dataset = load(mat(**variables))
    np.testing.assert_array_equal(dataset.x, X)
    np.testing.assert_array_equal(dataset.y, Y)


def test_version_4_and_sparse_matrices_are_read(tmp_path):
    for version, x in (("4", X), ("5", scipy.sparse.csc_array(X))):
        scipy.io.savemat(tmp_path / "a.mat", {"X": x, "y": Y}, format=version)
        np.testing.assert_array_equal(load(tmp_path / "a.mat").x, X)


def test_a_cell_array_of_labels_gives_classes(mat):
    dataset = load(mat(meas=X, species=cell_array(["weak", "强"] * 20)))
    assert (dataset.schema.targets, dataset.schema.classes) == (("species",), ("weak", "强"))


def test_an_array_of_structs_has_a_sample_in_each(mat):
    records = np.zeros((40, 1), [("a", object), ("b", object)])
    records["a"], records["b"] = X[:, :1], Y
    dataset = load(mat(records=records))
    np.testing.assert_array_equal(np.hstack([dataset.x, dataset.y]), np.hstack([X[:, :1], Y]))


def test_structs_hold_training_and_test_rows(mat):
    path = mat(train={"X": X[:30], "y": Y[:30]}, test={"X": X[30:], "y": Y[30:]})
    dataset = load(path, sheet="train", test_sheet="test", target="y")
    np.testing.assert_array_equal(dataset.x[dataset.given_test], X[30:])


def test_strings_and_tables_do_not_keep_the_matrices_from_being_read(mat):
    path = mat(X=X, y=Y)
    add_object(path, "note", "string")
    add_object(path, "results", "table")
    dataset = load(path)
    np.testing.assert_array_equal(dataset.x, X)
    assert "Skipped 'note', 'results'" in dataset.omissions[0]
    with pytest.raises(InputError, match=r"no matrix.*'results'.*writetable\(T, 'data.csv'\)"):
        load(path, sheet="results")


@pytest.mark.parametrize(
    "variables",
    [
        {"trnN": X[:2, :1], "trnX": X, "trnY": Y, "tstX": X[:10], "tstY": Y[:10]},
        {"P_train": X.T, "T_train": Y.T, "P_test": X[:12].T, "T_test": Y[:12].T},
        {"X": X.T, "y": Y.T, "wavelengths": X[:1]},
    ],
)
def test_the_variables_that_a_refusal_suggests_are_the_training_rows(mat, variables):
    with pytest.raises(InputError, match="differ in their number of samples") as refusal:
        load(path := mat(**variables))
    listed, option = re.search(r'sheet: (\[.*?\]) or --sheet "(.*?)"', str(refusal.value)).groups()
    dataset = load(path, sheet=yaml.safe_load(listed))
    np.testing.assert_array_equal(np.hstack([dataset.x, dataset.y]), np.hstack([X, Y]))
    (chunk,) = read_chunks(path, dataset.schema, option)
    np.testing.assert_array_equal(dataset.schema.matrix(chunk.frame), X)


def test_patterns_and_lists_choose_training_and_test_rows(mat):
    path = mat(P_train=X[:30], T_train=Y[:30], P_test=X[30:], T_test=Y[30:])
    for train, test in (("*_train", "*_test"), (["P_train", "T_train"], ["p_test", "t_test"])):
        dataset = load(path, sheet=train, test_sheet=test)
        np.testing.assert_array_equal(dataset.x[dataset.given_test], X[30:])
    with pytest.raises(InputError, match=r"no variable 'T_trian'. Did you mean 'T_train'"):
        load(path, sheet=["P_train", "T_trian"])


def test_the_last_of_several_matrices_is_the_target_as_a_whole(mat):
    dataset = load(mat(inputs=X[:, :2], outputs=X[:, 1:] ** 2), sheet=["inputs", "outputs"])
    assert dataset.schema.targets == ("outputs_1", "outputs_2", "outputs_3")
    np.testing.assert_array_equal(dataset.x, X[:, :2])


@pytest.mark.parametrize(("inputs", "targets"), [("X", "Y"), ("train_input", "load")])
@pytest.mark.parametrize("width", [2, 3])
def test_inputs_are_known_by_name_where_the_targets_are_as_wide(mat, inputs, targets, width):
    outputs = np.random.default_rng(1).normal(size=(len(X), width))
    dataset = load(mat(**{targets: outputs, inputs: X[:, :2]}))
    np.testing.assert_array_equal(dataset.x, X[:, :2])
    np.testing.assert_array_equal(dataset.y, outputs)


def test_joined_variables_are_announced_with_the_way_to_choose(mat):
    path = mat(Dry=X, Rain=X**2, Storm=X**3)
    note = load(path).notes[0]
    assert "Dry (40×4), Rain (40×4), Storm (40×4)" in note and "dataset.sheet" in note
    np.testing.assert_array_equal(load(path, sheet="Rain").y, X[:, 3:] ** 2)


def test_only_the_chosen_variables_count_towards_the_size_limit(mat, monkeypatch):
    path = mat(X=X, y=Y, large=np.zeros((40, 100)))
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="limit of 10,000 bytes"):
        load(path)
    assert load(path, sheet=["X", "y"]).x.shape == X.shape
