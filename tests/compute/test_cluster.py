import operator
import shutil
import socket
import subprocess
import sys

import pytest

from psodbn_cli.compute.executor import open_executor
from psodbn_cli.errors import InputError, PsodbnError

dask = pytest.importorskip("dask")
client_side = pytest.importorskip("psodbn_cli.compute.cluster")


@pytest.fixture(scope="module")
def cluster(start_cluster):
    return start_cluster()


@pytest.fixture
def executor(cluster, tasks):
    """Connected to two workers, whatever earlier tests did to them."""
    for _ in range(3 - sum(process.poll() is None for process in cluster.processes)):
        cluster.add_worker()
    with open_executor(None, scheduler=cluster.address) as executor:
        tasks.until(lambda: executor.workers == 2)
        yield executor


def test_results_follow_the_shared_data_as_it_changes(executor):
    assert dict(executor.map(operator.mul, 3, range(6))) == {i: 3 * i for i in range(6)}
    assert dict(executor.map(operator.mul, "a", [1, 2])) == {0: "a", 1: "aa"}


def test_both_workers_work_at_once(executor, tasks, tmp_path):
    assert len({pid for _, pid in executor.map(tasks.meet, tmp_path, [2, 2])}) == 2


def test_data_goes_to_each_worker_once(executor, tasks, tmp_path):
    shared = tasks.Counted(tmp_path / "log")
    pids = {pid for _ in range(3) for _, pid in executor.map(tasks.process_id, shared, range(4))}
    assert sorted(map(int, shared.log.read_text().split())) == sorted(pids)


def test_a_tasks_exception_is_not_mistaken_for_a_fault_of_the_cluster(executor, tmp_path):
    with pytest.raises(FileNotFoundError):
        list(executor.map(open, tmp_path / "missing", ["r"]))


def test_a_workers_timers_slow_down_for_a_task_and_no_longer(executor, cluster, tasks):
    from distributed import Client

    assert dict(executor.map(tasks.tick_milliseconds, None, [0])) == {0: 1000}
    with Client(cluster.address, set_as_default=False) as client:
        assert max(client.run(tasks.tick_milliseconds).values()) < 1000


def test_the_driver_listens_on_no_port(executor):
    import psutil

    list(executor.map(operator.mul, 3, [1]))
    assert psutil.CONN_LISTEN not in {link.status for link in psutil.Process().net_connections()}


def test_a_worker_with_other_versions_is_refused(executor, monkeypatch):
    ours = client_side.versions() | {"torch": "1.0"}
    monkeypatch.setattr(client_side, "versions", lambda: ours)
    with pytest.raises(InputError, match=r"worker at tcp://.* has torch \S+ instead of 1\.0"):
        list(executor.map(operator.mul, 3, [1]))


def test_a_killed_drivers_data_is_taken_off_the_cluster(executor, cluster, tasks):
    from distributed import Client

    driver = f"""
import operator, os
from psodbn_cli.compute.executor import open_executor
with open_executor(None, scheduler="{cluster.address}") as executor:
    os._exit(next(executor.map(operator.mul, 3, [4]))[1])
"""
    assert subprocess.run([sys.executable, "-c", driver]).returncode == 12
    with Client(cluster.address, set_as_default=False) as client:
        listing = lambda dask_worker: list(dask_worker.plugins)  # noqa: E731
        tasks.until(lambda: "Client-" not in str(client.run(listing)))


def test_a_worker_killed_mid_map_leaves_its_task_to_the_other(executor, tasks, tmp_path):
    markers = [None, None, tmp_path / "a", None, None]
    assert dict(executor.map(tasks.die_once, "data", markers)) == dict.fromkeys(range(5), "data")
    assert executor.workers == 1


def test_when_all_workers_die_a_newcomer_gets_the_data_and_redoes_their_tasks(
    executor, cluster, tasks, tmp_path
):
    markers = [tmp_path / "a", tmp_path / "b", None, None, None]
    said = []

    def send_help(message):
        said.append(message)
        cluster.add_worker()

    with open_executor(None, scheduler=cluster.address, say=send_help) as helped:
        assert dict(helped.map(tasks.die_once, "data", markers)) == dict.fromkeys(range(5), "data")
    assert len(said) == 1
    assert "no workers; waiting" in said[0]


def test_a_worker_without_psodbn_is_told_what_to_install(start_cluster, tmp_path):
    (tmp_path / "psodbn_cli.py").write_text("raise ModuleNotFoundError('not installed')")
    bare = start_cluster()
    bare.add_worker(first_on_path=tmp_path)
    refusal = pytest.raises(InputError, match=r"not installed.*Install psodbn .*`cluster` extra")
    with refusal, open_executor(None, scheduler=bare.address) as executor:
        list(executor.map(operator.mul, 3, [1]))


def test_the_wait_for_workers_is_bounded_and_a_lost_scheduler_is_named(start_cluster, monkeypatch):
    monkeypatch.setattr(client_side, "WORKER_WAIT_SECONDS", 0)
    empty = start_cluster()
    with open_executor(None, scheduler=empty.address) as executor:
        with pytest.raises(PsodbnError, match=f"No Dask worker joined.*worker {empty.address}"):
            list(executor.map(operator.mul, 3, [1]))
        empty.stop()
        with pytest.raises(PsodbnError, match="Lost the Dask scheduler"):
            list(executor.map(operator.mul, 3, [1]))


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "tls://127.0.0.1:{}", "tpc://127.0.0.1:{}"])
def test_an_unreachable_scheduler_is_named(form, monkeypatch):
    monkeypatch.setattr(client_side, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = form.format(deaf.getsockname()[1])
        refusal = pytest.raises(InputError, match=f"Cannot reach a Dask scheduler at {address}")
        with refusal, open_executor(None, scheduler=address):
            pass


def test_without_dask_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"\.\[cluster\]"):
        open_executor(None, scheduler="tcp://127.0.0.1:8786")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_dasks_own_tls_settings_are_used(start_cluster, tmp_path):
    key, cert = str(tmp_path / "key.pem"), str(tmp_path / "cert.pem")
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    subprocess.run(["openssl", *request, "-keyout", key, "-out", cert], check=True)
    secure = start_cluster(f"--tls-ca-file={cert}", f"--tls-cert={cert}", f"--tls-key={key}")
    secure.add_worker()
    tls = {"ca-file": cert, "client.cert": cert, "client.key": key}
    with (
        dask.config.set({f"distributed.comm.tls.{name}": file for name, file in tls.items()}),
        open_executor(None, scheduler=secure.address) as executor,
    ):
        assert secure.address.startswith("tls://")
        assert list(executor.map(operator.mul, 3, [4])) == [(0, 12)]
