"""Spreads fits over this machine's cores."""

import os
import sys
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from itertools import batched
from pathlib import Path

from mdabench.data.folds import Fold
from mdabench.execution import devices
from mdabench.execution.fitting import FitProbe, FitVariant
from mdabench.execution.workers import (
    Finished,
    FitJob,
    Numbered,
    SingleWorker,
    explain_worker_exit,
    fit_packed_batch,
    ignore_worker_restarts,
    prepare_memory,
    start_worker,
)
from mdabench.registry.provenance import source_digest
from mdabench.support.memory import shared_limit

_SHARE_OF_MEMORY = 0.8


class LocalScheduler:
    def __init__(
        self,
        jobs: int | None = None,
        batch_size: int | None = None,
        isolate: bool = False,
        say: Callable[[str], None] = print,
    ) -> None:
        self._jobs, self._batch_size, self._isolate, self._say = jobs, batch_size, isolate, cache(say)
        self._spare_worker: SingleWorker | None = None

    def has_cuda(self) -> bool:
        return devices.has_cuda()

    def hardware(self, device: str) -> str:
        import joblib

        return devices.device_name(device) + (f", {joblib.cpu_count()} cores" if device == "cpu" else "")

    def fit(self, job: FitJob, folds: Iterable[Numbered], total: int) -> Generator[Finished, None, None]:
        """Fit the folds, of `total` in the whole run, and yield results as they come."""
        import joblib

        prepare_memory()
        experiment, model, cores = job.experiment, job.model, joblib.cpu_count()
        room = max(1, int(_SHARE_OF_MEMORY * shared_limit()) // model.memory_of_a_fit(experiment.dataset.shape))
        workers = min(self._jobs or devices.workers_for(model.device, cores), cores, room)
        if self._jobs and workers < min(self._jobs, total):
            self._say(
                f"--jobs {self._jobs} is lowered to {workers}, for want of {'memory' if room < cores else 'cores'}."
            )
        size = self._batch_size or devices.batch_size_for(model.device, sum(experiment.dataset.shape), workers)
        # From `total`, not from what is left: a resumed run keeps its thread count, and so its rounding.
        jobs = min(workers, -(-total // size))
        with explain_worker_exit(model.spec.title, "Finished fits are kept."):
            if jobs > 1:
                uses_torch = model.spec.accelerated and model.device == "cpu" and size == 1
                wider = _last_round(total, jobs, cores) if uses_torch else {}
                yield from _in_workers(job, batched(folds, size), jobs, max(1, cores // jobs), wider)
            elif model.spec.isolated or (self._isolate and model.is_third_party):
                # A model that ends its process would otherwise end the run without a message.
                with closing(SingleWorker(job.packed)) as worker:
                    yield from map(worker.fit_batch, batched(folds, size))
            else:
                yield from map(job.fit_batch, batched(folds, size))

    def prepare_refit(self, job: FitJob, original: FitProbe) -> None:
        """Start the process for the next `refit` of `job`, so that its imports overlap the run's last fits."""
        if self._spare_worker and not self._spare_worker.has_settings(job.packed, original.thread_variables):
            self.close()
        self._spare_worker = self._spare_worker or SingleWorker(job.packed, original.thread_variables)

    def refit(self, job: FitJob, fold: Fold, original: FitProbe, variant: FitVariant) -> FitProbe:
        """Fit `fold` in a fresh process, with the thread counts of the `original` fit."""
        self.prepare_refit(job, original)
        worker, self._spare_worker = self._spare_worker, None
        assert worker is not None
        with closing(worker), explain_worker_exit(job.model.spec.title):
            return worker.probe_fit(fold, variant, original.torch_threads)

    def close(self) -> None:
        """The pool's workers stay for the next run, and exit when idle."""
        if self._spare_worker:
            self._spare_worker.close()
            self._spare_worker = None


def _last_round(fits: int, jobs: int, cores: int) -> dict[int, int]:
    """The threads of each fit in a last, incomplete round, which share all cores between them."""
    left = fits % jobs
    return dict.fromkeys(range(fits - left, fits), cores // max(1, left))


def _in_workers(
    job: FitJob, batches: Iterable[Sequence[Numbered]], jobs: int, threads: int, wider: Mapping[int, int]
) -> Iterator[Finished]:
    import joblib

    model, packed = job.model, job.packed
    tasks = (joblib.delayed(fit_packed_batch)(packed, batch, wider.get(batch[0][0])) for batch in batches)
    # Workers are reused while these stay the same. Third-party code may leave state behind, so it gets new ones.
    sources = [source_digest(plugin.spec) or packed.key for plugin in (model.plugin, model.sampler)]
    owner = packed.key if model.is_third_party else model.spec.isolated and model.spec.name
    surroundings = os.getpid(), Path.cwd(), tuple(sys.path), sources, owner
    with joblib.parallel_config("loky", inner_max_num_threads=threads):
        parallel = joblib.Parallel(
            jobs, return_as="generator_unordered", initializer=start_worker, initargs=surroundings
        )
    with ignore_worker_restarts():
        warnings.filterwarnings("ignore", r".*\btasks\b.* (cancelled|not used)", module="joblib")
        yield from parallel(tasks)
