"""Uniform negatives."""

import numpy as np

from mdabench import Mask, Pairs, View


class Uniform:
    def sample(self, view: View, count: int, rng: np.random.Generator) -> Pairs:
        return sample_cells(view.labels == 0, count, rng)


def sample_cells(eligible: Mask, count: int, rng: np.random.Generator) -> Pairs:
    return Pairs.from_flat(rng.choice(np.flatnonzero(eligible), count, replace=False), eligible.shape)
