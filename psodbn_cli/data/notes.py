"""What a run tells its user about the decisions that were made on the data."""

from collections.abc import Collection, Mapping

from psodbn_cli.data.table import EMPTY, FOOTER, HEADER_REPEATS, STRAY_LINES, Table

NO_DATE = "no date"
UNHEARD = "heard by no reader"
UNHEARD_TESTS = f"test rows {UNHEARD}, so neither placed nor scored"
_OVERRIDES = {
    FOOTER: " dataset.footer_rows sets their number.",
    NO_DATE: " To keep them and split at random, set dataset.time: false.",
    UNHEARD: " dataset.no_signal sets what counts as not heard.",
    UNHEARD_TESTS: " dataset.no_signal sets what counts as not heard.",
}


class Omission(str):
    """A note on a decision that left columns or rows out. Results repeat it beside the scores."""


def notes_on_test_table(table: Table, said: Collection[str]) -> list[str]:
    """Return the notes on how the test table was read, except those that were already said."""
    return [type(note)(f"Test data: {note}") for note in table.notes if note not in said]


def notes_on_dropped(dropped: Mapping[str, int]) -> list[str]:
    """Return a note for each reason for which rows were dropped."""
    notes = []
    for reason, count in dropped.items():
        note = f"Dropped {count:,} row(s): {reason}.{_OVERRIDES.get(reason, '')}"
        notes.append(note if reason in (EMPTY, HEADER_REPEATS, STRAY_LINES) else Omission(note))
    return notes
