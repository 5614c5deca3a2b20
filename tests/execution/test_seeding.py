"""A result depends on nothing but the configuration, even if the model draws from global generators."""

import json
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

from helpers import MDABENCH, SMALL, model_config, prepared_folds, run
from mdabench.execution.fitting import fit_inputs

pytestmark = pytest.mark.usefixtures("skip_verification")

DRAWS = {
    "python": lambda shape: np.reshape([random.random() for _ in range(shape[0] * shape[1])], shape),
    "numpy": lambda shape: np.random.random(shape),  # noqa: NPY002
    "torch": lambda shape: torch.rand(shape).numpy(),
}


def drawing_from(library):
    class Careless:
        def fit(self, view, context):
            first = DRAWS[library](view.shape)
            time.sleep(0.01)  # lets another thread in
            return first + DRAWS[library](view.shape)

    return Careless


@pytest.mark.parametrize("library", DRAWS)
def test_global_generators_are_seeded_for_each_fit(demo, library):
    model = drawing_from(library)
    first = run(model, "5fcv", demo).metrics
    DRAWS[library]((3, 3))
    assert run(model, "5fcv", demo, fresh=True).metrics == first
    assert run(model, "temporal", demo, seed=1).metrics != run(model, "temporal", demo).metrics


@pytest.mark.parametrize("library", DRAWS)
def test_fits_in_threads_of_one_process_equal_fits_in_turn(demo, library):
    chosen = model_config(drawing_from(library))

    def fitted(prepared):
        return fit_inputs(chosen, [prepared])[0][0].scores

    with ThreadPoolExecutor(5) as threads:
        together = list(threads.map(fitted, prepared_folds(demo)))
    np.testing.assert_array_equal(together, [*map(fitted, prepared_folds(demo))])


@pytest.mark.parametrize(
    ("model", "expected"),
    [*((drawing_from(library), True) for library in DRAWS), ("random", True), ("rf", True), ("kronrls", False)],
)
def test_a_record_says_whether_its_model_drew_random_numbers(demo, model, expected):
    class Wrapper:
        def fit(self, view, context):
            return context.fit(model, view)

    for choice in (model, Wrapper) if isinstance(model, str) else (model,):
        assert run(choice, "temporal", demo).stochastic is expected


def test_the_callers_generators_are_left_as_they_were(demo):
    def draws_after(work):
        random.seed(1), np.random.seed(1), torch.manual_seed(1)  # noqa: NPY002
        work()
        return [draw((2, 2)) for draw in DRAWS.values()]

    np.testing.assert_array_equal(draws_after(lambda: run("random", "5fcv", demo)), draws_after(lambda: None))


def test_a_model_that_imports_torch_inside_fit_is_seeded_too():
    Path("late.py").write_text(
        "class Late:\n    def fit(self, view, context):\n        import torch\n        return torch.rand(view.shape)\n"
    )
    command = [*MDABENCH, "run", "--model", "late.py:Late", "--fresh", "--json", *SMALL]
    first, second = (json.loads(subprocess.run(command, capture_output=True, check=True).stdout) for _ in range(2))
    assert first["metrics"] == second["metrics"]
