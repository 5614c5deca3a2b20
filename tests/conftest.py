import os
import socket
from functools import cache
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import mdabench
from mdabench.cli import main
from mdabench.data.grid import make_grid
from mdabench.execution.verification import Verdict

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")

MIRROR = Path(os.environ.get("MDABENCH_MIRROR") or "no-mirror").resolve()
# Test processes run side by side, so each keeps to one thread.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    """Every test gets its own folders, an empty mirror and no way out to the network."""
    monkeypatch.chdir(tmp_path)
    for variable in ("MDABENCH_CACHE", "MDABENCH_DATA", "MDABENCH_MIRROR"):
        monkeypatch.setenv(variable, str(tmp_path / variable.lower()))
    look_up = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        if host not in ("127.0.0.1", "localhost"):
            raise socket.gaierror(f"tests may not contact {host}")
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture
def mirror(sandbox, monkeypatch):
    """The folder of real source files."""
    if not (MIRROR / "hmdd2").is_dir():
        reason = "needs the HMDD source files: set MDABENCH_MIRROR to their folder"
        (pytest.fail if os.environ.get("MDABENCH_REQUIRE_DATA") else pytest.skip)(reason)
    monkeypatch.setenv("MDABENCH_MIRROR", str(MIRROR))
    return MIRROR


_load_once = cache(mdabench.load_dataset)


@pytest.fixture
def hmdd2(mirror):
    return _load_once("hmdd2")


@pytest.fixture
def hmdd32(mirror):
    return _load_once("hmdd32")


@pytest.fixture
def hmdd4(mirror):
    return _load_once("hmdd4")


@pytest.fixture
def dated_by_papers():
    """Like `demo`, but it suits every protocol."""
    return make_grid(_load_once("demo", rows=60, columns=44, papers=True))


@pytest.fixture
def demo_with_twins():
    return _load_once("demo", rows=60, columns=44)


@pytest.fixture
def demo(demo_with_twins):
    """Already merged and in the models' order, so that its positions are those of a view."""
    return make_grid(demo_with_twins)


@pytest.fixture
def skip_verification(monkeypatch):
    """For tests of other features. Each verification starts a process, which may have to import torch."""
    monkeypatch.setattr("mdabench.running.run_verifier.verify_fit", lambda *_: Verdict())
    monkeypatch.setattr("mdabench.running.run_verifier.RunVerifier.prepare", lambda *_: None)


@pytest.fixture
def blank_plots(monkeypatch):
    """Drawing takes most of the time of building boards."""
    monkeypatch.setattr("mdabench.leaderboard.figures.Plot.draw", lambda *_: b"<svg></svg>")


@pytest.fixture
def cli():
    def invoke(*arguments, fails=False):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.stderr if fails else result.stdout

    return invoke
