"""How a training file was written, which settles what a later file leaves open."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Conventions:
    """Saved with a model. What a later file shows for itself takes precedence."""

    encoding: str | None = None
    header: bool | None = None
    decimal: str | None = None  # as dataset.decimal set it
    shown_decimal: str | None = None  # as the training file showed it
    date_format: str | None = None
    day_first: bool | None = None
    missing: tuple[str, ...] = ()
    positions: tuple[str, ...] = ()  # every column in order, if the file had no header
    sheet: str | None = None  # the workbook's sheet that was read

    def orientation_hint(self, rows: int) -> str:
        """Return advice for a file without a header that is wider than it is long, or else ""."""
        if len(self.positions) <= rows:
            return ""
        hint = (
            f"The table has {rows:,} rows and {len(self.positions):,} columns. If each column is a "
            "sample, save it transposed; in MATLAB: writematrix(data.', 'data.csv')."
        )
        if len({name.rpartition("_")[0] for name in self.positions}) > 1:
            hint += " If its variables are separate data sets, choose one with dataset.sheet."
        return hint
