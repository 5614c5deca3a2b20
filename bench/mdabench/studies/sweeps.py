"""Sweeps: one run for each point of a grid of settings."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from mdabench.data.dataset import Dataset
from mdabench.evaluation.metrics import HEADLINE, RANKED_BY
from mdabench.execution.config import ExecutionConfig
from mdabench.registry.choices import Models, resolve_models
from mdabench.registry.specs import ModelSpec
from mdabench.results.config import CONTROL, as_typed, assignments
from mdabench.results.records import Estimate, Record
from mdabench.running.parsing import parse_runs
from mdabench.running.runner import records_of
from mdabench.studies.study import Study, describe_tests, format_metric
from mdabench.support.errors import MdabenchError

MAX_POINTS = 1000
Grid = Mapping[str, Sequence[Any]]
_OPTIONS = ("sampler", "ratio", "seed", "train_fraction")
_REMARK = "A sweep looks at test results, so it enters no leaderboard. To choose settings fairly, use --tune."


def points(grid: Grid) -> list[dict[str, Any]]:
    """Every combination of values, the first key changing fastest."""
    for key, values in grid.items():
        if isinstance(values, str) or not len(values):
            raise MdabenchError(f"Give the sweep a list of values for {key}, as in --sweep alpha=0.1,0.2.")
    if not 0 < (count := math.prod(map(len, grid.values())) if grid else 0) <= MAX_POINTS:
        raise MdabenchError(f"A sweep has from 1 to {MAX_POINTS:,} points, and this one has {count:,}.")
    return [dict(zip(grid, values[::-1], strict=True)) for values in product(*[*grid.values()][::-1])]


def with_lists(specs: Sequence[ModelSpec], grid: Grid) -> Grid:
    """`+` joins the items of a value that is a list, as commas already part the values."""
    listed = {key for spec in specs for key, default in spec.defaults.items() if isinstance(default, tuple)}
    return {
        key: [value.split("+") if isinstance(value, str) else value for value in values] if key in listed else values
        for key, values in grid.items()
    }


def describe(point: Mapping[str, Any]) -> str:
    return ", ".join(assignments(point))


def applied(point: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `run` at one point of the grid."""
    settings = {key: value for key, value in point.items() if key not in _OPTIONS}
    own = {key: value for key, value in point.items() if key in _OPTIONS}
    return {**options, **own, "settings": {**options.get("settings", {}), **settings}}


def sweep(
    model: Models,
    grid: Grid,
    protocol: str = "5fcv",
    dataset: str | Path | Dataset = "hmdd2",
    *,
    out: str | Path | None = "leaderboards",
    **options: Any,
) -> Study:
    """Run every combination of some settings, and write a table and a plot. It enters no leaderboard.

    Parameters
    ----------
    model : str, class, ModelSpec or a list of them
        As for `run`.
    grid : dict of lists
        The values of each key, which is one of `settings`, or `sampler`, `ratio`, `seed` or `train_fraction`.
    protocol : str
        A name from `mdabench list protocols`.
    dataset : str, path or Dataset
        A dataset's name, a file of links, or a dataset built in Python.
    out : path or None
        The files go to its folder `sweeps`. None writes nothing.
    **options
        Those of `run`.

    Returns
    -------
    Study

    Examples
    --------
    >>> import mdabench
    >>> study = mdabench.sweep("kronrls", {"penalty": [1, 10]}, dataset="demo", out=None, jobs=1, progress=False)
    >>> list(study.frame.penalty)
    [1, 10]
    """
    if twice := sorted(set(grid) & set(options.get("settings", ()))):
        raise MdabenchError(f"{twice[0]} is both set and swept. Leave it out of --set.")
    specs, execution = resolve_models(model), ExecutionConfig.taken_from(options)
    grid = {"train_fraction" if key == "train-fraction" else key: values for key, values in grid.items()}
    grid = with_lists(specs, grid)
    # A wrong last value must not cost the runs before it.
    runs = [(point, parse_runs(specs, protocol, dataset, **applied(point, options))) for point in points(grid)]
    if "train_fraction" in grid and not options.get("smallest_fraction"):
        smallest = min(configs[0].train_fraction for _, configs in runs)
        options["smallest_fraction"] = smallest
        runs = [(point, parse_runs(specs, protocol, dataset, **applied(point, options))) for point, _ in runs]
    controls = (configs[0].with_model(CONTROL) for _, configs in runs)
    for experiment in {control.identity: control for control in controls}.values():
        experiment.experiment()

    found = [(point, record) for point, configs in runs for record in records_of(configs, execution)]
    first = found[0][1]
    metrics = [name for name in HEADLINE if any(name in record.metrics for _, record in found)]
    models = ", ".join(dict.fromkeys(record.model.name for _, record in found))
    common = [text for text in first.conditions if all(text in record.conditions for _, record in found)]
    rows = []
    for point, record in found:
        name = record.model.name + (f": {record.warning}" if record.warning else "")
        rows.append([name, *map(as_typed, point.values()), *(format_metric(record, each) for each in metrics)])
    title = f"{models} by {', '.join(grid)}: {', '.join([first.dataset.name, first.protocol.name, *common])}"
    steps, records = [point for point, _ in found], [record for _, record in found]
    study = Study(title, f"{_REMARK} {describe_tests(records)}", steps, records, ["model", *grid, *metrics], rows)
    return study.saved(out, "sweeps", lambda: _plot(grid, found))


def _plot(grid: Grid, found: list[tuple[dict[str, Any], Record]]) -> bytes:
    from mdabench.presentation import canvas, plots

    across = next(iter(grid))
    series: defaultdict[str, list[Estimate | None]] = defaultdict(list)
    for point, record in found:
        rest = describe({key: value for key, value in point.items() if key != across})
        series[f"{record.model.name} {rest}".strip()].append(record.metrics.get(RANKED_BY))
    steps = [*map(as_typed, grid[across])]
    lines = {name: line[: len(steps)] for name, line in series.items()}
    return canvas.render_svg(plots.draw_lines, {across: (steps, lines)}, RANKED_BY)
