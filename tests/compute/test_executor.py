import multiprocessing
import operator
import os
import signal
import subprocess
import sys

import pytest
from filelock import FileLock

from psodbn_cli.compute.executor import open_executor
from psodbn_cli.errors import InputError, PsodbnError

KINDS = {"in process": (1, True), "fork": (2, True), "spawn": (2, False)}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")


@pytest.fixture(params=KINDS)
def executor(request, tasks):
    workers, fork = KINDS[request.param]
    with open_executor(workers, fork=fork) as executor:
        yield executor


@pytest.fixture
def pool(tasks):
    with open_executor(2, fork=True) as executor:
        yield executor


def results(*call, on):
    return [result for _, result in sorted(on.map(*call))]


def test_each_task_comes_back_once_with_its_index_also_after_the_data_changes(executor):
    assert results(operator.mul, 3, range(20), on=executor) == list(range(0, 60, 3))
    assert results(operator.mul, "a", [1, 2, 3], on=executor) == ["a", "aa", "aaa"]
    assert results(operator.is_, None, [None, None], on=executor) == [True, True]
    assert results(operator.mul, 3, [], on=executor) == []


def test_a_tasks_exception_arrives_as_itself_and_the_executor_goes_on(executor, tasks):
    with pytest.raises(InputError) as caught:
        results(tasks.refuse, 1, ["way"] * 3, on=executor)
    assert str(caught.value) == "no way"
    assert results(operator.add, 1, [1, 2], on=executor) == [2, 3]


def test_tasks_are_single_threaded_even_in_libraries_that_they_import(executor, tasks):
    assert results(tasks.thread_counts, None, [0], on=executor) == [{1}]


def test_an_exception_that_cannot_be_pickled_still_says_what_happened(pool, tasks):
    with pytest.raises(RuntimeError, match="Stubborn: this and that"):
        results(tasks.refuse_stubbornly, "this", ["that"], on=pool)


def test_one_worker_is_the_calling_process(tasks):
    with open_executor(1) as executor:
        assert results(tasks.process_id, None, [0], on=executor) == [os.getpid()]


def test_no_workers_is_refused():
    with pytest.raises(InputError, match="--workers"):
        open_executor(0)


def test_workers_start_when_needed_are_reused_and_end_with_the_block(tasks, tmp_path):
    before = set(multiprocessing.active_children())
    with open_executor(8, fork=True) as executor:
        assert set(multiprocessing.active_children()) == before
        first = set(results(tasks.meet, tmp_path, [2, 2], on=executor))
        assert len(first) == len(set(multiprocessing.active_children()) - before) == 2
        assert set(results(tasks.process_id, tmp_path, [0, 0], on=executor)) == first
    assert not any(map(tasks.is_running, first))


def test_tasks_start_in_the_order_given(pool, tasks):
    started = {}
    for index, pid in pool.map(tasks.process_id, None, range(50)):
        started.setdefault(pid, []).append(index)
    assert sorted(indices[0] for indices in started.values()) == [0, 1]
    assert all(indices == sorted(indices) for indices in started.values())


@pytest.mark.parametrize(("fork", "copies"), [pytest.param(True, 0, marks=linux_only), (False, 2)])
def test_shared_data_is_inherited_or_sent_to_each_worker_once(tasks, tmp_path, fork, copies):
    shared = tasks.Counted(tmp_path / "log")
    shared.log.touch()
    with open_executor(2, fork=fork) as executor:
        for _ in range(3):
            results(tasks.process_id, shared, range(4), on=executor)
    assert len(shared.log.read_text().split()) == copies


def test_closing_the_iterator_stops_the_tasks_in_flight(pool, tasks, tmp_path):
    finished = pool.map(tasks.sign_in_and_hang, tmp_path, [False, True, True, True])
    assert next(finished) == (0, None)
    finished.close()
    assert not any(tasks.is_running(int(file.name)) for file in tmp_path.iterdir())
    assert results(operator.add, 1, [1, 2], on=pool) == [2, 3]


def test_a_worker_that_dies_is_replaced_and_its_task_redone(pool, tasks, tmp_path):
    markers = [None, tmp_path / "a", None, tmp_path / "b", tmp_path / "c", tmp_path / "d"]
    assert results(tasks.die_once, "data", markers, on=pool) == ["data"] * 6
    assert len(list(tmp_path.iterdir())) == 4


def test_workers_killed_between_maps_are_replaced(pool, tasks):
    old = results(tasks.process_id, None, [0, 0], on=pool)
    for pid in old:
        os.kill(pid, signal.SIGKILL)
    assert not set(old) & set(results(tasks.process_id, None, [0, 0], on=pool))


def test_a_task_that_kills_three_workers_is_blamed_on_memory(pool, tasks, tmp_path):
    with pytest.raises(PsodbnError, match="memory"):
        results(tasks.die_always, tmp_path / "log", [0], on=pool)
    assert (tmp_path / "log").read_text() == "xxx"


def test_workers_leave_ctrl_c_to_the_parent(pool, tasks):
    old = set(results(tasks.process_id, None, [0, 0], on=pool))
    for pid in old:
        os.kill(pid, signal.SIGINT)
    assert set(results(tasks.process_id, None, [0, 0], on=pool)) == old


@linux_only
def test_forked_workers_do_not_keep_the_parents_lock_alive(pool, tasks, tmp_path):
    import fcntl

    with (tmp_path / "lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        workers = results(tasks.process_id, None, [0, 0], on=pool)
    with FileLock(tmp_path / "lock", timeout=0):
        assert all(map(tasks.is_running, workers))


DRIVER = """
import signal, sys
from sample_tasks import sign_in_and_hang
from psodbn_cli.compute.executor import open_executor

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
try:
    with open_executor(2, fork=sys.argv[2] == "True") as executor:
        list(executor.map(sign_in_and_hang, sys.argv[1], [True] * 4))
except KeyboardInterrupt:
    sys.exit(130)
"""


@linux_only
@pytest.mark.parametrize("fork", [True, False])
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_no_worker_outlives_its_parent(tasks, tmp_path, name, code, fork):
    command = [sys.executable, "-c", DRIVER, tmp_path, str(fork)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as driver:
        try:
            tasks.until(lambda: len(list(tmp_path.iterdir())) == 2)
        finally:
            driver.send_signal(signal.Signals[name])
        assert (driver.communicate(timeout=60)[1], driver.returncode) == (b"", code)
    tasks.until(lambda: not any(tasks.is_running(int(file.name)) for file in tmp_path.iterdir()))


@pytest.mark.parametrize("fork", [True, False])
def test_workers_get_preloaded_modules_and_a_broken_one_stops_nothing(
    tasks, tmp_path, monkeypatch, fork
):
    name = f"preloaded_{fork}"
    (tmp_path / f"{name}.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with open_executor(2, fork=fork) as executor:
        executor.preload(["no_such_module", name])
        tasks.until(lambda: results(tasks.has_imported, name, [0, 1], on=executor) == [True] * 2)
