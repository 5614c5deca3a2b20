"""Which code, libraries and hardware produced a figure."""

import importlib.metadata
import importlib.util
import platform
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from mdabench.registry.specs import Spec
from mdabench.registry.tracking import is_library_file
from mdabench.support.hashing import digest

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch", "torch-geometric", "dgl", "optuna", "xgboost", "xgboost-cpu")
# The layers above execution. Any other folder, a new one too, is part of the cache key.
_NOT_USED_BY_FITS = {
    *("cli", "reproduction", "reporting", "studies", "prediction", "authoring", "running"),
    *("leaderboard", "presentation", "results"),
}
_ONLY_JUDGING = {"evaluation/metrics.py", "evaluation/ranking.py", "evaluation/statistics.py", "data/matching.py"}


def source_file(spec: Spec) -> Path | None:
    """The file that defines a class that was given by its file or from Python. One from a notebook has none."""
    if spec.file:
        return spec.file.path
    file = getattr(sys.modules.get(spec.target.__module__), "__file__", None) if isinstance(spec.target, type) else None
    return Path(file).resolve() if file else None


def source_digest(spec: Spec) -> str | None:
    """A digest of the package that holds a plugin's code, or None if there is no telling what will run."""
    if spec.file:  # it is read afresh for each run, and so are its helpers
        return digest(str(spec.file.path), spec.file.read, [*spec.file.sources], *spec.file.sources.values())
    if isinstance(spec.target, str):
        module = spec.target.partition(":")[0]
    elif spec.target.__module__ == "__main__" or "<locals>" in spec.target.__qualname__:
        return None
    else:
        module = spec.target.__module__
    try:
        found = importlib.util.find_spec(module.partition(".")[0])
    except ValueError:
        return None
    if not found or not (found.origin or found.submodule_search_locations):
        return None
    roots = [*map(Path, found.submodule_search_locations or [str(found.origin)])]
    files = [file for root in roots for file in (root, *root.rglob("*"))]
    return _digest_files({*files, *(() if spec.distribution else _imported_from(roots[0].parent))})


def _imported_from(folder: Path) -> list[Path]:
    """Any of these modules may be a helper of a class that the user imported from this folder."""
    files = (
        getattr(module, "__dict__", {}).get("__file__") for name, module in [*sys.modules.items()] if name != "__main__"
    )
    return [Path(file) for file in files if file and file.startswith(str(folder)) and not is_library_file(file)]


def harness_digest(*, with_judging: bool = True) -> str | None:
    root, left_out = Path(__file__).parent.parent, set() if with_judging else _ONLY_JUDGING
    files = {file.relative_to(root): file for file in root.rglob("*.py")}
    return _digest_files(
        file
        for name, file in files.items()
        if name.parts[0] not in _NOT_USED_BY_FITS and name.as_posix() not in left_out
    )


def _digest_files(paths: Iterable[Path]) -> str | None:
    files = sorted(path for path in paths if "__pycache__" not in path.parts and path.is_file())
    # A file edited since this process began may differ from the code that it has already imported.
    if any(file.stat().st_mtime > _process_start() for file in files):
        return None
    return digest(*(part for file in files for part in (file.name, file.read_bytes())))


@cache
def _process_start() -> float:
    return psutil.Process().create_time() + 1  # the system reports it up to a second early


def library_versions(distributions: Iterable[str] = ()) -> dict[str, str]:
    """The versions of the numerical libraries, and of all that these plugin distributions require."""
    names: set[str] = set(_LIBRARIES)
    for distribution in set(distributions) - {"", "mdabench"}:
        with suppress(importlib.metadata.PackageNotFoundError):
            names.update(re.split(r"[^\w.-]", line)[0] for line in importlib.metadata.requires(distribution) or ())
    versions = {"python": platform.python_version()}
    for name in sorted(names - {"mdabench"}):
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


@cache
def processor() -> str:
    with suppress(OSError):
        if match := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return match[1]
    return platform.processor() or platform.machine()
