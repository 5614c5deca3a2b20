"""General methods from recommender systems and drug repositioning."""

from functools import partial
from typing import Literal

from mdabench import Parameter
from mdabench_plugins.models.common.specs import build_spec, build_training_parameters

_build_spec = partial(build_spec, __name__)

SPECS = [
    _build_spec(
        "ease:Ease",
        "Ridge regression of each miRNA's links on those of all other miRNAs",
        "paper",
        Parameter("penalty", 200.0, "The ridge penalty", low=1, search=(10.0, 30.0, 100.0, 500.0, 1000.0)),
        square_matrices=4,
    ),
    _build_spec(
        "nrlmf:Nrlmf",
        "Logistic matrix factorisation that keeps similar nodes close",
        "authors' code",
        Parameter("rank", 50, "Width of the factors", low=1, search=(100,)),
        Parameter("importance", 5.0, "A link counts as this many zeros", low=1),
        Parameter("k", 5, "Neighbours", low=1),
        Parameter(
            "penalty",
            None,
            "L2 penalty on both factors; by default chosen on the inner split",
            type=float | None,
            low=0,
        ),
        Parameter("row_smoothing", 0.25, "Pull between neighbouring miRNAs", low=0, search=(1.0, 4.0)),
        Parameter("column_smoothing", 0.125, "The same for diseases", low=0, search=(1.0,)),
        Parameter("lr", 0.5, "AdaGrad's learning rate", low=0, high=10, search=(0.125,)),
        Parameter("iterations", 100, "The upper limit", low=1),
        square_matrices=12,
    ),
    _build_spec(
        "bnnr:Bnnr",
        "Completion of the joint matrix of similarities and links, bounded to [0, 1]",
        "authors' code",
        Parameter("alpha", 1.0, "Weight of the error at the known entries", low=1e-6, search=(0.1, 10.0)),
        Parameter("beta", 10.0, "The penalty of ADMM", low=1e-3, search=(1.0, 100.0)),
        Parameter("iterations", 299, "The upper limit", low=1),
        square_matrices=29,
    ),
    _build_spec(
        "lightgcn:LightGcn",
        "Free embeddings, averaged over the graph of links and trained to rank",
        "reconstruction",
        Parameter("width", 64, "Of the embeddings", low=1, high=16384, search=(16, 256)),
        Parameter("layers", 3, "Steps over the graph", low=0, high=16, search=(1, 2, 4)),
        Parameter("penalty", 1e-4, "L2 penalty on the embeddings of each batch", low=0, search=(1e-3, 1e-2)),
        Parameter(
            "rivals",
            "any",
            "What a link must outscore: any zero, or one of its own disease as in the authors' code",
            type=Literal["any", "disease"],
            search=("disease",),
        ),
        *build_training_parameters(1000, 1e-3, 0.0, early_stopping=True),
        square_matrices=12,
    ),
]
