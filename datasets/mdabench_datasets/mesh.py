"""Medical Subject Headings (MeSH 2023, U.S. National Library of Medicine)."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mdabench import Similarity, loose_name
from mdabench_datasets.downloads import fetch

TREE_FILE = "mesh/mtrees2023.bin"
# Headings that HMDD uses and MeSH has since renamed.
_RENAMED = {"infection": "Infections", "respiratory distress syndrome adult": "Respiratory Distress Syndrome"}


class Mesh:
    def __init__(self) -> None:
        lines = fetch(TREE_FILE).read_text(encoding="utf-8").splitlines()
        self._heading_at: dict[str, str] = {}
        self._positions: defaultdict[str, list[str]] = defaultdict(list)
        for line in lines:
            heading, _, position = line.rpartition(";")
            self._heading_at[position] = heading
            self._positions[heading].append(position)
        self._by_name = {loose_name(heading): heading for heading in self._positions} | _RENAMED

    def heading(self, name: str) -> str | None:
        """The heading with this name, whatever its case and punctuation."""
        return self._by_name.get(loose_name(name))

    def has(self, heading: str) -> bool:
        return heading in self._positions

    @cached_property
    def diseases(self) -> list[str]:
        """The headings under Diseases and Mental Disorders."""
        return sorted({heading for position, heading in self._heading_at.items() if position.startswith(("C", "F03"))})

    def ancestry(self, heading: str | None) -> dict[str, int]:
        """The heading and all above it, each with its shortest distance."""
        distances: dict[str, int] = {}
        for position in self._positions.get(heading or "", ()):
            steps = position.split(".")
            for distance in range(len(steps)):
                ancestor = self._heading_at[".".join(steps[: len(steps) - distance])]
                distances[ancestor] = min(distance, distances.get(ancestor, distance))
        return distances

    def annotations(self, headings: Sequence[str | None]) -> dict[str, list[list[str]]]:
        return {
            "heading": [[heading] if heading else [] for heading in headings],
            "ancestors": [sorted(self.ancestry(heading)) for heading in headings],
        }

    def similarity(self, headings: Sequence[str | None]) -> Similarity:
        """Each heading counts once, however many names a dataset has for it."""
        from mdabench_datasets.semantic import hierarchy_similarity  # SciPy is slow to import

        # Diseases outside MeSH are all different.
        keys = [heading or node for node, heading in enumerate(headings)]
        number = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        ancestries = [self.ancestry(key) if isinstance(key, str) else {} for key in number]
        distinct = hierarchy_similarity(ancestries, "semantic similarity (MeSH 2023)")
        return distinct.subset(np.array([number[key] for key in keys]))
