import threading
from functools import partial

import pytest

from psodbn_cli.compute.lockstep import Lockstep


def doubling(served):
    def serve(numbers):
        served.append(numbers)
        return [2 * number for number in numbers]

    return Lockstep(serve)


def double(lockstep, number, times):
    for _ in range(times):
        number = lockstep.ask(number)
    return number


def test_requests_are_served_together_for_as_long_as_each_routine_lasts():
    lockstep = doubling(served := [])
    routines = [partial(double, lockstep, *own) for own in [(1, 3), (10, 0), (100, 2)]]
    assert lockstep.run(routines) == [8, 10, 400]
    assert served == [[1, 100], [2, 200], [4]]
    assert lockstep.ask(7) == 14


def test_routines_take_turns_in_order():
    lockstep, log = doubling([]), []

    def routine(name):
        for _ in range(2):
            log.append(name)
            threading.Event().wait(0.002)  # a chance for the other to cut in
            log.append(name)
            lockstep.ask(0)

    lockstep.run([partial(routine, name) for name in "ab"])
    assert "".join(log) == "aabbaabb"


@pytest.mark.parametrize("culprit", ["routine", "serve"])
def test_an_exception_ends_every_routine(culprit):
    lockstep, before = doubling([]), set(threading.enumerate())
    failing = {"routine": lambda: lockstep.ask(1) + None, "serve": lambda: lockstep.ask(None)}
    with pytest.raises(TypeError):
        lockstep.run([partial(double, lockstep, 1, 5), failing[culprit]])
    assert set(threading.enumerate()) <= before
