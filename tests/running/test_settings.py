"""Values in `settings`: arrays are refused, other objects are identified by content, and text is parsed."""

import json
import subprocess
import sys
import threading
from collections import OrderedDict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, strategies as st
from scipy.sparse import csr_array

import mdabench
from helpers import SMALL
from mdabench import MdabenchError, Parameter
from mdabench.running.parsing import parse_runs
from mdabench.support.setting_values import encode_value

pytestmark = pytest.mark.usefixtures("skip_verification")


class Scale:
    """All instances have one `repr`."""

    def __init__(self, factor):
        self.factor = factor

    def __repr__(self):
        return "Scale(...)"


@dataclass
class Adam:
    rate: float
    shape: tuple = (2, 2)


@dataclass
class Momentum(Adam):
    pass


class Configurable:
    def __init__(self, option=None, weights=np.ones(3), lock=threading.Lock()):  # noqa: B008
        self.factor = getattr(option, "factor", 1) * weights[0]

    def fit(self, view, context):
        return self.factor * np.outer(view.rows.degree, view.columns.degree)


class Picklable(Configurable):
    """Without the lock, so that it can be verified and cached."""

    def __init__(self, option=None):
        super().__init__(option)


def make_closure(value):
    return lambda: value


@pytest.mark.parametrize("make_array", [np.array, pd.DataFrame, pd.Series, torch.tensor, lambda row: csr_array([row])])
@pytest.mark.parametrize(
    "wrap",
    [lambda array: array, lambda array: {"tables": [{"x": array}]}, Scale, make_closure, partial(partial, print)],
)
def test_an_array_is_refused_wherever_it_is_nested(make_array, wrap):
    with pytest.raises(MdabenchError, match=r"settings\['option'\] holds an array.*as an input"):
        parse_runs(Configurable, settings={"option": wrap(make_array([1.0, 2.0]))})


def test_a_sweep_refuses_arrays_and_takes_numpy_numbers():
    with pytest.raises(MdabenchError, match="holds an array"):
        mdabench.sweep(Configurable, {"option": [np.ones(2), np.zeros(2)]}, dataset="demo", out=None)
    assert parse_runs(Configurable, settings={"option": np.int64(3)})[0].stored().settings.model == {"option": 3}


def test_a_value_that_cannot_be_identified_is_refused():
    with pytest.raises(MdabenchError, match=r"settings\['option'\] cannot be pickled"):
        parse_runs(Configurable, settings={"option": (number for number in range(3))})


def test_values_with_one_repr_share_no_cached_fit_and_no_record():
    results = [
        mdabench.run(Picklable, "5fcv", "demo", folds=2, settings={"option": Scale(factor)}, jobs=1, progress=False)
        for factor in (1, -1, 1)
    ]
    first, negated, repeated = (result.records[0] for result in results)
    assert [sum(result.cached_fits.values()) for result in results] == [0, 0, 2]
    assert first.metrics["auroc"].mean == pytest.approx(1 - negated.metrics["auroc"].mean, abs=1e-5)
    assert repeated.relative_path == first.relative_path != negated.relative_path


def test_different_values_have_different_identities():
    values = [
        *(Adam(0.1), Adam(0.2), Momentum(0.1), {"rate": 0.1, "shape": [2, 2]}, {1: 2}, {"1": 2}, {(1, 2): 3}),
        *(make_closure(1), make_closure(2), lambda x: x + 1, lambda x: x - 1, torch.nn.ReLU, torch.nn.Tanh),
        *(SimpleNamespace(scale=Scale(1)), SimpleNamespace(scale=Scale(2)), b"\xff", b"\xfe", {1, "a"}),
        *(OrderedDict(a=1, b=2), OrderedDict(b=2, a=1)),
    ]
    identities = {parse_runs(Configurable, settings={"option": value})[0].stored().row_identity for value in values}
    assert len(identities) == len(values)


def test_array_defaults_are_unchanged_settings_and_are_identified_by_content():
    (config,) = parse_runs(Configurable)
    assert config.settings.model == {}
    for make_array in (np.array, torch.tensor):
        zeros, equal, different = (make_array([0.0] * 1000 + [middle] + [0.0] * 1000) for middle in (0.0, 0.0, 1.0))
        assert encode_value(zeros) == encode_value(equal) != encode_value(different)


def test_a_notebook_object_has_the_same_identity_in_every_process():
    source = (
        "from dataclasses import dataclass\nfrom mdabench.support.setting_values import encode_value\n"
        "@dataclass\nclass Options:\n    rate: float\nprint(encode_value(Options(0.1)))"
    )
    (printed,) = {subprocess.check_output([sys.executable, "-c", source], text=True) for _ in range(2)}
    assert printed.startswith("Options#")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[("false", False), ("True", True), ("none", None), ("null", None), ("3", 3), ("-0.5", -0.5), ("1e-3", 0.001)],
        *[(text, text) for text in ("relu", "007", "1_2", "1.2.3", "")],
    ],
)
def test_an_untyped_parameter_reads_literals(text, expected):
    actual = Parameter("flip", None).parse(text)
    assert (actual, type(actual)) == (expected, type(expected))
    assert Parameter("flip", None, type=str | None).parse(text) == text


@given(st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False).filter(lambda x: x % 1))
def test_the_printed_command_restores_an_untyped_value(value):
    (config,) = parse_runs(Configurable, settings={"option": value})
    actual = Parameter("option", None).parse(config.command.rstrip("'").rpartition("=")[2])
    assert (actual, type(actual)) == (value, type(value))


def test_the_items_of_an_untyped_tuple_are_text_only_if_its_default_has_text():
    assert Parameter("widths", (64, 32)).parse("16, 8") == (16, 8)
    assert Parameter("layers", ("1", "2")).parse("3,none") == ("3", "none")


def test_set_false_reaches_an_unannotated_parameter_as_false(cli):
    Path("flip.py").write_text(
        "class Flip:\n    def __init__(self, flip=None):\n        self.sign = -1 if flip else 1\n\n"
        "    def fit(self, view, context):\n        return self.sign * view.rows.degree[:, None] + 0 * view.labels\n"
    )
    printed = json.loads(cli("run", "--model", "flip.py:Flip", "--set", "flip=false", "--folds", 2, "--json", *SMALL))
    assert printed["config"]["settings"]["model"] == {"flip": False}
    assert printed["metrics"]["auroc"]["mean"] > 0.6
