"""The miRNAs and the diseases of any dataset, with which of their names are twins."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from mdabench import Entities, Indices, Similarity, by_shared_readings
from mdabench_datasets.disease_names import disease_names
from mdabench_datasets.mesh import Mesh
from mdabench_datasets.mirbase import MirnaNames, members, mirna_names, stem, usual_spelling


def mirnas(names: Sequence[str], primary: Similarity | None = None, *, look_up: bool = True) -> Entities:
    """Without `look_up`, only loci, arms and spellings are joined, which needs no miRBase."""
    mirbase, plain = mirna_names() if look_up else None, _without_repeat_numbers(names)
    return Entities(
        "miRNA",
        names,
        identities=by_shared_readings([_mirna_readings(name, mirbase) for name in plain]),
        primary=primary,
        annotations=mirbase.annotations(plain) if mirbase else {},
    )


def diseases(names: Sequence[str], primary: Similarity | None = None, stated: Mapping[str, str] = {}) -> Entities:
    """Without a stored `primary` similarity, they get that of MeSH. `stated` has a file's own headings."""
    known = disease_names()
    identities = known.identities(_without_repeat_numbers(names), stated)
    headings = [identity if known.mesh.has(identity) else None for identity in identities]
    if primary is None and len(set(headings) - {None}) > 1:
        primary = known.mesh.similarity(headings)
    annotations = known.mesh.annotations(headings)
    return Entities("disease", names, identities=identities, primary=primary, annotations=annotations)


def with_mirnas(side: Entities, names: Sequence[str]) -> tuple[Entities, list[list[int]]]:
    """The side with those of the miRNAs that it lacks, and each name's nodes. Its own twins stay as they are."""
    mirbase = mirna_names()
    nodes_of: defaultdict[tuple[str, ...], dict[int, int]] = defaultdict(dict)
    for node, name in enumerate(side.names):
        for reading in _mirna_readings(name, mirbase):
            nodes_of[reading].setdefault(int(side.twins[node]), node)
    found = [{node for each in _mirna_readings(name, mirbase) for node in nodes_of[each].values()} for name in names]
    added = [name for name, nodes in zip(names, found, strict=True) if not nodes]
    position = {name: len(side) + number for number, name in enumerate(added)}
    nodes = [sorted(own) or [position[name]] for name, own in zip(names, found, strict=True)]
    return _joined(side, mirnas(added)), nodes


def with_diseases(side: Entities, names: Sequence[str]) -> tuple[Entities, Indices]:
    """The same for diseases, each of which is one node."""
    known = disease_names()
    identities = known.identities([*side.names, *names], {})
    node_of = {identity: node for node, identity in reversed([*enumerate(identities[: len(side)])])}
    added: list[str] = []
    for name, identity in zip(names, identities[len(side) :], strict=True):
        if identity not in node_of:
            node_of[identity] = len(side) + len(added)
            added.append(identity if known.mesh.has(identity) else name)
    return with_headings(side, added, known.mesh), np.array([node_of[each] for each in identities[len(side) :]])


def with_headings(side: Entities, names: Sequence[str], mesh: Mesh) -> Entities:
    """The side with further diseases. Their similarity comes from the MeSH tree; the others' stays as it is."""
    old, new = [words[0] if words else None for words in side.annotations["heading"]], [*map(mesh.heading, names)]
    grown = _joined(side, Entities(side.kind, names, annotations=mesh.annotations(new)))
    if side.primary is None:
        return grown
    from_tree = mesh.similarity([*old, *new])
    values = from_tree.values.copy()
    values[: len(side), : len(side)] = side.primary.values
    primary = replace(side.primary, values=values)
    if side.primary.inputs:
        primary = primary.computed_from(f"{side.primary.inputs} {from_tree.inputs}")
    return replace(grown, primary=primary)


def _joined(side: Entities, added: Entities) -> Entities:
    nothing: list[tuple[str, ...]] = [()] * len(added)
    return Entities(
        side.kind,
        [*side.names, *added.names],
        identities=[*side.twins.tolist(), *(len(side) + added.twins).tolist()],
        aliases=side.aliases and [*side.aliases, *nothing],
        others={key: replace(each, values=np.pad(each.values, (0, len(added)))) for key, each in side.others.items()},
        annotations={key: [*words, *added.annotations.get(key, nothing)] for key, words in side.annotations.items()},
        ordered=side.ordered,
        covered=side.covered and [*side.covered, *[False] * len(added)],
    )


def others(kind: str, names: Sequence[str]) -> Entities:
    """Entities that nothing is known about."""
    return Entities(kind, names, identities=_without_repeat_numbers(names))


def _without_repeat_numbers(names: Sequence[str]) -> list[str]:
    """A matrix may have one name twice. The reader numbers the repeats, and they are twins."""
    return [re.sub(r" #\d+$", "", name) for name in names]


def _mirna_readings(name: str, mirbase: MirnaNames | None) -> list[tuple[str, ...]]:
    """Each miRNA and arm that the name may mean. Two arms are no twins, unless a name without an arm joins them."""
    readings: list[tuple[str, ...]] = []
    for member in map(usual_spelling, members(name)):
        present = mirbase.meanings(member) if mirbase else []
        readings += product(present or [stem(member)], re.findall(r"-([35])p$", member) or "35")
    return readings
