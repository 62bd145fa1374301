"""The hint for a table that may have its samples in columns, as MATLAB's own nets keep them."""

from psodbn_cli.data.conventions import Conventions


def orientation_hint(conventions: Conventions, rows: int) -> str:
    """Return advice for a file without a header that is wider than it is long, or else ""."""
    columns = conventions.positions
    if len(columns) <= rows:
        return ""
    hint = (
        f"The table has {rows:,} rows and {len(columns):,} columns. If each column is a sample, "
        "save it transposed; in MATLAB: writematrix(data.', 'data.csv')."
    )
    if len({name.rpartition("_")[0] for name in columns}) > 1:
        hint += " If its variables are separate data sets, choose one with dataset.sheet."
    return hint
