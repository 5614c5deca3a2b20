"""Worker processes: what is sent to them, how they start, and how their exit is explained."""

import multiprocessing
import os
import re
import signal
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdabench.data.folds import Fold
from mdabench.evaluation.experiment import Experiment
from mdabench.execution import devices
from mdabench.execution.fitting import FitProbe, FitResult, FitVariant, ModelConfig, fit_folds, probe_fit
from mdabench.execution.seeding import ONE_AT_A_TIME
from mdabench.support.errors import MdabenchError, PluginError, blaming, describe
from mdabench.support.garbage import skip_collection_at_exit
from mdabench.support.packing import pack, unpack

Numbered = tuple[int, Fold]
Finished = list[tuple[int, FitResult]]


@dataclass(frozen=True, eq=False)
class FitJob:
    """A model and the experiment on whose folds it is fitted."""

    experiment: Experiment
    model: ModelConfig

    @cached_property
    def packed(self) -> "PackedJob":
        """A snapshot, taken on first use, that includes the state of a class from a notebook."""
        try:
            data = pack((self.experiment, self.model))
        except Exception as error:  # pickling runs user code, which may raise anything
            raise PluginError(
                f"{self.model.spec.title} cannot be sent to another process ({describe(error)}). "
                "Create open files, connections and locks inside `fit`."
            ) from error
        return PackedJob(uuid.uuid4(), np.frombuffer(data, dtype=np.uint8))

    def fit_batch(self, batch: Sequence[Numbered]) -> Finished:
        indices, folds = zip(*batch, strict=True)
        return list(zip(indices, fit_folds(self.experiment, self.model, folds), strict=True))


@dataclass(frozen=True, eq=False)
class PackedJob:
    key: uuid.UUID
    data: NDArray[np.uint8]
    """An array, which joblib can share through memory."""

    def load(self) -> FitJob:
        """Each process unpacks a job once."""
        with ONE_AT_A_TIME:
            if self.key not in _loaded_jobs:
                _loaded_jobs.clear()
                with blaming("Loading the model in a worker process"):
                    _loaded_jobs[self.key] = FitJob(*unpack(self.data.data))
            return _loaded_jobs[self.key]


_loaded_jobs: dict[uuid.UUID, FitJob] = {}


def fit_packed_batch(job: PackedJob, batch: Sequence[Numbered], torch_threads: int | None = None) -> Finished:
    multiprocessing.current_process().daemon = False  # Dask's workers are daemons, which may have no children
    with devices.torch_threads(torch_threads) if torch_threads else nullcontext():
        return job.load().fit_batch(batch)


class SingleWorker:
    """One new process for one job. It starts and imports the model at once, without blocking the caller."""

    def __init__(self, job: PackedJob, environment: Mapping[str, str] | None = None) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        multiprocessing.current_process().daemon = False
        self._job, self._environment = job, environment
        self._executor = ProcessPoolExecutor(1, initializer=start_worker, initargs=(os.getpid(),), env=environment)
        self._import = self._executor.submit(_import_model, job)

    def has_settings(self, job: PackedJob, environment: Mapping[str, str]) -> bool:
        return (self._job.key, self._environment) == (job.key, environment)

    def fit_batch(self, batch: Sequence[Numbered]) -> Finished:
        return self._call(fit_packed_batch, batch)

    def probe_fit(self, fold: Fold, variant: FitVariant, torch_threads: int | None) -> FitProbe:
        return self._call(_probe_packed_fit, fold, variant, torch_threads)

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)

    def _call[T](self, function: Callable[..., T], *arguments: Any) -> T:
        with ignore_worker_restarts():
            self._import.result()
            result: T = self._executor.submit(function, self._job, *arguments).result()
        return result


def _import_model(job: PackedJob) -> None:
    job.load().model.import_plugins()


def _probe_packed_fit(job: PackedJob, fold: Fold, variant: FitVariant, torch_threads: int | None) -> FitProbe:
    loaded = job.load()
    with devices.torch_threads(torch_threads) if torch_threads else nullcontext():
        return probe_fit(loaded.experiment, loaded.model, fold, variant)


@contextmanager
def ignore_worker_restarts() -> Iterator[None]:
    """loky replaces a worker whose memory has grown, as it does on importing torch. No fit is lost."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", module="joblib")
        yield


@contextmanager
def explain_worker_exit(title: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise MdabenchError(f"{title} {_describe_worker_exit(error)} {advice}".strip()) from error


def _describe_worker_exit(error: BrokenExecutor) -> str:
    """loky's message has the exit codes, as in {EXIT(0)} or {SIGSEGV(-11)}."""
    codes = dict(re.findall(r"\b(EXIT|SIG[A-Z]+)\((-?\d+)\)", str(error).partition("exit codes")[2]))
    if "EXIT" in codes:
        return f"ended its own process, with exit code {codes['EXIT']}, and returned no scores. Look for os._exit."
    if signals := sorted(codes.keys() - {"SIGKILL"}):
        return f"crashed its process with the signal {signals[0]}, most often a fault in compiled code."
    if codes:
        return "was killed (SIGKILL), most often for want of memory. Use fewer jobs, or smaller data."
    return f"lost its worker process ({describe(error)})."


def prepare_memory() -> None:
    """Spare this process the page faults of allocating the same matrices again for every fit and epoch."""
    # glibc keeps twice the largest block that was ever freed, if that is under 32 MB.
    np.empty(31 << 20, dtype=np.uint8)
    # Larger blocks always go back to the system, so torch is asked for huge pages, as NumPy is by default.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def start_worker(parent_pid: int, *_: object) -> None:
    def exit_with_parent() -> None:
        """A killed run cannot collect this worker's fits. It may have exited before this worker started."""
        import psutil

        with suppress(psutil.Error):
            process = psutil.Process(parent_pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    prepare_memory()
    skip_collection_at_exit()
    multiprocessing.set_start_method(None, force=True)  # loky sets its own, with which a `DataLoader` cannot start
    os.dup2(2, 1)  # what compiled code prints must not mix with the results either
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=exit_with_parent, daemon=True).start()
