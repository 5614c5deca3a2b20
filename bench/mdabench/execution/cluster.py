"""Sends fits to a Dask cluster. Data travels with the tasks, and only the client reads or writes files."""

from collections.abc import Generator, Iterable
from contextlib import closing
from itertools import batched, islice
from typing import Any

from mdabench.data.folds import Fold
from mdabench.execution import devices
from mdabench.execution.cache import code_fingerprint
from mdabench.execution.fitting import FitProbe, FitVariant
from mdabench.execution.workers import (
    Finished,
    FitJob,
    Numbered,
    PackedJob,
    SingleWorker,
    explain_worker_exit,
    fit_packed_batch,
)
from mdabench.support.errors import MdabenchError, describe, missing_extra

_CONNECT_SECONDS = 10
_TASKS_PER_THREAD = 4


class ClusterScheduler:
    def __init__(self, address: str, batch_size: int | None = None) -> None:
        try:
            import distributed
        except ImportError:
            raise missing_extra("--scheduler", "dask") from None
        self._batch_size = batch_size
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise MdabenchError(
                f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, "
                "and give the address that it prints."
            ) from error
        if not self._client.nthreads():
            self.close()
            raise MdabenchError(
                f"The scheduler has no workers yet. Start one for each core: `dask worker {address} --nworkers CORES "
                "--nthreads 1`. A worker runs one fit at a time, however many threads it has."
            )

    def has_cuda(self) -> bool:
        return all(self._ask(devices.has_cuda))

    def hardware(self, device: str) -> str:
        names = self._ask(devices.device_name, device)
        return f"{len(names)} Dask workers: {', '.join(sorted(set(names)))}"

    def fit(self, job: FitJob, folds: Iterable[Numbered], total: int) -> Generator[Finished, None, None]:
        import distributed

        experiment, model = job.experiment, job.model
        code = code_fingerprint(model)
        if (
            code
            and not (model.spec.file or model.sampler.spec.file)
            and set(self._ask(code_fingerprint, model)) != {code}
        ):
            raise MdabenchError(
                "A Dask worker has other code or library versions than this machine. "
                "Install the same environment everywhere, and restart the workers."
            )
        size = self._batch_size or min(self._ask(devices.batch_size_for, model.device, sum(experiment.dataset.shape)))
        # A task, not scattered data, so that the scheduler can make it again if its worker dies.
        shared = self._client.submit(lambda same: same, job.packed, pure=False)
        futures = (self._client.submit(fit_packed_batch, shared, batch, pure=False) for batch in batched(folds, size))
        running = distributed.as_completed(loop=self._client.loop)

        def top_up() -> None:
            wanted = _TASKS_PER_THREAD * max(1, sum(self._client.nthreads().values()))
            running.update(list(islice(futures, max(0, wanted - running.count()))))

        try:
            top_up()
            for done in running.batches():
                yield from (future.result() for future in done)
                top_up()
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise MdabenchError(f"The cluster lost a fit ({describe(error)}). Run again to resume.") from error

    def prepare_refit(self, job: FitJob, original: FitProbe) -> None:
        """The cluster chooses the machine only when `refit` is called."""

    def refit(self, job: FitJob, fold: Fold, original: FitProbe, variant: FitVariant) -> FitProbe:
        """Fit `fold` in a fresh child process of a Dask worker, with the thread counts of the `original` fit."""
        arguments = job.packed, job.model.spec.title, fold, original, variant
        probe: FitProbe = self._client.submit(_refit_in_child, *arguments, pure=False).result()
        return probe

    def close(self) -> None:
        self._client.close()

    def _ask(self, function: Any, *arguments: object) -> list[Any]:
        try:
            return list(self._client.run(function, *arguments).values())
        except ImportError as error:
            raise MdabenchError(f"A Dask worker lacks {error.name}. Install the same environment on it.") from error


def _refit_in_child(job: PackedJob, title: str, fold: Fold, original: FitProbe, variant: FitVariant) -> FitProbe:
    with closing(SingleWorker(job, original.thread_variables)) as worker, explain_worker_exit(title):
        return worker.probe_fit(fold, variant, original.torch_threads)
