"""Works through a long list of jobs, saving each result as it comes."""

import math
import time
from collections.abc import Callable, Collection, Iterable, Sequence, Sized
from typing import Protocol

from mdabench.data.loading import load_dataset
from mdabench.support.errors import MdabenchError, unknown_name
from mdabench.support.progress import Reporter


class Job(Protocol):
    """A `RunConfig`, or a piece of work that has one."""

    @property
    def model(self) -> str: ...
    @property
    def dataset(self) -> str: ...
    @property
    def command(self) -> str: ...


def of_models[J: Job](jobs: Sequence[J], models: Collection[str]) -> list[J]:
    known = {job.model for job in jobs}
    for model in set(models) - known:
        raise unknown_name("model in this plan:", model, sorted(known))
    return [job for job in jobs if job.model in (models or known)]


def work_through[J: Job](
    jobs: Iterable[J], do: Callable[[J], object], reporter: Reporter, minutes: float | None
) -> list[str]:
    """Start no job after `minutes`. A job that fails does not stop the rest: the reasons are returned."""
    deadline, failures, loaded = time.monotonic() + 60 * (math.inf if minutes is None else minutes), [], set()
    total = f"/{len(jobs)}" if isinstance(jobs, Sized) else ""
    for number, job in enumerate(jobs, 1):
        if time.monotonic() >= deadline:
            reporter.say("The time is up. The rest is left for another run.")
            break
        if job.dataset not in loaded:  # without its data, every job would fail in turn
            load_dataset(job.dataset)
            loaded.add(job.dataset)
        reporter.say(f"[{number}{total}] {job.command}")
        try:
            do(job)
        except MdabenchError as error:
            failures.append(f"{job.command}: {error}")
            reporter.say(f"Failed: {error}")
    return failures
