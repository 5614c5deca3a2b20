import errno
import importlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import mdabench
from helpers import MDABENCH, ROOT, SMALL, fake_distribution, run, wait_until
from mdabench import MdabenchError
from mdabench.registry import provenance

pytestmark = pytest.mark.usefixtures("skip_verification")

COUNTING = """
import time

class Counting:
    def __init__(self, pause=0.0, sign=1):
        self.pause, self.sign = pause, sign

    def fit(self, view, context):
        with open({log!r}, "a") as log:
            log.write(".")
        time.sleep(self.pause)
        return self.sign * (view.rows.gip @ view.labels + context.rng.random(view.shape))
"""
MODEL = "counting.py:Counting"


@pytest.fixture
def fits(tmp_path):
    """Writes a model that logs its fits, and returns a function that counts those since the last call."""
    log = tmp_path / "log"
    Path("counting.py").write_text(COUNTING.format(log=str(log)))

    def count():
        text = log.read_text() if log.exists() else ""
        log.write_text("")
        return len(text)

    return count


def cached(model="counting"):
    return list(mdabench.cache_folder().glob(f"fits/{model}*/[!.]*"))


def test_a_rerun_fits_nothing_unless_something_that_matters_changed(demo, fits):
    first = run(MODEL, "5fcv", demo)
    assert fits() == 5
    assert run(MODEL, "5fcv", demo).metrics == first.metrics
    assert fits() == 0
    assert run(MODEL, "5fcv", demo, fresh=True).metrics == first.metrics
    assert fits() == 5
    changes = {"seed": 1, "ratio": 2, "sampler": "kmeans", "leaks": ["full-gip"], "settings": {"sign": -1}}
    for key, value in changes.items():
        run(MODEL, "5fcv", demo, **{key: value})
        assert fits() == 5, key


def test_leave_one_out_protocols_and_samples_share_fits(demo, fits):
    run(MODEL, "loocv", demo, sample=10)
    assert fits() == 10
    total = run(MODEL, "loocv", demo).fits
    assert fits() == total - 10
    shared = run(MODEL, "local-loocv", demo)
    assert fits() == 0
    assert shared.metrics == run(MODEL, "local-loocv", demo, fresh=True).metrics


def test_a_damaged_cache_file_is_recomputed(demo, fits):
    first = run(MODEL, "5fcv", demo)
    truncated, emptied, flipped, *_ = cached()
    truncated.write_bytes(truncated.read_bytes()[:-40])
    emptied.write_bytes(b"")
    flipped.write_bytes(flipped.read_bytes().replace(b",1,", b",2,", 1))
    for scores in (mdabench.cache_folder() / "scores").glob("*/*"):
        scores.write_bytes(scores.read_bytes()[:-1])
    fits()
    assert run(MODEL, "5fcv", demo).metrics == first.metrics
    assert fits() == 3


def test_editing_a_models_file_invalidates_its_fits(demo, fits):
    before = run(MODEL, "5fcv", demo).metrics["auroc"].mean
    Path("counting.py").write_text(Path("counting.py").read_text().replace("return self.sign", "return -self.sign"))
    assert run(MODEL, "5fcv", demo).metrics["auroc"].mean == pytest.approx(1 - before)


def test_editing_an_installed_plugin_invalidates_it_and_the_models_that_fit_it(tmp_path):
    source = """
import mdabench
class Inner:
    def fit(self, view, context):
        return +1 * context.fit("degree", view)
@mdabench.hookimpl
def mdabench_models():
    return [mdabench.ModelSpec("inner", "", "inner:Inner")]
"""
    fake_distribution(tmp_path / "site", "inner", source)
    Path("outer.py").write_text("class Outer:\n    def fit(self, view, context): return context.fit('inner', view)")

    def aurocs():
        command = [*MDABENCH, "run", "--model", "inner", "--model", "outer.py:Outer", "--json", *SMALL]
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "PYTHONDONTWRITEBYTECODE": "1"}
        lines = subprocess.run(command, env=environment, capture_output=True, check=True).stdout.splitlines()
        return [json.loads(line)["metrics"]["auroc"]["mean"] for line in lines]

    before = aurocs()
    assert len(cached("inner")) == len(cached("outer")) == 5
    (tmp_path / "site/inner.py").write_text(source.replace("+1 *", "-1 *"))
    assert aurocs() == pytest.approx([1 - auroc for auroc in before])


def test_an_edit_to_the_harness_or_a_library_upgrade_invalidates_cached_fits(fits, tmp_path):
    harness = Path(shutil.copytree(ROOT / "bench/mdabench", tmp_path / "site/mdabench"))

    def fits_of_a_run():
        command = [*MDABENCH, "run", "--model", MODEL, "--folds", "2", *SMALL]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": str(harness.parent)}, capture_output=True, check=True)
        return fits()

    def after_editing(folder):
        (harness / folder).mkdir(exist_ok=True)
        with (harness / folder / "__init__.py").open("a") as file:
            file.write("# edited\n")
        return fits_of_a_run()

    assert (fits_of_a_run(), fits_of_a_run()) == (3, 0)  # two folds and the verification fit
    layers = ["support", "registry", "data/readers", "training", "evaluation", "neural", "execution", "a_new_layer"]
    assert [*map(after_editing, layers)] == [3] * len(layers)
    assert after_editing("leaderboard") == 0

    (upgrade := harness.parent / "scipy-99.0.dist-info").mkdir()
    (upgrade / "METADATA").write_text("Metadata-Version: 2.1\nName: scipy\nVersion: 99.0\n")
    assert (fits_of_a_run(), fits_of_a_run()) == (3, 0)


def test_code_that_cannot_be_pinned_down_is_not_cached(demo, fits, monkeypatch):
    class Local:
        def fit(self, view, context):
            return view.labels

    assert run(Local, "5fcv", demo).code is None
    monkeypatch.syspath_prepend(Path.cwd())  # as a module, which is imported once and is newer than this process
    monkeypatch.setattr(provenance, "_process_start", lambda: Path("counting.py").stat().st_mtime - 1)
    assert run(importlib.import_module("counting").Counting, "5fcv", demo).code is None
    del sys.modules["counting"]
    assert mdabench.cache_info().fits == 0


def test_cache_info_and_clear(cli):
    cli("run", "--model", "degree", *SMALL)
    assert json.loads(cli("cache", "info", "--json"))["fits"] == 10
    assert "Deleted 10 fits" in cli("cache", "clear")
    assert "\n0 fits" in cli("cache", "info")
    assert len(list(Path("leaderboards").rglob("*.json"))) == 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_and_ends_with_the_same_figures(fits, stop):
    command = [
        *MDABENCH,
        "run",
        "--model",
        MODEL,
        "--set",
        "pause=0.25",
        "--folds",
        "16",
        "--json",
        *SMALL[:-2],
        "--jobs",
        "2",
    ]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: len(cached()) >= 4)
        workers = psutil.Process(process.pid).children()
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        message = process.communicate(timeout=60)[1]
    wait_until(lambda: not any(w.is_running() and w.status() != psutil.STATUS_ZOMBIE for w in workers))
    if stop == signal.SIGINT:
        assert process.returncode == 130
        assert message.splitlines()[1:] == ["", "Stopped. Finished fits are kept: the same command resumes."]
    kept = len(cached())
    assert kept < 16
    fits()

    resumed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert fits() == 16 - kept + 1  # with the verification fit
    unbroken = run(MODEL, "5fcv", mdabench.load_dataset("demo", rows=40, columns=30), folds=16)
    assert resumed["metrics"] == unbroken.model_dump()["metrics"]


def test_runs_at_once_on_one_cache_and_one_board_all_finish(fits):
    settings = ["sign=1", "sign=-1", "sign=2", "sign=1"]
    processes = [subprocess.Popen([*MDABENCH, "run", "--model", MODEL, "--set", each, *SMALL]) for each in settings]
    assert [process.wait(120) for process in processes] == [0] * 4
    board = Path("leaderboards/demo/5fcv.md").read_text().partition("Commands and hardware")[0]
    assert [board.count(text) for text in (MODEL, "sign=-1", "sign=2", "| degree |")] == [3, 1, 1, 1]


@pytest.mark.parametrize("full", ["leaderboards", "mdabench_cache"])
def test_a_full_disk_is_explained_and_leaves_earlier_records_whole(demo, monkeypatch, full):
    run("degree", "5fcv", demo, out="leaderboards")
    before = {path: path.read_bytes() for path in Path("leaderboards").rglob("*") if path.is_file()}
    opened = Path.open

    def runs_out(path, mode="r", *arguments, **options):
        file = opened(path, mode, *arguments, **options)
        if "w" in mode and full in path.parts:
            with file:
                file.write(b"{")
            raise OSError(errno.ENOSPC, "No space left on device")
        return file

    monkeypatch.setattr(Path, "open", runs_out)
    with pytest.raises(MdabenchError, match=f"Cannot write .*{full}.*No space left on device"):
        run("kronrls", "5fcv", demo, out="leaderboards", fresh=True)
    assert {path: path.read_bytes() for path in Path("leaderboards").rglob("*") if path.is_file()} == before


def test_a_long_run_says_how_long_and_mentions_sample(demo, fits, monkeypatch, capsys):
    from mdabench.support import progress

    monkeypatch.setattr(progress, "_ESTIMATE_AFTER_SECONDS", 0)
    monkeypatch.setattr(progress, "_FIRST_BURST_SECONDS", 0)
    monkeypatch.setattr(progress, "_LONG_RUN_SECONDS", 0)
    run(MODEL, "loocv", demo, progress=True)
    assert "add --sample 300" in next(line for line in capsys.readouterr().err.splitlines() if "expect about" in line)


def test_parts_from_several_caches_merge_into_the_whole_run(fits, cli, monkeypatch, tmp_path):
    command = "run", "--model", MODEL, "--protocol", "loocv", "--sample", 7, *SMALL
    whole = json.loads(cli(*command, "--json", "--out", "whole"))["metrics"]
    assert fits() == 7
    for number, size in enumerate((3, 2, 2), 1):
        monkeypatch.setenv("MDABENCH_CACHE", str(tmp_path / f"machine-{number}"))
        assert f"{size} fits are in the cache" in cli(*command, "--part", f"{number}/3")
        assert fits() == size
        shutil.copytree(tmp_path / f"machine-{number}" / "fits", tmp_path / "merged" / "fits", dirs_exist_ok=True)
    assert not Path("leaderboards").exists()
    monkeypatch.setenv("MDABENCH_CACHE", str(tmp_path / "merged"))
    assert json.loads(cli(*command, "--json"))["metrics"] == whole
    assert fits() == 0


@pytest.mark.parametrize("part", ["0/3", "4/3", "3", "/8", ""])
def test_a_part_that_is_none_is_refused(cli, part):
    assert "K from 1 to N" in cli("run", "--model", "degree", "--part", part, *SMALL, fails=True)


def test_a_part_that_could_not_be_kept_is_refused():
    class Local:
        def fit(self, view, context):
            return view.labels

    with pytest.raises(MdabenchError, match="would be lost"):
        mdabench.run_part(Local, "loocv", "demo", part="1/2", progress=False)
