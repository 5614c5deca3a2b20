"""From a name, a file or a `Dataset` to the data."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mdabench.data.auditing.stored_similarities import exclude_label_derived_similarities
from mdabench.data.catalogue import imported_datasets
from mdabench.data.dataset import Dataset
from mdabench.registry.choices import resolve, split_file
from mdabench.registry.discovery import installed
from mdabench.registry.file_plugins import isolate_stdout_and_cwd
from mdabench.registry.specs import Configured, DatasetSpec
from mdabench.support.errors import PluginError, blaming
from mdabench.support.garbage import collector_paused

FILE_DATASET = "file"
"""The dataset plugin that reads a user's file."""


def load_dataset(dataset: str | Path = "hmdd2", /, **parameters: object) -> Dataset:
    """A dataset as it is read, before twins are merged. Source files are downloaded on first use.

    Parameters
    ----------
    dataset : str or path
        A name from `mdabench list datasets`, or a file of links.
    **parameters
        The dataset's own, as with `--set dataset.…`.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import mdabench
    >>> mdabench.load_dataset("demo", rows=40, columns=30).shape
    (40, 30)
    """
    return build_dataset(resolve_dataset(dataset, parameters))


def resolve_dataset(choice: str | Path | Dataset, settings: Mapping[str, object] | None = None) -> Configured:
    """An installed or imported dataset by name, a file of links, `file.py:load`, or a dataset built in Python."""
    if isinstance(choice, Dataset):
        return DatasetSpec(choice.name or "custom", "", lambda: choice).configure(settings)
    if split_file(choice) or str(choice).endswith(".py"):
        return resolve(DatasetSpec, str(choice)).configure(settings)
    imported = imported_datasets()
    named = {spec.name.casefold() for spec in [*installed().all(DatasetSpec), *imported]}
    path = Path(choice)
    if isinstance(choice, Path) or (
        choice.casefold() not in named and (path.suffix or len(path.parts) > 1 or path.is_file())
    ):
        return installed().find(DatasetSpec, FILE_DATASET).configure({**(settings or {}), "path": path})
    return installed().find(DatasetSpec, choice, also=imported).configure(settings)


def build_dataset(source: Configured) -> Dataset:
    """Load `source`, and audit its independent similarities. The test suite audits the built-in datasets instead."""
    dataset = build_unaudited_dataset(source)
    return dataset if source.spec.is_built_in else exclude_label_derived_similarities(dataset)


@collector_paused()
def build_unaudited_dataset(source: Configured) -> Dataset:
    with source.spec.activate_file(), isolate_stdout_and_cwd():
        dataset = source.build()
        if hasattr(dataset, "load"):  # a class whose instances load it
            with blaming(source.spec.title):
                dataset = dataset.load()
    if not isinstance(dataset, Dataset):
        raise PluginError(f"{source.spec.title} returned {type(dataset).__name__}, not an mdabench.Dataset.")
    return dataset if dataset.name else replace(dataset, name=source.spec.name)
