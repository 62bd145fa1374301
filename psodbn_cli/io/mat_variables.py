"""The variables in a MATLAB file of any version. The fields of a struct count as variables."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import scipy.io
import scipy.io.matlab


@dataclass(frozen=True)
class Variable:
    """A variable that is loaded only if it is chosen.

    An object, such as a string, a table or a date, has no `load`.
    """

    name: str  # `data.X` for the field X of the struct data
    cells: int = 0
    load: Callable[[], Any] | None = None  # gives what SciPy's `loadmat` would


def list_variables(path: Path) -> list[Variable]:
    """Return the variables in the order in which the file stores them."""
    with path.open("rb") as stream:
        version = scipy.io.matlab.matfile_version(stream)[0]
        if version == 0:
            return list(_fields("", scipy.io.loadmat(stream)))
        if version == 1:
            # One at a time, because SciPy can neither list objects nor tell two of them apart.
            parts = scipy.io.matlab.varmats_from_mat(stream)
            return [variable for name, part in parts if name for variable in _in_stream(part)]
        import h5py

        with h5py.File(stream) as file:
            return list(_in_group(path, file))


def _in_stream(stream: IO[bytes]) -> Iterator[Variable]:
    try:
        ((name, shape, kind),) = scipy.io.whosmat(stream, chars_as_strings=False)
    except TypeError:
        kind = "opaque"
    if kind in ("struct", "opaque"):
        yield from _fields("", scipy.io.loadmat(stream))
    else:
        yield Variable(name, math.prod(shape), lambda: scipy.io.loadmat(stream)[name])


def _fields(prefix: str, contents: dict[str, Any]) -> Iterator[Variable]:
    """Yield the loaded variables of a file or the fields of a struct, and those of nested ones."""
    for name, value in contents.items():
        if name.startswith("__"):
            continue
        if isinstance(value, scipy.io.matlab.MatlabOpaque):
            # Before version 1.18, SciPy calls every object None, and has its name in the record.
            yield Variable(prefix + (value[0][0].decode() if name == "None" else name))
        elif value.dtype.names:
            # In an array of structs, each holds one sample's value of a field.
            fields = {
                f: value[f].item() if value.size == 1 else value[f] for f in value.dtype.names
            }
            yield from _fields(f"{prefix}{name}.", fields)
        else:
            yield Variable(prefix + name, math.prod(value.shape), partial(contents.get, name))


def _in_group(path: Path, group: Any) -> Iterator[Variable]:
    """Yield the variables of version 7.3, which is HDF5, from a file or a struct in it."""
    import hdf5storage

    for key, item in group.items():
        name, kind = item.name[1:].replace("/", "."), item.attrs.get("MATLAB_class")
        if key.startswith("#"):  # the contents of cells and objects
            continue
        if kind == b"struct" and "MATLAB_empty" not in item.attrs:
            yield from _in_group(path, item)
        elif {"MATLAB_object_decode", "MATLAB_sparse"} & item.attrs.keys():
            yield Variable(name)
        else:
            read = partial(hdf5storage.read, path=item.name, filename=str(path))
            yield Variable(name, item.size, partial(read, matlab_compatible=True))
