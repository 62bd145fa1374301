"""How a budget divides its time."""

from types import SimpleNamespace

from psodbn_cli.compute.session import Session
from psodbn_cli.methods.structure.budget import Budget


def training_ends(rows, outputs=1):
    data = SimpleNamespace(number=0, y=range(rows), outputs=outputs, features=range(8))
    session = Session(SimpleNamespace(workers=2), None, lambda: 0.0)
    return Budget(SimpleNamespace(data=data, session=session), 60).finals_end


def test_a_larger_table_stops_training_sooner_to_leave_time_for_its_scores():
    assert 0 < training_ends(10**6, outputs=10) < training_ends(10**6) < training_ends(100) - 1
