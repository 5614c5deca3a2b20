import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import mdabench
from mdabench.running.parsing import parse_runs
from mdabench.training.side_information import SideInformation
from mdabench.training.view import View

ROOT = Path(__file__).parent.parent
MDABENCH = [sys.executable, "-m", "mdabench"]
SMALL_DATA = ["--dataset", "demo", "--set", "dataset.rows=40", "--set", "dataset.columns=30"]
SMALL = [*SMALL_DATA, "--jobs", "1"]


def run(model, protocol, dataset, **options):
    """The record of a quiet run in this process, which by default writes no board."""
    return mdabench.run(model, protocol, dataset, **{"out": None, "jobs": 1, "progress": False} | options).records[0]


def experiment_for(protocol, dataset, **options):
    return parse_runs("degree", protocol, dataset, **options)[0].experiment()


def prepared_folds(dataset, protocol="5fcv", **design):
    experiment = experiment_for(protocol, dataset, **design)
    return [experiment.prepare(fold) for fold in experiment.folds()]


def model_config(model, **design):
    return parse_runs(model, **design)[0].for_fitting()


def scores(model, prepared, **design):
    chosen = model_config(model, **design)
    returned = chosen.build().fit(prepared.view, chosen.context(prepared))
    return np.asarray(getattr(returned, "scores", returned))


def full_view(dataset, **design):
    """A view of all labels."""
    experiment = experiment_for("5fcv", dataset, **design)
    return experiment._view(experiment.dataset, experiment.dataset.labels)


def published_view(dataset, *leaks):
    """A view of all labels as the papers have it: twins apart, and in the source's order."""
    stored, sides = "stored-functional" in leaks, (dataset.rows, dataset.columns)
    return View(dataset.labels, *(SideInformation.of(side, stored_functional=stored) for side in sides))


def with_stored_functional(dataset):
    stored = mdabench.Similarity(published_view(dataset).rows.primary, independent=False)
    return replace(dataset, rows=replace(dataset.rows, primary=stored))


def bare(labels):
    m, n = np.shape(labels)
    rows, columns = [f"r{i}" for i in range(m)], [f"c{j}" for j in range(n)]
    return mdabench.Dataset(labels, mdabench.Entities("miRNA", rows), mdabench.Entities("disease", columns))


def generated(seed):
    """Demo data with many more twins."""
    data = mdabench.load_dataset("demo", rows=30, columns=20, links=150, seed=seed, papers=True)
    rng = np.random.default_rng(seed)
    # Twins join their families, so these are small.
    families = {"family": [[f"family {number}"] for number in rng.integers(25, size=30)]}
    rows = replace(data.rows, identities=rng.integers(60, size=30).tolist(), annotations=families)
    return replace(data, rows=rows, columns=replace(data.columns, identities=rng.integers(40, size=20).tolist()))


def design(protocol, data, seed):
    """Under local-cv, a disease with a middling number of links is tested."""
    middling = data.columns.names[abs(data.labels.sum(axis=0) - 12).argmin()]
    return {"seed": seed} | ({"disease": [middling]} if protocol == "local-cv" else {})


def named(data, pairs):
    return {(data.rows.names[i], data.columns.names[j]) for i, j in zip(*pairs, strict=True)}


def quick(model):
    """Settings that shorten a built-in model's training."""
    short = {"epochs": 12, "patience": 4, "trees": 5, "iterations": 10, "graph_epochs": 3, "width": 32, "rounds": 1}
    short["epochs"] = {"amhmda": 1, "hgclamir": 2, "mhclmda": 2, "agaemd": 4, "dticnn": 2, "dtigat": 5}.get(model, 12)
    return {key: value for key, value in short.items() if key in model_config(model).spec.defaults}


def installed_names(kind):
    return [spec.name for spec in mdabench.list_plugins(kind) if spec.distribution == "mdabench"]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def fake_distribution(folder, name, source):
    """Lay out a plugin as pip would, for a Python with `folder` on its path."""
    metadata = folder / f"{name}-1.2.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
    (metadata / "entry_points.txt").write_text(f"[mdabench]\n{name} = {name}\n")
    (folder / f"{name}.py").write_text(source)


def assert_scores(model, prepared, expected, where=..., **settings):
    found = scores(model, prepared, settings=settings)
    assert np.ptp(expected[where]) > 0
    np.testing.assert_allclose(found[where], expected[where], atol=1e-5 * abs(expected).max())
