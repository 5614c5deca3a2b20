"""Models in files: each is kept apart from the others, and may have ordinary habits."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mdabench
from helpers import MDABENCH, SMALL, SMALL_DATA, run
from mdabench import MdabenchError, Prediction
from mdabench.registry.choices import resolve_models

USES_HELPER = "import utils\nclass M:\n    def fit(self, v, c): return utils.SIGN * c.fit('degree', v)\n"
IMPORTS_LATE = (
    "class M:\n    def fit(self, v, c):\n        import utils\n        return utils.SIGN * c.fit('degree', v)\n"
)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def command(*arguments):
    return subprocess.run([*MDABENCH, "run", *SMALL_DATA, *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("source", [USES_HELPER, IMPORTS_LATE], ids=["on import", "in fit"])
@pytest.mark.usefixtures("skip_verification")
def test_each_model_has_its_own_helpers_as_they_are_now(demo, source, jobs):
    for folder, sign in (("x", "1"), ("y", "-1")):
        write(f"{folder}/model.py", source)
        write(f"{folder}/utils.py", f"SIGN = {sign}")

    def aurocs():
        result = mdabench.run(["x/model.py:M", "y/model.py:M"], "5fcv", demo, jobs=jobs, out=None, progress=False)
        return list(result.frame.auroc), list(result.cached_fits.values())

    degree = run("degree", "5fcv", demo).metrics["auroc"].mean
    assert aurocs() == (pytest.approx([degree, 1 - degree]), [0, 0])
    write("y/utils.py", "SIGN = +1.0")
    write("x/unrelated.py", "")
    assert aurocs() == (pytest.approx([degree, degree]), [5, 0])


@pytest.mark.usefixtures("skip_verification")
def test_two_files_of_one_name_are_two_rows_and_compare_takes_what_run_took(cli, monkeypatch):
    out = Path("out").resolve()
    for folder, sign in (("v1", ""), ("v2", "-")):
        write(f"{folder}/model.py", f"class M:\n    def fit(self, v, c): return {sign}c.fit('kronrls', v)\n")
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            cli("run", "--model", "model.py:M", "--out", out, *SMALL)
    cli("run", "--model", "v1/model.py:M", "--out", out, *SMALL)
    board = (out / "demo/5fcv.md").read_text()
    assert [board.count(f"| {label} |") for label in ("v1/model.py:M", "v2/model.py:M", "model.py:M")] == [1, 1, 0]
    compared = mdabench.compare(f"{Path('v1/model.py').resolve()}:M", "v2/model.py:M", out=out)
    assert compared.differences["auroc"].mean > 0.2
    assert "Several records fit" in cli("compare", "model.py:M", "degree", "--out", out, fails=True)


class Plain:
    def fit(self, view, context):
        return view.rows.gip @ view.labels


@pytest.mark.usefixtures("skip_verification")
def test_a_name_labels_a_row(demo, cli):
    for name, penalty in (("weak", 0.1), ("strong", 10)):
        run("kronrls", "5fcv", demo, name=name, settings={"penalty": penalty}, out="leaderboards")
    run(Plain, "5fcv", demo, out="leaderboards")
    compared = mdabench.compare("strong", Plain)
    assert (compared.first.label, compared.second.label) == ("strong", "Plain")
    assert "--name strong --set penalty=10" in compared.first.config.command
    assert "already named degree" in cli("run", "--model", "kronrls", "--name", "degree", *SMALL, fails=True)
    assert "one row" in cli("run", "--model", "kronrls", "--model", "hdmp", "--name", "x", *SMALL, fails=True)


def test_a_dataframe_is_aligned_by_its_names(demo):
    class Sorted(Plain):
        def fit(self, view, context):
            return (
                pd.DataFrame(super().fit(view, context), view.rows.names, view.columns.names).sort_index().iloc[:, ::-1]
            )

    class Misnamed(Sorted):
        def fit(self, view, context):
            return super().fit(view, context).add_prefix("x")

    record = run(Sorted, "5fcv", demo)
    assert (record.metrics, record.verification) == (run(Plain, "5fcv", demo).metrics, "passed")
    with pytest.raises(MdabenchError, match=r"are not view\.columns\.names"):
        run(Misnamed, "5fcv", demo)


@pytest.mark.parametrize("diagnostic", [[np.ones((3, 2))], {"inner": np.ones(50)}, [0.123456789] * 2000])
def test_no_array_gets_into_a_record_inside_another_value(demo, diagnostic):
    class Verbose:
        def fit(self, view, context):
            return Prediction(view.labels, {"embeddings": diagnostic})

    with pytest.raises(MdabenchError, match="which a record does not hold"):
        run(Verbose, "5fcv", demo)


@pytest.mark.parametrize("options", [["--jobs", 1], ["--jobs", 2]])
def test_printing_and_changing_folder_disturb_nothing(options):
    body = "print('epoch'); os.system('echo compiled'); os.chdir('..'); return v.labels"
    write("m.py", f"import os\nprint('loaded')\nclass M:\n    def fit(self, v, c): {body}\n")
    done = command("--model", "m.py:M", "--json", *options)
    assert Path(json.loads(done.stdout)["board"]).exists()
    assert done.stderr.count("epoch") == 6  # five folds and the verification fit
    before = Path.cwd()
    run("m.py:M", "temporal", "demo")
    assert Path.cwd() == before


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("body", "message"), [("os._exit(0)", "ended its own process, with exit code 0"), ("os.abort()", "SIGABRT")]
)
def test_a_model_that_dies_is_named_with_how(body, message, jobs):
    write("m.py", f"import os\nclass M:\n    def fit(self, v, c): {body}\n")
    done = command("--model", "m.py:M", "--jobs", jobs)
    assert done.returncode == 1
    assert "Error: Model 'm.py:M' " in done.stderr
    assert message in done.stderr


@pytest.mark.parametrize("style", ["def __init__(self, {}): self.__dict__.update(locals())", "{}"])
@pytest.mark.parametrize("future", ["", "from __future__ import annotations\n"])
def test_postponed_type_hints_are_honoured(cli, style, future):
    hints = ["depth: int | None = None", "cap: Optional[int] = 3", "widths: list[int] = ()", "kind: Hidden = 1.5"]
    hints.append("rate: Hidden | None = 0.5")
    is_dataclass = style == "{}"
    write(
        "m.py",
        f"{future}from dataclasses import dataclass\nfrom typing import TYPE_CHECKING, Optional\n"
        "if TYPE_CHECKING: from elsewhere import Hidden\n"
        f"{'@dataclass' * is_dataclass}\nclass M:\n    {style.format(('; ' if is_dataclass else ', ').join(hints))}\n"
        "    def fit(self, v: Hidden, c): return v.labels\n",
    )
    typed = (f"--set={each}" for each in ("depth=4", "cap=none", "widths=8,16", "kind=2", "rate=1"))
    line = json.loads(cli("run", "--model", "m.py:M", *typed, "--json", *SMALL))
    assert line["parameters"] == {"depth": 4, "cap": None, "widths": [8, 16], "kind": 2.0, "rate": 1.0}


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_class_may_name_types_that_are_never_imported(demo, jobs):
    class Lazy:
        def __init__(self, power: "int | None" = None, kind: Hidden | None = 1.5):  # noqa: F821
            self.power = power

        def fit(self, view: Hidden, context):  # noqa: F821
            return view.labels**self.power

    record = run(Lazy, "5fcv", demo, settings={"power": "2", "kind": "3"}, jobs=jobs)
    assert record.model.parameters == {"power": 2, "kind": 3.0}


USES_OWN_CLASSES = """
import io

import torch
from torch_geometric.nn import MessagePassing

from mdabench.neural import hetero_data

class Sum(MessagePassing):
    def forward(self, x, edge_index, size):
        return self.propagate(edge_index, x=x, size=size)

    def message(self, x_j: torch.Tensor) -> torch.Tensor:
        return x_j

class Doubling(torch.nn.Module):
    def forward(self, x):
        return 2 * x

class M:
    def fit(self, view, context):
        edges = hetero_data(view, context)["links"].edge_index
        torch.save(Doubling(), checkpoint := io.BytesIO())
        network = torch.load(io.BytesIO(checkpoint.getvalue()), weights_only=False)
        return network(Sum()((torch.tensor(view.rows.gip), None), edges, view.shape).T)
"""
STARTS_A_POOL = """
import multiprocessing

def double(row):
    return 2 * row

class M:
    def fit(self, view, context):
        with multiprocessing.Pool(1) as pool:
            return pool.map_async(double, view.rows.gip @ view.labels).get(60)
"""
STARTS_A_LOADER = """
import torch

class Rows(list):
    pass

class M:
    def fit(self, view, context):
        rows = Rows(view.rows.gip @ view.labels)
        return torch.cat(list(torch.utils.data.DataLoader(rows, batch_size=16, num_workers=1)))
"""


@pytest.mark.parametrize(
    ("file", "source"),
    [("m.py", USES_OWN_CLASSES), ("m.py", STARTS_A_LOADER), ("m.py", STARTS_A_POOL), ("json.py", STARTS_A_POOL)],
    ids=["layer and checkpoint", "loader", "pool", "pool in a file with a library's name"],
)
def test_a_model_file_is_an_ordinary_module(demo, file, source):
    write(f"models/{file}", source)
    record = run(f"models/{file}:M", "temporal", demo, isolate=True)
    assert record.verification == "passed"
    assert record.metrics["auroc"].mean == pytest.approx(run(Plain, "temporal", demo).metrics["auroc"].mean, abs=1e-3)


def test_files_that_are_edited_during_a_run_are_used_as_they_were(demo):
    write("utils.py", "SIGN = 1")
    write("m.py", IMPORTS_LATE)
    (spec,) = resolve_models("m.py:M")
    write("utils.py", "SIGN = -1.0")
    record = run(spec, "5fcv", demo, isolate=True)
    assert (record.metrics, record.verification) == (run("degree", "5fcv", demo).metrics, "passed")


PLUGINS = """
import mdabench

class Split:
    \"\"\"A share of each disease's links is hidden.\"\"\"
    rules = mdabench.Rules(within="columns")

    def __init__(self, every: int = 4):
        self.every = every

    def folds(self, dataset, seed):
        return [mdabench.Fold(dataset.links.select(mdabench.shuffle(dataset, dataset.links, seed) % self.every == 0))]

class Draw:
    def sample(self, view, count, rng):
        zeros = mdabench.Pairs.where(view.labels == 0)
        return zeros.select(rng.permutation(zeros.size)[:count])

def load(rows: int = 30):
    return mdabench.load_dataset("demo", rows=rows, columns=20)

class Data:
    def load(self):
        return load(40)
"""


def test_protocols_samplers_and_datasets_may_be_files_too(cli):
    write("mine.py", PLUGINS)
    own = "--protocol", "mine.py:Split", "--set", "protocol.every=2", "--sampler", "mine.py:Draw"
    data = "--dataset", "mine.py:load", "--set", "dataset.rows=40"
    line = json.loads(cli("run", "--model", "rf", "--set", "trees=3", *own, *data, "--json"))
    assert (line["protocol"], line["sampler"], line["fits"]) == ("mine.py:Split", "mine.py:Draw", 1)
    assert "rf (trees=3, sampler=mine.py:Draw)" in cli("compare", "rf", "degree", "--protocol", "mine.py:Split")
    assert mdabench.load_dataset("mine.py:Data").shape == (40, 20)
    for name, kind in (("Split", "protocol"), ("Draw", "sampler"), ("load", "dataset")):
        assert mdabench.check_plugin(f"mine.py:{name}", kind) == {}
    mdabench.export_splits("folds", "mine.py:Split", "mine.py:load")
    assert mdabench.score("folds", "outside", file="labels").records[0].fits == 1
    assert "is no protocol: it needs a method `folds" in cli(
        "run", "--model", "rf", "--protocol", "mine.py:Draw", fails=True
    )
