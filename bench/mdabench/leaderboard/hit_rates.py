"""How many of a model's top candidates were reported later, as a `temporal` board has measured it."""

from collections.abc import Iterable

from mdabench.evaluation.metrics import HITS, HITS_OF_ALL, SHORTLIST
from mdabench.results.config import RunConfig
from mdabench.results.records import Record

PROTOCOL = "temporal"


def hit_rates(records: Iterable[Record], dataset: str) -> dict[str, tuple[float, float]]:
    """By label, the hits in a shortlist for the busiest columns and for all. The record of most repeats counts."""
    default = RunConfig(model="any", protocol=PROTOCOL, dataset=dataset)
    found = {}
    for record in sorted(records, key=lambda each: len(each.repeats)):
        settings = {name: value for name, value in record.config.settings.protocol.items() if name != "repeats"}
        plain = record.config.with_model("any").with_settings(protocol=settings)
        if HITS in record.metrics and plain.identity == default.identity and not record.table.unverified:
            busiest, every = (SHORTLIST * record.metrics[name].mean for name in (HITS, HITS_OF_ALL))
            found[record.label] = busiest, every
    return found
