"""Finding values that may stand for "no value", such as -200, 9999 or a class called NA."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from psodbn_cli.data.cells import written
from psodbn_cli.data.names import listed
from psodbn_cli.errors import InputError

AMBIGUOUS_LABELS = frozenset({"na", "n/a", "null", "--", "---"})  # also North America, or grades
# A run of one digit, the end of an integer type, or a fill value such as 1e30.
_USUAL_CODE = re.compile(
    r"-?(9{2,}(\.9+)?|8{3,}(\.8+)?|7{4,}|3276[78]|65535|214748364[78]|(1|3\.4\d*|9\.9\d*)e\+3\d)"
)
_STEPS = 10  # a code lies at least so many of its neighbours' steps away from them

PossibleCodes = dict[str, list[str]]  # the columns in which each possible code occurs


def possible_codes(
    matrix: np.ndarray, names: Sequence[str], numeric: Collection[str], targets: bool = False
) -> PossibleCodes:
    """Find the numbers that look like a code and lie far outside the rest of their column.

    A lone one among the inputs is an outlier like any other, which scaling makes harmless.
    """
    codes: PossibleCodes = {}
    ends = np.transpose([np.fmin.reduce(matrix), np.fmax.reduce(matrix)]).tolist()
    for name, column, (low, high) in zip(names, matrix.T, ends, strict=True):
        if name not in numeric or not (_looks_like_code(low) or _looks_like_code(high)):
            continue
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        while (end := _end_with_code(values, counts, targets)) is not None:
            codes.setdefault(written(float(values[end])), []).append(name)
            values, counts = np.delete(values, end), np.delete(counts, end)
    return codes


def _end_with_code(values: np.ndarray, counts: np.ndarray, targets: bool) -> int | None:
    """Return 0 or -1 if that end of the rising values may be a code, and otherwise None."""
    for end, step in (0, 1), (-1, -1):
        usual = _USUAL_CODE.fullmatch(written(value := float(values[end])))
        plausible = usual or (end == 0 and _looks_like_code(value))
        repeats = counts[end] > 1 or (targets and usual)
        if plausible and repeats and _stands_apart(values[::step], counts[::step]):
            return end
    return None


def possible_classes(classes: Sequence[str], targets: Sequence[str]) -> PossibleCodes:
    """Find the classes that may stand for "no value". Na is sodium."""
    return {
        name: [*targets]
        for name in classes
        if (name.lower() in AMBIGUOUS_LABELS and name != "Na") or re.fullmatch("-9+|9{4,}", name)
    }


def _looks_like_code(value: float) -> bool:
    return (value < 0 and value.is_integer()) or bool(_USUAL_CODE.fullmatch(written(value)))


def _stands_apart(values: np.ndarray, counts: np.ndarray) -> bool:
    """Tell whether the first of the sorted values is further off than the next tenth spread.

    Any gap will do for the only negative value, if it is also much commoner than its neighbours.
    """
    reach = max(_STEPS, len(values) // 10)
    nearest = values[1 : reach + 2]
    if len(nearest) < 2:
        return False
    step = abs(nearest[-1] - nearest[0]) / (len(nearest) - 1)
    common = counts[0] > 3 * np.median(counts[1 : reach + 2])
    steps = 1 if values[0] < 0 <= values[1] and len(nearest) > _STEPS and common else reach
    return bool(abs(values[1] - values[0]) > steps * step)


def check_codes(found: Sequence[PossibleCodes], missing: Sequence[str] | None) -> list[str]:
    """Stop at possible codes unless `dataset.missing` is set; if it is, return a note on them."""
    codes: PossibleCodes = {}
    for code, names in (item for part in found for item in part.items()):
        codes[code] = list(dict.fromkeys([*codes.get(code, []), *names]))
    if not codes:
        return []
    where = "; ".join(f"{code} in {listed(names, 3)}" for code, names in [*codes.items()][:8])
    if missing is not None:
        return [f"Read as real, since dataset.missing does not list it: {where}."]
    setting = ", ".join(f"'{code}'" if code.lower() == "null" else code for code in codes)
    raise InputError(
        f'{where} may be real, or a code for "no value". For a code, set '
        f"dataset.missing: [{setting}]. If it is real, set dataset.missing: []."
    )
