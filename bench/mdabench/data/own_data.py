"""Keeping a file of links under a name, and auditing similarities."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mdabench.data import store
from mdabench.data.auditing.verdicts import Audit, audit_side
from mdabench.data.catalogue import imported_path
from mdabench.data.dataset import Dataset
from mdabench.data.inputs import read_input
from mdabench.data.loading import build_dataset, build_unaudited_dataset, resolve_dataset
from mdabench.data.mirroring import refuse_mirroring
from mdabench.registry.discovery import installed
from mdabench.registry.specs import Axis, DatasetSpec
from mdabench.support.errors import MdabenchError


@dataclass(frozen=True)
class Finding:
    similarity: str
    side: Axis
    audit: Audit


def import_dataset(file: str | Path | Dataset, name: str, *, replace: bool = False, **parameters: object) -> Path:
    """Keep a copy of a dataset under a name.

    Parameters
    ----------
    file : path or Dataset
        A file of links, or a dataset built in Python.
    name : str
        What `dataset=` will call it.
    replace : bool
        Overwrite an earlier import of this name.
    **parameters
        Those of the `file` dataset, such as `row_similarity` and `independent`.

    Returns
    -------
    Path
        Where it is kept.

    Examples
    --------
    >>> import mdabench
    >>> mdabench.import_dataset("links.csv", "mine")  # doctest: +SKIP
    """
    name = name.casefold()
    if not re.fullmatch(r"\w[\w-]{0,59}", name):
        raise MdabenchError(f"{name!r} cannot name a dataset. Use up to 60 letters, digits, - and _.")
    if any(spec.name.casefold() == name for spec in installed().all(DatasetSpec)):
        raise MdabenchError(f"An installed dataset is already named {name}. Choose another --name.")
    path = imported_path(name)
    if path.exists() and not replace:
        raise MdabenchError(f"{name} is already imported. Choose another --name, or add --replace.")
    dataset = build_dataset(resolve_dataset(Path(file) if isinstance(file, str) else file, parameters))
    refuse_mirroring(dataset)
    store.save(dataset, path)
    return path


def audit(
    similarity: object = None,
    dataset: str | Path | Dataset = "hmdd2",
    *,
    side: Axis | None = None,
    settings: Mapping[str, object] | None = None,
) -> list[Finding]:
    """Look for traces of a dataset's labels in a similarity or in embeddings.

    Parameters
    ----------
    similarity : path, array or DataFrame, optional
        A similarity, or any other input of a model, such as embeddings. By default the dataset's own are audited.
    dataset : str, path or Dataset
        Whose labels to look for.
    side : "rows" or "columns", optional
        By default, each side that the file fits.
    settings : dict, optional
        The dataset's parameters.

    Returns
    -------
    list
        For each similarity, its name, its `side`, and an `audit` with a `verdict` and any `traces`.

    Examples
    --------
    >>> import mdabench
    >>> [finding.audit.verdict for finding in mdabench.audit(dataset="demo")]
    ['no trace found']
    """
    data = build_unaudited_dataset(resolve_dataset(dataset, settings))
    axes: list[Axis] = [side] if side else ["rows", "columns"]
    if similarity is None:
        return [
            Finding(stored.source or key, axis, audit_side(stored.values, data, axis))
            for axis in axes
            for key, stored in getattr(data, axis).similarities.items()
        ]
    name = Path(similarity).name if isinstance(similarity, str | Path) else "The input"
    findings, mismatches = [], []
    for axis in axes:
        try:
            findings.append(Finding(name, axis, read_input(similarity, name, data, axis).audit(data, axis)))
        except MdabenchError as mismatch:
            mismatches.append(str(mismatch))
    if not findings:
        raise MdabenchError("\n".join(dict.fromkeys(mismatches)))
    return findings
