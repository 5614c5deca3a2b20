"""Which runs of third-party models have passed verification, so that their cached fits may be used.

A fit is cached before its run is verified, so that a stopped run can resume. Until then the run has a pending marker
with the fit to verify. A cached fit whose run has no marker is never used.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from mdabench.execution.cache import get_fits_directory
from mdabench.execution.fitting import FitProbe
from mdabench.execution.score_samples import ScoreSample
from mdabench.support.files import write_atomically


def write_pending_marker(run_id: str, fold_key: str, probe: FitProbe) -> None:
    fields = vars(probe) | {"sample": [probe.sample.values.tolist(), probe.sample.tested_count]}
    write_atomically(_get_path(run_id, "pending"), json.dumps([fold_key, fields]).encode(), durable=False)


def read_pending_marker(run_id: str) -> tuple[str, FitProbe] | None:
    """The key of the fold to verify, and the probe of its fit."""
    try:
        fold_key, fields = json.loads(_get_path(run_id, "pending").read_bytes())
    except (OSError, ValueError):
        return None
    values, tested_count = fields["sample"]
    return fold_key, replace(FitProbe(**fields), sample=ScoreSample(np.array(values), tested_count))


def remove_pending_marker(run_id: str) -> None:
    _get_path(run_id, "pending").unlink(missing_ok=True)


def write_passed_marker(run_id: str, note: str) -> None:
    write_atomically(_get_path(run_id, "passed"), note.encode(), durable=False)


def read_passed_marker(run_id: str) -> str | None:
    """The note of the run's verdict, which may be empty, or None if the run has not passed."""
    path = _get_path(run_id, "passed")
    return path.read_text(encoding="utf-8") if path.is_file() else None


def _get_path(run_id: str, state: str) -> Path:
    return get_fits_directory() / "verification" / f".{run_id}.{state}"
