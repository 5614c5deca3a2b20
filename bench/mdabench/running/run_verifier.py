"""Chooses the fit of a third-party model's run to verify, and records the verdict in the cache."""

import uuid
from collections.abc import Sequence
from functools import partial
from itertools import islice

from mdabench.data.folds import Folds
from mdabench.execution import run_markers
from mdabench.execution.cluster import ClusterScheduler
from mdabench.execution.fitting import FitProbe
from mdabench.execution.scheduling import LocalScheduler
from mdabench.execution.verification import Verdict, verify_fit
from mdabench.execution.workers import FitJob
from mdabench.support.errors import PluginError

_EAGER_MARKER_WRITES = 20


class RunVerifier:
    """It covers this run's fits, and the cached fits of stopped runs that this run resumes."""

    def __init__(self, job: FitJob, folds: Folds, fold_keys: Sequence[str], *, is_cached: bool) -> None:
        self.run_id = uuid.uuid4().hex
        self._job, self._folds, self._fold_keys, self._is_cached = job, folds, fold_keys, is_cached
        self._chosen: tuple[int, FitProbe] | None = None
        self._marked_predecessor_counts: list[int] = []
        self._is_usable: dict[str | None, bool] = {None: False}
        self._pending_run_ids: list[str] = []
        self._note = self._packing_error = ""
        try:
            _ = job.packed  # the snapshot, before any fit can change the model's state
        except PluginError as error:
            self._packing_error = str(error)

    def accept_cached_fit(self, run_id: str | None) -> bool:
        """Whether a cached fit of that run may be used. If that run is unverified, this one takes over its duty."""
        if run_id is not None and run_id not in self._is_usable:
            note, pending = run_markers.read_passed_marker(run_id), run_markers.read_pending_marker(run_id)
            self._is_usable[run_id], self._note = note is not None, note or self._note
            if note is None and pending and pending[0] in self._fold_keys:
                self._is_usable[run_id] = True
                self._pending_run_ids.append(run_id)
                self._consider(self._fold_keys.index(pending[0]), pending[1])
        return self._is_usable[run_id]

    def add_fit(self, index: int, probe: FitProbe) -> None:
        """Call it before the fit is cached."""
        self._consider(index, probe)
        marked = self._marked_predecessor_counts
        # After the first fits, the marker is rewritten only when the count has doubled, to keep fast runs fast.
        factor = 1 if len(marked) < _EAGER_MARKER_WRITES else 2
        if self._is_cached and (not marked or probe.predecessor_count > factor * marked[-1]):
            run_markers.write_pending_marker(self.run_id, self._fold_keys[index], probe)
            marked.append(probe.predecessor_count)

    def _consider(self, index: int, probe: FitProbe) -> None:
        if self._chosen is None or probe.predecessor_count >= self._chosen[1].predecessor_count:
            self._chosen = index, probe

    def prepare(self, scheduler: LocalScheduler | ClusterScheduler) -> None:
        if self._chosen and not self._packing_error:
            scheduler.prepare_refit(self._job, self._chosen[1])

    def verify(self, scheduler: LocalScheduler | ClusterScheduler) -> Verdict:
        if self._chosen is None:
            return Verdict(note=self._note)
        index, probe = self._chosen
        if self._packing_error:
            verdict = Verdict("depends-on-state", self._packing_error)
        else:
            fold = next(islice(self._folds, index, None))
            verdict = verify_fit(probe, partial(scheduler.refit, self._job, fold, probe))
        for run_id in [self.run_id, *self._pending_run_ids] if self._is_cached else ():
            if verdict.status == "passed":
                run_markers.write_passed_marker(run_id, verdict.note)
            run_markers.remove_pending_marker(run_id)
        return verdict
