"""Random walks over miRNA similarity, one per disease.

Each stationary distribution is multiplied by its disease's degree, so that scores are comparable across diseases.
"""

from dataclasses import dataclass

import numpy as np

from mdabench import Context, Matrix, View
from mdabench_plugins.models.common.algebra import normalize_columns, normalize_rows, to_float64, walk_with_restart


@dataclass
class Rwrmda:
    restart: float

    def fit(self, view: View, context: Context) -> Matrix:
        return walk_with_restart(view.rows.primary, self.restart, to_float64(view.graph))


@dataclass
class Midp:
    from_known: float
    from_other: float

    def fit(self, view: View, context: Context) -> Matrix:
        """Solve (I - T' diag(c)) x = p0 by the Woodbury identity, since c differs only at a disease's known miRNAs."""
        transition = normalize_rows(to_float64(view.rows.primary)).T
        resolvent = np.linalg.inv(np.eye(len(transition)) - self.from_other * transition)
        update = (self.from_known - self.from_other) * resolvent @ transition
        visits = resolvent @ view.graph
        for disease, column in enumerate(view.graph.T):
            known = np.flatnonzero(column)
            capacitance = np.eye(len(known)) - update[np.ix_(known, known)]
            visits[:, disease] += update[:, known] @ np.linalg.solve(capacitance, visits[known, disease])
        scores: Matrix = normalize_columns(visits) * view.graph.sum(axis=0)
        return scores
