"""`--device`, on a stand-in for CUDA and, where there is one, on a real GPU."""

import importlib
import json
import shutil
from pathlib import Path

import pytest
import torch

from psodbn_cli.methods.dbn.training import StackTask
from psodbn_cli.nets import device
from psodbn_cli.runs import lifecycle
from psodbn_cli.store.journal import Journal

EVERY_FEATURE = (
    "dbn={attention: true, residual: true, linear_path: true, dropout: 0.1, lasso: 0.001, bins: 4}",
    "dbn.activation=[sigmoid, silu]",
    "pso.iterations=1",
    "finals.seeds=1",
)
ONE_KIND = "dbn={depth: 2, activation: relu, bins: 3, attention: false}", "pso.iterations=1"


@pytest.fixture
def pretend_gpu(tasks, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Pretend GPU")
    with importlib.import_module("pretend_gpu").PretendGpu() as gpu:
        yield gpu


@pytest.fixture(params=["pretend", "real"])
def gpu(request):
    if request.param == "pretend":
        request.getfixturevalue("pretend_gpu")
    elif not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")


@pytest.fixture
def search(psodbn, config_file):
    def search(out, device, *assignments, options=("--workers", 1)):
        sets = [part for assignment in assignments for part in ("--set", assignment)]
        reply = psodbn("search", config_file, "--out", out, "--device", device, *sets, *options)
        assert reply.code == 0, reply.err
        return Path(out)

    return search


def read(run, name):
    return json.loads((run / f"{name}.json").read_text())


def score(run):
    result = read(run, "result")
    return result["test"][result["metric"]]


def test_every_mode_scores_on_a_gpu_as_on_the_cpu(gpu, mode_config, search):
    assert score(search("gpu", "cuda")) == pytest.approx(score(search("cpu", "cpu")), rel=0.05)


def test_so_does_every_part_of_a_dbn(gpu, search):
    on_gpu, on_cpu = (score(search(name, name, *EVERY_FEATURE)) for name in ("cuda", "cpu"))
    assert on_gpu == pytest.approx(on_cpu, rel=0.05)


def test_a_gpu_run_is_repeatable(gpu, search, outputs):
    first, second = (outputs(search(name, "cuda", *ONE_KIND)) for name in "ab")
    assert first == second


def test_a_gpu_gets_one_worker_and_one_stack_per_kind(gpu, search):
    run = search("run", "cuda", *ONE_KIND, options=["--no-finals"])
    assert read(run, "manifest")["attempts"][0]["workers"] == 1
    assert len(list(run.glob("journal/*-light-*"))) == 1


@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_changes_device_without_redoing_tasks(gpu, search, monkeypatch, devices):
    search("run", devices[0], *ONE_KIND, options=["--no-finals", "--workers", 1])
    write, written = Journal.write, []
    monkeypatch.setattr(Journal, "write", lambda *a, **k: written.append(a[1]) or write(*a, **k))
    search("run", devices[1], *ONE_KIND)
    assert {key.split("-")[1] for key in written} == {"final", "ridge", "boosting"}


def test_more_steps_take_no_more_transfers(pretend_gpu, search):
    counts = []
    for epochs in 1, 8:
        pretend_gpu.transfers = pretend_gpu.operations = 0
        length = f"dbn={{epochs: {epochs}, pretrain_epochs: {epochs}}}"
        search(f"run{epochs}", "cuda", *EVERY_FEATURE, length, options=["--no-finals"])
        counts.append((pretend_gpu.transfers, pretend_gpu.operations))
    (transfers, operations), (more_transfers, more_operations) = counts
    assert more_operations > 2 * operations and 0 < transfers == more_transfers


def test_the_stand_in_keeps_cudas_rules(pretend_gpu):
    there = torch.ones(2, device="cuda")[:] * 2
    for fault in there.numpy, lambda: there + torch.ones(2):
        with pytest.raises(AssertionError):
            fault()
    assert there.cpu().numpy().sum() == there.sum().item() == 4
    assert pretend_gpu.transfers == 2


@pytest.mark.parametrize(
    ("limit", "chosen"), [(device.GPU_STEP_PER_CORE, "cpu"), (1, "Pretend GPU")]
)
def test_auto_takes_the_gpu_only_for_large_steps(pretend_gpu, search, monkeypatch, limit, chosen):
    monkeypatch.setattr(device, "GPU_STEP_PER_CORE", limit)
    run = search("run", "auto", *ONE_KIND, options=["--no-finals", "--workers", 1])
    assert read(run, "manifest")["attempts"][0]["hardware"]["device"] == chosen


def test_without_a_gpu_cuda_is_refused_before_a_folder_is_made(psodbn, config_file, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    reply = psodbn("search", config_file, "--device", "cuda")
    assert reply.code == 2 and "sees no CUDA GPU" in reply.err
    assert not lifecycle.RUNS.exists()


@pytest.fixture(params=["built for the CPU only", "no kernels for the Old GPU (sm_61)"])
def unusable_gpu(request, monkeypatch):
    """Give the machine a GPU that torch cannot use, and return the words that name the cause."""
    ones = torch.ones

    def without_kernels(*shape, **options):
        if options.get("device") == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available for execution")
        return ones(*shape, **options)

    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(torch, "ones", without_kernels)
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: "kernels" in request.param)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Old GPU")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (6, 1))
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90"])
    return request.param


def test_a_gpu_that_torch_cannot_use_is_explained(unusable_gpu, psodbn, config_file, monkeypatch):
    monkeypatch.setattr(device, "GPU_STEP_PER_CORE", 1)
    options = ["--out", "run", "--workers", 1, "--no-finals", "--set", "pso.iterations=1"]
    for choice, code in (("cuda", 2), ("auto", 0)):
        reply = psodbn("search", config_file, "--device", choice, *options)
        assert reply.code == code and unusable_gpu in reply.err and "pytorch.org" in reply.err
    assert "Training on the CPU" in reply.err


def test_a_full_gpu_is_explained(pretend_gpu, psodbn, config_file, monkeypatch):
    def too_large(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(StackTask, "__call__", too_large)
    reply = psodbn("search", config_file, "--device", "cuda")
    assert reply.code == 1 and "GPU ran out of memory" in reply.err
