"""Progress and notices, on standard error."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from mdabench.support.text import duration, printable

_FIRST_BURST_SECONDS = 3
_ESTIMATE_AFTER_SECONDS = 10
_ESTIMATE_AFTER_FITS = 4
_LONG_RUN_SECONDS = 60
_LOG_EVERY_SECONDS = 5
_HEARTBEAT_SECONDS = 30


class RateEstimator:
    """Fits per second. The first burst of results is excluded, as it also waited for the workers to start."""

    def __init__(self) -> None:
        self._first_time: float | None = None
        self._baseline_time, self._baseline_count = 0.0, 0

    def update(self, now: float, finished_count: int) -> float | None:
        """The rate since the first burst, or None while too few fits or seconds have passed."""
        self._first_time = now if self._first_time is None else self._first_time
        if now - self._first_time <= _FIRST_BURST_SECONDS:
            self._baseline_time, self._baseline_count = now, finished_count
        seconds, count = now - self._baseline_time, finished_count - self._baseline_count
        is_enough = seconds >= _ESTIMATE_AFTER_SECONDS and count >= max(_ESTIMATE_AFTER_FITS, self._baseline_count)
        return count / seconds if is_enough else None


class Reporter:
    def __init__(self, *, enabled: bool) -> None:
        self._console = Console(stderr=True, quiet=not enabled, markup=False, emoji=False, highlight=False)
        self._last_output = time.monotonic()

    def say(self, text: str) -> None:
        self._console.print(printable(text), soft_wrap=True)
        self._last_output = time.monotonic()

    @contextmanager
    def report_periodically(self, get_status: Callable[[], str]) -> Iterator[None]:
        """Print the status and the elapsed time whenever nothing has been printed for 30 s, or a tenth of that time."""
        start, stopped = time.monotonic(), threading.Event()

        def report() -> None:
            while not stopped.wait(_HEARTBEAT_SECONDS / 10):
                now = time.monotonic()
                if now - max(start, self._last_output) >= max(_HEARTBEAT_SECONDS, (now - start) / 10):
                    self.say(f"{get_status()}, {duration(now - start)} so far")

        threading.Thread(target=report, daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    @contextmanager
    def fits(self, model: str, total: int, cached: int, advice: str) -> Iterator[Callable[[int], None]]:
        """Show a bar on a terminal, and occasional lines elsewhere. Yields a function that counts fits."""
        live = self._console.is_terminal or self._console.is_jupyter
        bar = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TimeRemainingColumn(),
            console=self._console,
            transient=True,
            disable=not live or self._console.quiet,
            speed_estimate_period=600,
        )
        task = bar.add_task(printable(model), total=total, completed=cached)
        start = logged = time.monotonic()
        done, estimated, estimator = 0, False, RateEstimator()
        if cached:
            self.say(f"{model}: resuming, with {cached:,} of {total:,} fits in the cache")

        def advance(fits: int) -> None:
            nonlocal done, estimated, logged
            done += fits
            bar.advance(task, fits)
            now = time.monotonic()
            rate = estimator.update(now, done)
            if rate and not estimated:
                left = (total - cached - done) / rate
                estimated = True
                if left > _LONG_RUN_SECONDS:
                    self.say(f"{model}: expect about {duration(left)} more. A stopped run resumes. {advice}".strip())
            if not live and now - logged > max(_LOG_EVERY_SECONDS, (now - start) / 10):
                logged = now
                self.say(f"{model}: {cached + done:,} of {total:,} fits, {duration(now - start)} so far")

        def get_status() -> str:
            return f"{model}: still running, {cached + done:,} of {total:,} fits finished"

        with bar, nullcontext() if live else self.report_periodically(get_status):
            yield advance
