import importlib
import socket
import sys
import threading
from pathlib import Path

import psutil
import pytest

import mdabench
from helpers import run, wait_until
from mdabench import MdabenchError
from mdabench.registry.choices import resolve_models

SHORT = {"epochs": 10}


def assert_same(record, reference):
    for name, estimate in reference.metrics.items():
        assert record.metrics[name].mean == pytest.approx(estimate.mean, abs=1e-4)


@pytest.mark.parametrize("model", ["nimcgcn", "mgcnss"])
def test_results_do_not_depend_on_jobs_or_batch_size(demo, model):
    reference = run(model, "5fcv", demo, settings=SHORT)
    for options in ({"jobs": 2}, {"batch_size": 5}, {"jobs": 2, "batch_size": 2}):
        assert_same(run(model, "5fcv", demo, settings=SHORT, fresh=True, **options), reference)


def test_workers_share_the_cores(demo):
    class Threads:
        def fit(self, view, context):
            import torch

            return mdabench.Prediction(view.labels, {"threads": torch.get_num_threads()})

    import joblib

    threads = {fit["threads"] for fit in run(Threads, "5fcv", demo, jobs=2).diagnostics}
    assert max(threads) <= max(1, joblib.cpu_count() // 2)


def test_a_dying_worker_is_explained(demo):
    class Fatal:
        def fit(self, view, context):
            import os

            os.kill(os.getpid(), 9)

    with pytest.raises(MdabenchError, match="want of memory"):
        run(Fatal, "5fcv", demo, jobs=2)


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two worker processes on loopback, which share no folder with the client."""
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    with distributed.LocalCluster(
        host="127.0.0.1", n_workers=0, dashboard_address=None, scheduler_kwargs={"dashboard": False}, silence_logs=50
    ) as scheduler:
        workers = []
        try:
            for number in range(2):
                (home := tmp_path / f"worker-{number}").mkdir()
                command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
                command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
                environment = psutil.Process().environ() | {"MDABENCH_CACHE": str(home), "MDABENCH_MIRROR": str(home)}
                workers.append(
                    psutil.Popen([*command, "--dashboard-address", "127.0.0.1:0"], cwd=home, env=environment)
                )
            wait_until(lambda: len(scheduler.scheduler.workers) == 2)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                if worker.poll() is None:
                    worker.kill()
                worker.wait()


def test_a_dask_cluster_gives_the_same_results_even_if_a_worker_is_killed(demo, cluster):
    address, workers = cluster
    remote = {"jobs": None, "scheduler": address, "fresh": True}
    for model in ("nimcgcn", "mgcnss"):
        record = run(model, "5fcv", demo, settings=SHORT, **remote)
        assert record.hardware.startswith("2 Dask workers")
        assert_same(record, run(model, "5fcv", demo, settings=SHORT, fresh=True))

    Path("slow.py").write_text(
        "import os, time, mdabench\n"
        "class Slow:\n"
        "    def fit(self, view, context):\n"
        "        time.sleep(0.1)\n"
        "        return mdabench.Prediction(context.fit('degree', view), {'pid': os.getpid()})\n"
    )

    def kill_midway():
        wait_until(lambda: len(list(mdabench.cache_folder().glob("fits/slow*/*"))) >= 10)
        workers[0].kill()

    threading.Thread(target=kill_midway, daemon=True).start()
    record = run("slow.py:Slow", "loocv", demo, sample=60, **remote)
    assert workers[0].poll() is not None
    assert {fit["pid"] for fit in record.diagnostics} == {worker.pid for worker in workers}
    assert record.metrics == run("degree", "loocv", demo, sample=60).metrics
    assert not list(Path().glob("worker-*/fits"))

    # The files are deleted, as if the worker were on another machine.
    Path("helper.py").write_text("seen = []")
    Path("stateful.py").write_text(
        "class Stateful:\n"
        "    def fit(self, view, context):\n"
        "        import helper\n"
        "        helper.seen.append(view.labels)\n"
        "        return sum(helper.seen)\n"
    )
    (spec,) = resolve_models("stateful.py:Stateful")
    Path("helper.py").unlink(), Path("stateful.py").unlink()
    assert (record.verification, run(spec, "5fcv", demo, **remote).verification) == ("passed", "depends-on-state")


def test_a_scheduler_that_does_not_answer(demo, monkeypatch):
    pytest.importorskip("distributed", reason="needs the dask extra")
    monkeypatch.setattr("mdabench.execution.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(MdabenchError, match="No Dask scheduler answers"):
            run("degree", "5fcv", demo, jobs=None, scheduler=f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")


def test_a_missing_extra_is_named(demo, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MdabenchError, match=r'pip install ".\[dask\]"'):
        run("degree", "5fcv", demo, jobs=None, scheduler="tcp://127.0.0.1:1")


def test_workers_never_run_a_module_as_it_was_before_an_edit(demo, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    aurocs = []
    for sign in ("+1", "-1.0"):
        Path("edited.py").write_text(f"class M:\n    def fit(self, v, c): return {sign} * c.fit('degree', v)\n")
        aurocs.append(run(importlib.import_module("edited").M, "5fcv", demo, jobs=2).metrics["auroc"].mean)
        del sys.modules["edited"]
    assert aurocs[1] == pytest.approx(1 - aurocs[0])


def test_the_last_fit_of_a_neural_model_gets_the_idle_core(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    Path("threads.py").write_text(
        "import torch, mdabench\n"
        "class Threads:\n"
        "    accelerated = True\n"
        "    def fit(self, view, context):\n"
        "        return mdabench.Prediction(view.rows.gip @ view.labels, {'threads': torch.get_num_threads()})\n"
    )
    record = run("threads.py:Threads", "5fcv", "demo", jobs=2, device="cpu")
    assert [each["threads"] for each in record.diagnostics] == [1, 1, 1, 1, 2]
