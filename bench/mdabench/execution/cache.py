"""The fit cache: one small file a fit, keyed by everything that determines the fit."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mdabench.evaluation.experiment import Experiment
from mdabench.evaluation.ranking import Ranks
from mdabench.execution.fitting import FitResult, ModelConfig
from mdabench.registry.discovery import installed
from mdabench.registry.provenance import harness_digest, library_versions, source_digest
from mdabench.registry.specs import ModelSpec
from mdabench.registry.tracking import file_digest
from mdabench.support.files import cache_folder, slug, write_atomically, writing
from mdabench.support.hashing import digest
from mdabench.support.setting_values import encode_value
from mdabench.training.context import Trace


def code_fingerprint(model: ModelConfig, *, with_judging: bool = True) -> str | None:
    """The source and the libraries behind a model's fits, or None if the source cannot be trusted."""
    specs = model.plugin.spec, model.sampler.spec
    sources = [harness_digest(with_judging=with_judging), *map(source_digest, specs)]
    return digest(sources, library_versions(spec.distribution for spec in specs)) if all(sources) else None


class FitCache:
    """The fits of one model in one experiment. Without a code fingerprint it keeps nothing."""

    def __init__(self, experiment: Experiment, model: ModelConfig, *, of_scores: bool = False) -> None:
        self.code = code_fingerprint(model, with_judging=not of_scores)
        plugins = [
            (plugin.spec.name, str(plugin.spec.target), dict(plugin.values)) for plugin in (model.plugin, model.sampler)
        ]
        search = {p.name: p.search for p in model.spec.parameters if p.name in model.searched}
        options = model.ratio, model.device, model.precision, model.trials, search
        key = digest(
            experiment.training_fingerprint if of_scores else experiment.fingerprint,
            self.code,
            encode_value([plugins, options]),
        )
        self._folder = (scores_folder() if of_scores else get_fits_directory()) / f"{slug(model.spec.name)}-{key}"
        self._sources: dict[str, str | None] = {}

    def load(self, fold: str) -> FitResult | None:
        if not (kept := self.read(fold)):
            return None
        trace, fields = kept[0], json.loads(kept[1])
        return FitResult(Ranks.from_table(np.array(fields.pop("ranks"))), trace=trace, **fields)

    def save(self, fold: str, result: FitResult) -> None:
        fields = vars(result) | {"ranks": result.ranks.table.tolist()}
        trace, *_ = map(fields.pop, ("trace", "arrays", "probe"))
        self.write(fold, trace, json.dumps(fields, separators=(",", ":")).encode())

    def read(self, name: str) -> tuple[Trace, bytes] | None:
        """What `write` kept, if it is whole and the files and the other models that the fit used are unchanged."""
        if self.code is None:
            return None
        try:
            checksum, traced, content = (self._folder / name).read_bytes().split(b"\n", 2)
        except (OSError, ValueError):
            return None
        if checksum != digest(traced, content).encode():
            return None
        trace = Trace(**json.loads(traced))
        if any(source is None or source != self._source_of(model) for model, source in trace.models.items()):
            return None
        is_unchanged = all(file_digest(path) == read for path, read in trace.files.items())
        return (trace, content) if is_unchanged and trace.folder in (None, str(Path.cwd())) else None

    def write(self, name: str, trace: Trace, content: bytes) -> None:
        if self.code is not None:
            parts = json.dumps(vars(trace)).encode(), content
            # A file that a power cut damages fails its checksum, so there is no need to wait for the disk.
            write_atomically(self._folder / name, b"\n".join([digest(*parts).encode(), *parts]), durable=False)

    def remove(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)

    def _source_of(self, model: str) -> str | None:
        if model not in self._sources:
            specs = (spec for spec in installed().all(ModelSpec) if spec.name == model)
            self._sources[model] = next(map(source_digest, specs), None)
        return self._sources[model]


@dataclass(frozen=True)
class CacheInfo:
    folder: Path
    fits: int
    fit_bytes: int
    downloads: int
    download_bytes: int
    scores: int
    score_bytes: int


def cache_info() -> CacheInfo:
    """Where the cache is, and how much it holds.

    Returns
    -------
    CacheInfo
        The `folder`, the numbers of `fits`, `downloads` and `scores`, and their sizes such as `fit_bytes`.
    """
    fits, downloads, scores = (
        [file.stat().st_size for file in folder.rglob("[!.]*") if file.is_file()]
        for folder in (get_fits_directory(), cache_folder() / "downloads", scores_folder())
    )
    return CacheInfo(cache_folder(), len(fits), sum(fits), len(downloads), sum(downloads), len(scores), sum(scores))


def clear_cache(*, downloads: bool = False) -> None:
    """Delete the cached fits. Records and imported datasets stay.

    Parameters
    ----------
    downloads : bool
        Delete the downloaded source files too.
    """
    for folder in [get_fits_directory(), scores_folder(), *([cache_folder() / "downloads"] if downloads else [])]:
        if folder.exists():
            with writing(folder):
                shutil.rmtree(folder)


def scores_folder() -> Path:
    return cache_folder() / "scores"


def get_fits_directory() -> Path:
    return cache_folder() / "fits"
