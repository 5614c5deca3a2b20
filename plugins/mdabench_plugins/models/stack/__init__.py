"""The spec of `stack`, the model developed for mdabench."""

from mdabench import Parameter
from mdabench_plugins.models.common.specs import build_spec

STACK = build_spec(
    __name__,
    "model:Stack",
    "Boosted trees and a small network over votes, ridge scores and trends; mdabench's own, developed on hmdd2",
    "original",
    Parameter("rounds", 2, "Times that every training link is hidden in rehearsal", low=1, high=100),
    Parameter("trees", 60, "Boosting rounds", low=1, search=(30, 200)),
    Parameter("lr", 0.13, "The trees' learning rate", low=1e-4, high=1, search=(0.05, 0.2)),
    Parameter("leaves", 24, "Leaves of each tree", low=2, search=(8, 48)),
    square_matrices=35,
)
