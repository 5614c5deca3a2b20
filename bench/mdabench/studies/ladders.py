"""The ladder: from a leaky procedure to the leak-free one, a leak at a time, with `degree` on every rung."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mdabench.data.dataset import Dataset
from mdabench.evaluation.leaks import Leak, parse_leaks
from mdabench.evaluation.metrics import MATCHED
from mdabench.execution.config import ExecutionConfig
from mdabench.presentation.formatting import format_estimate
from mdabench.registry.choices import ModelChoice, resolve
from mdabench.registry.specs import ModelSpec
from mdabench.results.config import CONTROL
from mdabench.results.records import Estimate, Record
from mdabench.running.parsing import parse_runs
from mdabench.running.runner import records_of
from mdabench.studies.study import Study, describe_tests, format_metric

METRIC = "auroc"
_REMARK = "Each rung removes one more leak. Only the rungs without any are fair figures, and none enters a leaderboard."
Pair = tuple[Record | None, Record | None]
"""The model's record and `degree`'s, if they were run."""


@dataclass(frozen=True)
class Rung:
    title: str
    leaks: list[str]
    test_negatives: int | None


def rungs(leaks: Iterable[str], test_negatives: int | None) -> list[Rung]:
    """The leaks of the test go first, and those of the data last."""
    left = [str(leak) for leak in Leak if leak in set(leaks)]
    found = [Rung(f"with {', '.join(left)}" if len(left) == 1 else f"all {len(left)} leaks", left, test_negatives)]
    for count in reversed(range(len(left))):
        fair = "" if count else ": leak-free"
        found.append(Rung(f"no {left[count]}{fair}", left[:count], test_negatives))
    return found + ([Rung("against all unknown pairs", [], None)] if test_negatives else [])


def ladder(
    model: ModelChoice,
    protocol: str = "5fcv",
    dataset: str | Path | Dataset = "hmdd2",
    *,
    out: str | Path | None = "leaderboards",
    **options: Any,
) -> Study:
    """Run a model with leaks, and remove them one by one, with `degree` on every rung.

    Parameters
    ----------
    model : str, class or ModelSpec
        As for `run`.
    protocol : str
        A name from `mdabench list protocols`.
    dataset : str, path or Dataset
        A dataset's name, a file of links, or a dataset built in Python.
    out : path or None
        A table and a plot go to its folder `ladders`. None writes nothing.
    **options
        Those of `run`. `leaks` are by default all that apply.

    Returns
    -------
    Study

    Examples
    --------
    >>> import mdabench
    >>> study = mdabench.ladder("kronrls", dataset="demo", leaks=["full-gip"], out=None, jobs=1, progress=False)
    >>> list(study.frame.rung.unique())
    ['with full-gip', 'no full-gip: leak-free']
    """
    execution = ExecutionConfig.taken_from(options)
    (config,) = parse_runs(resolve(ModelSpec, model), protocol, dataset, **options)
    leaks = config.leaks or config.experiment().possible_leaks
    negatives = config.test_negatives or (1 if Leak.SELECTED_NEGATIVES in leaks else None)
    steps, pairs = rungs(leaks, negatives), []
    for rung in steps:
        own = config.but(leaks=parse_leaks(rung.leaks), test_negatives=rung.test_negatives)
        record, control = records_of([own, own.with_model(CONTROL)], execution)
        pairs.append((record, control))
    last = pairs[-1][0]
    study = Study(
        f"{last.label} by leak: {last.where}",
        f"{_REMARK} {describe_tests([record for record, _ in pairs])}"
        + (f" Test negatives are 1:{negatives} on all rungs but the last." if negatives else ""),
        [{"rung": rung.title} for rung in steps for _ in range(2)],
        [record for pair in pairs for record in pair],
        *ladder_table(config.model, steps, pairs),
    )
    return study.saved(out, "ladders", lambda: ladder_plot(config.model, steps, pairs))


def ladder_table(model: str, steps: Sequence[Rung], pairs: Sequence[Pair]) -> tuple[list[str], list[list[str]]]:
    own, control = _estimates(pairs)
    changes = [
        f"{after.mean - before.mean:+.4f}" if before and after else ""
        for before, after in zip([None, *own], own, strict=False)
    ]
    precision, control_precision = _estimates(pairs, "aupr")
    columns = {
        "Rung": [rung.title for rung in steps],
        f"{model} {METRIC}": [*map(format_estimate, own)],
        "Change": changes,
        f"{CONTROL} {METRIC}": [format_estimate(each, with_interval=False) for each in control],
    }
    if any(_estimates(pairs, MATCHED)[0]):
        columns[f"{model} {MATCHED}"] = [format_metric(record, MATCHED) for record, _ in pairs]
    if any(precision):
        columns[f"{model} aupr"] = [format_estimate(each, with_interval=False) for each in precision]
        columns[f"{CONTROL} aupr"] = [format_estimate(each, with_interval=False) for each in control_precision]
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def ladder_plot(model: str, steps: Sequence[Rung], pairs: Sequence[Pair], published: float | None = None) -> bytes:
    from mdabench.presentation import canvas, plots

    own, control = _estimates(pairs)
    series = {model: own, CONTROL: control}
    if published:
        series[plots.PUBLISHED] = [Estimate(mean=published)]
    return canvas.render_svg(plots.draw_lines, {"": ([rung.title for rung in steps], series)}, METRIC)


def _estimates(pairs: Sequence[Pair], metric: str = METRIC) -> list[list[Estimate | None]]:
    return [[record.metrics.get(metric) if record else None for record in side] for side in zip(*pairs, strict=True)]
