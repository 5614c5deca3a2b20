"""`leaderboard fill`: run the rows of a plan that have no record yet."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mdabench.execution.config import ExecutionConfig
from mdabench.execution.devices import uses_gpu
from mdabench.leaderboard.admission import RECORD_FILES, admit
from mdabench.leaderboard.folders import own_folder
from mdabench.leaderboard.plan import Cost, PlannedTable, PlanProgress, read_plan
from mdabench.leaderboard.publishing import save_on_board
from mdabench.results.config import CONTROLS, RunConfig
from mdabench.running.runner import records_of
from mdabench.studies.jobs import of_models, work_through
from mdabench.support.errors import MdabenchError


def fill_leaderboards(
    out: str | Path = "leaderboards",
    *,
    models: Sequence[str] = (),
    minutes: float | None = None,
    publish: bool = False,
    **options: Any,
) -> list[str]:
    """Run the rows of a plan that have no record yet, table by table and the cheapest first.

    Parameters
    ----------
    out : path
        The folder with `plan.toml`.
    models : list of str
        Only these models, and the controls.
    minutes : float, optional
        Start no further run after this long.
    publish : bool
        In a checkout, write to the published results, and not to `local-leaderboards` beside them.
    **options
        `device`, `jobs`, `batch_size` and `progress`, as for `run`.

    Returns
    -------
    list of str
        Why any runs failed.

    Examples
    --------
    >>> import mdabench
    >>> mdabench.fill_leaderboards(minutes=60)  # doctest: +SKIP
    []
    """
    if (plan := read_plan(out := Path(out))) is None:
        raise MdabenchError(f"{out} has no plan.toml, which says what to run. The project's checkout has one.")
    out, execution = own_folder(out, publish), ExecutionConfig(**options)
    state = PlanProgress(plan, admit(out.glob(RECORD_FILES))[0].values())
    wanted = {each.model for each in of_models(plan.tables[0].runs(), models)} | set(CONTROLS)
    on_gpu = uses_gpu(execution.device)

    def is_due(table: PlannedTable, run: RunConfig, cost: Cost | None) -> bool:
        if not run.tune and (run.model in (*CONTROLS, *table.always) or not table.is_limited):
            return True
        # A time on a GPU says nothing about this machine without one.
        if cost is None or (cost.device == "cuda" and not on_gpu):
            return False
        if run.tune:
            return cost.seconds <= table.seconds_tuned
        return cost.seconds <= table.seconds and cost.seconds_a_fit <= table.seconds_a_fit

    def due() -> Iterator[RunConfig]:
        """Chosen one at a time, since each record improves the estimates."""
        for table in plan.tables:
            tried: list[RunConfig] = []
            while left := [
                each
                for each, cost in state.missing(table)
                if each not in tried and each.model in wanted and is_due(table, each, cost)
            ]:
                tried.append(left[0])
                yield left[0]

    def do(each: RunConfig) -> None:
        (record,) = records_of([each], execution)
        save_on_board([record], out)
        state.add(record)

    return work_through(due(), do, execution.reporter, minutes)
