"""Machines as users have them: small, without a working GPU, or with another code page."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch

import mdabench
from helpers import MDABENCH, SMALL, run, wait_until
from mdabench import MdabenchError, ModelSpec
from mdabench.execution import devices

pytestmark = pytest.mark.usefixtures("skip_verification")


class Where:
    def fit(self, view, context):
        return mdabench.Prediction(view.labels, {"pid": os.getpid()})


def workers_of(spec, demo, **options):
    return {fit["pid"] for fit in run(spec, "5fcv", demo, fresh=True, **options).diagnostics}


def test_a_gpu_without_kernels_leaves_the_cpu_with_a_line(monkeypatch, capsys, request):
    def fails(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available\nmore")

    request.addfinalizer(devices.has_cuda.cache_clear)
    devices.has_cuda.cache_clear()
    monkeypatch.setattr("importlib.metadata.version", lambda name: "2.13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fails)
    assert not devices.uses_gpu("auto")
    with pytest.raises(MdabenchError, match="no GPU that it can use"):
        devices.uses_gpu("cuda")
    assert (
        capsys.readouterr().err
        == "torch cannot use this GPU (CUDA error: no kernel image is available), which leaves the CPU.\n"
    )


def test_jobs_are_capped_by_cores_and_memory(demo, monkeypatch, capsys):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    assert len(workers_of(Where, demo, jobs=500, progress=True)) <= 2
    assert "--jobs 500 is lowered to 2, for want of cores." in capsys.readouterr().err
    monkeypatch.setattr("mdabench.execution.scheduling.shared_limit", lambda: 600_000_000)
    assert workers_of(Where, demo, jobs=2, progress=True) == {os.getpid()}
    assert "for want of memory" in capsys.readouterr().err


def test_an_isolated_model_shares_no_process(demo):
    plain, isolated = ModelSpec("plain", "", Where), ModelSpec("apart", "", Where, isolated=True)
    assert os.getpid() not in workers_of(isolated, demo)
    assert not workers_of(plain, demo, jobs=2) & workers_of(isolated, demo, jobs=2)
    assert [spec.name for spec in mdabench.list_plugins("models") if spec.isolated] == ["xgboost"]


def test_what_cannot_fit_is_refused_with_its_need(monkeypatch):
    class Undeclared:
        def fit(self, view, context):
            return view.rows.gip @ view.labels

    monkeypatch.setattr("mdabench.support.memory.shared_limit", lambda: 5_000_000_000)
    settings = {"dataset.rows": 30_000, "dataset.columns": 20}
    for model, what in (("kronrls", "One fit of kronrls on 28,500 x 19"), (Undeclared, "A similarity of 28,500 nodes")):
        with pytest.raises(MdabenchError, match=rf"{what} needs about \d+\.\d GB of memory, and there are 5\.0 GB"):
            run(model, "5fcv", "demo", settings=settings)
    assert run("degree", "5fcv", "demo", settings=settings).metrics


def test_a_worker_ends_if_its_parent_died_before_it_began():
    parent = subprocess.Popen([sys.executable, "-c", ""])
    wait_until(lambda: psutil.Process(parent.pid).status() == psutil.STATUS_ZOMBIE)
    code = f"import time; from mdabench.execution.workers import start_worker as s; s({parent.pid}); time.sleep(100)"
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 1
    parent.wait()


def test_output_to_a_cp1252_pipe():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    for words in (
        ["run", "--model", "kronrls", "--name", "模型", *SMALL],
        ["leaderboard", "show", "--dataset", "demo"],
    ):
        done = subprocess.run([*MDABENCH, *words], env=environment, capture_output=True, check=True)
        assert rb"\u6a21\u578b" in done.stdout


def test_a_workbook_that_is_open_is_not_called_a_full_disk(cli, monkeypatch):
    def held(source, target):
        if str(target).endswith(".xlsx"):
            raise PermissionError(errno.EACCES, "Access is denied")
        os.replace(source, target)  # noqa: PTH105

    monkeypatch.setattr(Path, "replace", held)
    message = cli("predict", "--all", "--dataset", "demo", "--model", "degree", "-o", "open.xlsx", fails=True)
    assert "Close it if it is open" in message
    assert "Make room" not in message
