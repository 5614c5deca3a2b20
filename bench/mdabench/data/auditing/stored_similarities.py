"""The audit of the similarities that a dataset marks as independent of its labels."""

from dataclasses import replace
from typing import get_args

from mdabench.data.auditing.verdicts import audit_side, is_like_hmdd
from mdabench.data.dataset import Dataset, Entities
from mdabench.registry.specs import Axis
from mdabench.support.hashing import digest

# Sweeps and reports load one dataset many times, and an audit takes seconds.
_traces_by_content: dict[str, list[str]] = {}


def find_label_traces(dataset: Dataset) -> dict[tuple[Axis, str], str]:
    """Return the first trace in each similarity with `independent=True` that has one, by side and key."""
    first_traces = {}
    for side in get_args(Axis):
        for key, similarity in getattr(dataset, side).similarities.items():
            if similarity.independent:
                content = digest(dataset.fingerprint, is_like_hmdd(dataset), side, similarity.values)
                if content not in _traces_by_content:
                    _traces_by_content[content] = audit_side(similarity.values, dataset, side).traces
                if traces := _traces_by_content[content]:
                    first_traces[side, key] = traces[0]
    return first_traces


def exclude_label_derived_similarities(dataset: Dataset) -> Dataset:
    """Set `independent=False` on each similarity that has a trace of the labels, and add a note that says why."""
    for (side, key), trace in find_label_traces(dataset).items():
        entities: Entities = getattr(dataset, side)
        stored = entities.similarities[key]
        excluded = replace(stored, independent=False)
        excluded = excluded.computed_from(stored.inputs) if stored.inputs else excluded
        if key in entities.others:
            entities = replace(entities, others={**entities.others, key: excluded})
        else:
            entities = replace(entities, primary=excluded)
        note = (
            f"The {key} {entities.kind} similarity has independent=True, but is label-derived ({trace}), "
            "so no model gets it. Compute it without the links, or set independent=False."
        )
        dataset = replace(dataset, rows=entities) if side == "rows" else replace(dataset, columns=entities)
        dataset = replace(dataset, notes=[*dataset.notes, note])
    return dataset
