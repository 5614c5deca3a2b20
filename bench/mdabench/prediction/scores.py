"""A model's scores from all known links, kept in the cache."""

import io
import os

import numpy as np

from mdabench.data.dataset import Dataset
from mdabench.evaluation.experiment import Experiment
from mdabench.execution.cache import FitCache
from mdabench.execution.config import ExecutionConfig, assign_device
from mdabench.execution.fitting import ModelConfig, fit_inputs
from mdabench.execution.workers import prepare_memory
from mdabench.registry.discovery import installed
from mdabench.registry.specs import Axis, ProtocolSpec
from mdabench.results.config import RunConfig
from mdabench.running.inputs import InputReader
from mdabench.support.arrays import Mask, Matrix, Pairs, to_numpy
from mdabench.support.errors import MdabenchError, NotApplicable
from mdabench.support.hashing import digest
from mdabench.support.progress import Reporter

# Their rules decide what the inner validation split hides. With dates, the task is to predict later reports.
_LIKE_PROTOCOL = {None: "5fcv", "columns": "new-disease", "rows": "new-mirna"}


def fitted_scores(
    dataset: Dataset, hidden: Mask, new: Axis | None, config: RunConfig, execution: ExecutionConfig
) -> Matrix:
    """The scores of a fit on the links outside `hidden`, both in the dataset's own order.

    `new` is the side whose node of interest has no link.
    """
    model = assign_device(config.for_fitting(), execution.device)
    like = "temporal" if new is None and dataset.dates is not None else _LIKE_PROTOCOL[new]
    protocol = installed().find(ProtocolSpec, like).configure()
    experiment = Experiment(dataset, protocol, seed=config.seed, leaks=config.leaks)
    experiment = experiment.with_inputs(InputReader(experiment, execution.reporter).read(config))
    grid = experiment.dataset
    rows, columns = grid.rows.positions(dataset.rows.names), grid.columns.positions(dataset.columns.names)
    cells = Pairs.where(hidden)
    hidden_in_grid = Pairs(rows[cells.rows], columns[cells.columns]).mask(grid.shape)
    scores: Matrix = _grid_scores(experiment, model, hidden_in_grid, execution.reporter)[np.ix_(rows, columns)]
    return scores


def _grid_scores(experiment: Experiment, model: ModelConfig, hidden: Mask, reporter: Reporter) -> Matrix:
    cache, key = FitCache(experiment, model), f"scores-{digest(hidden)}"
    if kept := cache.read(key):
        cached: Matrix = np.load(io.BytesIO(kept[1]))
        return cached

    model.memory_of_a_fit(experiment.dataset.shape)
    kept_note = " The result is kept." if cache.code else ""
    reporter.say(f"Training {model.spec.name} on {experiment.dataset.name}.{kept_note}")
    prepare_memory()
    # Threads that spin while they wait make this fit several times slower on a machine that has other work.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        with reporter.report_periodically(lambda: f"{model.spec.name}: still training"):
            ((prediction, trace),) = fit_inputs(model, [experiment.untested(hidden)])
    except NotApplicable as reason:
        raise MdabenchError(f"{model.spec.title} cannot be used here: {reason}. Choose another --model.") from None
    scores: Matrix = to_numpy(prediction.scores)
    scores = scores if scores.dtype.kind == "f" else scores.astype(float)
    np.save(content := io.BytesIO(), scores)
    cache.write(key, trace, content.getvalue())
    return scores
