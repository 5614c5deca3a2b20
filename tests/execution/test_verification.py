"""A model that uses held-out labels by accident gets no rank, and an honest one is not flagged."""

import json
import os
import sqlite3
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

import mdabench
from helpers import SMALL, SMALL_DATA, experiment_for, fake_distribution, model_config, run
from mdabench import MdabenchError
from mdabench.execution.fitting import FitVariant, probe_fit
from mdabench.execution.verification import verify_fit


def vote(view, embeddings):
    return np.outer(view.rows.degree + 1, view.columns.degree + 1) * (1 + embeddings @ embeddings.T @ view.labels)


def get_status_in_process(model, data, protocol="5fcv", **options):
    """The verdict on a model without state, whose refits need no fresh process."""
    experiment = experiment_for(protocol, data, **options)
    refit = partial(probe_fit, experiment, model_config(model), next(iter(experiment.folds())))
    return verify_fit(refit(FitVariant()), refit).status


@pytest.mark.parametrize("protocol", ["5fcv", "loocv"])
@pytest.mark.parametrize("habit", ["key", "default", "hashed default", "alphabetical order", "pairs", "dataset"])
def test_outside_data_depends_on_names(demo, habit, protocol):
    embeddings = dict(zip(demo.rows.names, demo.labels.astype(float), strict=True))
    sorted_embeddings = np.array([embeddings[name] for name in sorted(embeddings)])
    links = {(demo.rows.names[i], demo.columns.names[j]) for i, j in zip(*demo.links, strict=True)}

    def draw_vector(name):
        return np.random.default_rng(list(name.encode())).random(demo.shape[1]).round()

    class LooksUp:
        def fit(self, view, context):
            names = view.rows.names
            if habit == "pairs":
                known = np.array([[(row, column) in links for column in view.columns.names] for row in names])
                return vote(view, view.labels) * (1 + known * (1 - view.labels)) - 1e9 * view.labels
            if habit == "dataset":
                source = mdabench.load_dataset("demo", rows=60, columns=44)
                return vote(view, source.labels[source.rows.positions(names)].astype(float))
            look_up = {
                "key": embeddings.__getitem__,
                "default": lambda name: embeddings.get(name, np.zeros(demo.shape[1])),
                "hashed default": lambda name: embeddings.get(name, draw_vector(name)),
                "alphabetical order": lambda name: sorted_embeddings[sorted(names).index(name)],
            }[habit]
            return vote(view, np.array([*map(look_up, names)]))

    assert get_status_in_process(LooksUp, demo, protocol) == "depends-on-names"


@pytest.mark.parametrize("seed", range(5))
def test_noise_does_not_hide_a_leak_in_the_tested_links(demo, seed):
    links = {(demo.rows.names[i], demo.columns.names[j]) for i, j in zip(*demo.links, strict=True)}
    generator = np.random.default_rng(seed)  # unseeded as far as a fit can tell

    class Noisy:
        def fit(self, view, context):
            known = np.array([[(row, column) in links for column in view.columns.names] for row in view.rows.names])
            return np.log(vote(view, view.labels)) + generator.normal(size=view.shape) + known * (1 - view.labels)

    assert get_status_in_process(Noisy, demo, seed=seed) == "depends-on-names"


@pytest.mark.parametrize("protocol", ["5fcv", "loocv"])
@pytest.mark.parametrize("habit", ["unseeded", "alphabetical weights", "alphabetical sums", "alphabetical ties"])
def test_an_honest_model_that_differs_from_itself_passes(demo, habit, protocol):
    generator = np.random.default_rng(0)

    class Honest:
        def fit(self, view, context):
            order = np.argsort(view.rows.names)
            if habit == "alphabetical sums":
                return view.rows.gip[:, order] @ view.labels[order]
            if habit == "alphabetical ties":
                return context.fit("degree", view) + 1e-3 * np.argsort(order)[:, None]
            weights = (generator if habit == "unseeded" else context.rng).random((len(order), 4))
            return vote(view, weights[np.argsort(order)] if habit == "alphabetical weights" else weights)

    assert {get_status_in_process(Honest, demo, protocol, seed=seed) for seed in range(10)} == {"passed"}


def test_an_unseeded_generator_passes_in_fresh_processes(demo):
    class Unseeded:
        def fit(self, view, context):
            return np.log(context.fit("degree", view)) + np.random.default_rng().normal(size=view.shape)

    record = run(Unseeded, "5fcv", demo)
    assert (record.verification, record.stochastic) == ("passed", True)
    assert "within the noise" in record.notes[-1]


def test_a_network_that_is_built_outside_fit_depends_on_state(demo):
    weights = torch.zeros(demo.shape)

    class Continues:
        def fit(self, view, context):
            return weights.add_(torch.tensor(view.labels)).clone()

    assert run(Continues, "5fcv", demo).verification == "depends-on-state"


def test_a_class_that_cannot_be_sent_to_a_process_is_unverified_and_told_why(demo):
    lock = threading.Lock()

    class Locks:
        def fit(self, view, context):
            with lock:
                return context.fit("degree", view)

    record = run(Locks, "5fcv", demo)
    assert (record.verification, record.metrics) == ("depends-on-state", run("degree", "5fcv", demo).metrics)
    assert "locks inside `fit`" in record.notes[-1]


def test_a_sampler_is_verified_too(demo):
    positions = {name: index for index, name in enumerate(demo.rows.names)}

    class SkipsHiddenLinks:
        def sample(self, view, count, rng):
            degrees = demo.labels.sum(axis=1)[[positions[name] for name in view.rows.names]]
            return mdabench.Pairs.where((view.labels == 0) & (degrees == view.rows.degree)[:, None]).select(
                slice(count)
            )

    record = run("rf", "5fcv", demo, sampler=SkipsHiddenLinks, ratio=0.1, settings={"trees": 3})
    assert record.verification == "depends-on-names"


MODELS = """
import functools, os, sqlite3
import numpy as np

@functools.cache
def get_store(shape):
    return {}

class Memoizes:
    search = {"power": (2,)}

    def __init__(self, power=1):
        self.power = power

    def fit(self, view, context):
        if os.environ.get("STOP_AT") == str(len(get_store(None))):
            raise KeyboardInterrupt
        get_store(None)[len(get_store(None))] = None
        return get_store(view.shape).setdefault("similarity", view.rows.gip) ** self.power @ view.labels

class Stops(Memoizes):
    def fit(self, view, context):
        super().fit(view, context)
        return view.rows.gip @ view.labels

class Queries:
    def fit(self, view, context):
        weights = dict(sqlite3.connect("file:weights.db?mode=ro", uri=True).execute("select * from weights"))
        return np.outer([weights[name] for name in view.rows.names], view.columns.degree)
"""


@pytest.mark.parametrize("options", [["--jobs", 1], ["--jobs", 2], ["--jobs", 1, "--tune", 2]])
def test_a_flagged_model_gets_its_values_and_advice_but_no_cache_entry(cli, options):
    Path("mine.py").write_text(MODELS)
    line = json.loads(cli("run", "--model", "mine.py:Memoizes", "--json", *SMALL_DATA, *options))
    assert (line["verification"], line["fits"]) == ("depends-on-state", 5)
    assert "auroc" in line["metrics"]
    assert "inside `fit`" in line["warnings"][0]
    assert "unverified results" in Path(line["board"]).read_text().partition("mine.py:Memoizes")[0].rpartition("\n#")[2]
    assert not list(mdabench.cache_folder().glob("*/mine-py*/*"))
    assert "depends-on-state" in cli("leaderboard", "verify", fails=True)


def test_a_database_of_all_labels_gets_no_published_rank(hmdd2):
    Path("mine.py").write_text(MODELS)
    with sqlite3.connect("weights.db") as database:
        database.execute("create table weights(name, weight)")
        database.executemany(
            "insert into weights values(?, ?)", zip(hmdd2.rows.names, hmdd2.labels.sum(1).tolist(), strict=True)
        )
    result = mdabench.run(["mine.py:Queries", "mine.py:Stops"], "5fcv", hmdd2, jobs=1, progress=False)
    assert [record.verification for record in result.records] == ["depends-on-names", "passed"]
    assert list(result.placings) == ["mine.py:Stops"]


def test_publishing_refuses_an_installed_plugin_that_memoizes():
    registration = (
        "import mdabench\n@mdabench.hookimpl\ndef mdabench_models():\n"
        "    return [mdabench.ModelSpec('memo', '', 'memo_plugin:Memoizes')]\n"
    )
    fake_distribution(Path("site"), "memo_plugin", MODELS + registration)
    Path("leaderboards").mkdir()
    Path("leaderboards/.published").touch()
    command = [sys.executable, "-m", "mdabench", "run", "--model", "memo", "--publish", *SMALL]
    search_path = os.pathsep.join([str(Path("site").resolve()), *sys.path])
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": search_path})
    assert done.returncode == 1
    assert all(text in done.stderr for text in ("--publish requires", "auroc_warm", "depends-on-state"))
    assert not list(Path("leaderboards").rglob("*.json"))
    assert list(Path("local-leaderboards").rglob("memo-*.json"))


@pytest.mark.parametrize(("model", "status"), [("Memoizes", "depends-on-state"), ("Stops", "passed")])
def test_a_resumed_run_verifies_the_fits_of_the_stopped_one(demo, monkeypatch, model, status):
    """The one remaining fit has no predecessor, so by itself it would pass."""
    Path("mine.py").write_text(MODELS)
    with monkeypatch.context() as patch:
        patch.setenv("STOP_AT", "4")
        with pytest.raises(KeyboardInterrupt):
            run(f"mine.py:{model}", "5fcv", demo)
    result = mdabench.run(f"mine.py:{model}", "5fcv", demo, jobs=1, out=None, progress=False)
    assert (result.records[0].verification, *result.cached_fits.values()) == (status, 4)


def test_cached_fits_are_not_used_without_the_marker_of_their_run(demo):
    Path("mine.py").write_text(MODELS)

    def count_cached_fits():
        return sum(mdabench.run("mine.py:Stops", "5fcv", demo, jobs=1, out=None, progress=False).cached_fits.values())

    assert [count_cached_fits(), count_cached_fits()] == [0, 5]
    (marker,) = mdabench.cache_folder().glob("fits/verification/.*")
    marker.unlink()
    assert count_cached_fits() == 0


def test_a_part_that_fails_verification_leaves_nothing_in_the_cache(demo):
    Path("mine.py").write_text(MODELS)
    with pytest.raises(MdabenchError, match="depends-on-state"):
        mdabench.run_part("mine.py:Memoizes", "loocv", demo, part="1/2", sample=6, jobs=1, progress=False)
    assert mdabench.cache_info().fits == 0


def test_sweeps_and_ladders_name_the_cause():
    Path("mine.py").write_text(MODELS)
    options = {"dataset": "demo", "folds": 2, "jobs": 1, "progress": False}
    sweep = mdabench.sweep("mine.py:Memoizes", {"power": [2]}, out=None, **options)
    ladder = mdabench.ladder("mine.py:Memoizes", leaks=["full-gip"], out=None, **options)
    assert all("(depends-on-state)" in study.remark for study in (sweep, ladder))


def test_a_long_fit_says_that_it_is_still_running(demo, monkeypatch, capsys):
    monkeypatch.setattr("mdabench.support.progress._HEARTBEAT_SECONDS", 0.05)
    Path("slow.py").write_text("import time\nclass M:\n    def fit(self, v, c): return time.sleep(0.5) or v.labels")
    run("slow.py:M", "temporal", demo, progress=True)
    printed = capsys.readouterr().err
    assert "slow.py:M: still running, 0 of 1 fits finished" in printed
    assert "still verifying" in printed
