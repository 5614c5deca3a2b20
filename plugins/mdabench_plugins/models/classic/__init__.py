"""The methods that the NIMCGCN paper compares with."""

from functools import partial
from typing import Literal

from mdabench import Parameter
from mdabench_plugins.models.common.specs import build_spec

_build_spec = partial(build_spec, __name__)


_FACTORIZATION_PARAMETERS = (
    Parameter("rank", 100, "Width of the factors", low=1, search=(10, 25, 50)),
    Parameter("penalty", 1.0, "L2 penalty on both factors", low=0, search=(0.1, 10.0, 100.0)),
    Parameter("iterations", 999, "Sweeps of multiplicative updates", low=1),
)

SPECS = [
    _build_spec(
        "walks:Rwrmda",
        "A random walk with restart over miRNA similarity, from each disease's miRNAs",
        "reconstruction",
        Parameter("restart", 0.2, "Restart probability", low=0.001, high=1, search=(0.1, 0.5, 0.7, 0.9)),
        square_matrices=6,
    ),
    _build_spec(
        "walks:Midp",
        "A random walk that goes on more readily from a disease's known miRNAs",
        "reconstruction",
        Parameter("from_known", 0.4, "Chance to go on from a known miRNA", low=0, high=0.999, search=(0.2, 0.6, 0.8)),
        Parameter("from_other", 0.1, "The same from any other", low=0, high=0.999, search=(0.05, 0.3)),
        square_matrices=10,
    ),
    _build_spec(
        "propagation:Hdmp",
        "The weighted vote of the k most similar miRNAs",
        "reconstruction",
        Parameter("k", 20, "Neighbours", low=1, search=(5, 10, 40, 80)),
        Parameter("family_weight", 0.25, "Extra weight of a link that the family shares", low=0, search=(0.0, 1.0)),
        Parameter("cluster_weight", 0.25, "The same for the genomic cluster", low=0, search=(0.0, 1.0)),
        square_matrices=7,
    ),
    _build_spec(
        "propagation:Rlsmda",
        "Regularised least squares on each side",
        "reconstruction",
        Parameter("penalty", 1.0, "The ridge penalty of both sides", low=1e-6, search=(0.3, 3.0, 10.0, 30.0)),
        Parameter("row_share", 0.9, "The miRNA side's share", low=0, high=1, search=(0.3, 0.5, 0.7)),
        square_matrices=6,
    ),
    _build_spec(
        "propagation:Bnpmda",
        "Bipartite network projection, biased by clusters",
        "reconstruction",
        Parameter("height", 1.1, "Where the cluster trees are cut", low=0, search=(0.5, 0.8, 2.0, 4.0)),
        square_matrices=8,
    ),
    _build_spec(
        "paths:Pbmda",
        "The sum over paths of up to three edges",
        "reconstruction",
        Parameter("threshold", 0.5, "Smaller similarities are no edges", low=0, high=1, search=(0.3, 0.4, 0.6)),
        Parameter("decay", 2.26, "How fast a path's weight falls with its length", low=0.01, search=(1.0, 1.5, 3.0)),
        square_matrices=9,
    ),
    _build_spec(
        "paths:Katz",
        "The Katz index over meta-paths, with fixed or learned weights",
        "reconstruction",
        Parameter("weights", "fixed", "fixed or learned", type=Literal["fixed", "learned"], search=("learned",)),
        Parameter("beta", 0.01, "The fixed weight of each edge", low=0, high=1, search=(0.001, 0.1)),
        square_matrices=3,
    ),
    _build_spec(
        "paths:MaxFlow",
        "The maximum flow from a disease to its candidates",
        "authors' code",
        Parameter("row_threshold", 0.4, "Least miRNA similarity of an edge", low=0, high=1, search=(0.1, 0.6)),
        Parameter("column_threshold", 0.1, "The same for diseases", low=0, high=1, search=(0.3, 0.6)),
        Parameter("gain", 10000.0, "Capacity of a link", low=0, high=100_000, search=(1.0, 100.0)),
        square_matrices=8,
    ),
    _build_spec(
        "completion:Imcmda",
        "Non-negative inductive matrix completion",
        "authors' code",
        *_FACTORIZATION_PARAMETERS,
        square_matrices=9,
    ),
    _build_spec(
        "completion:Iimcmp",
        "IMCMDA after filling zeros from the nearest neighbours",
        "reconstruction",
        *_FACTORIZATION_PARAMETERS,
        Parameter("k", 5, "Neighbours that fill a zero", low=1, search=(3, 10)),
        Parameter("decay", 0.7, "Weight of each further neighbour", low=0, high=1, search=(0.5, 0.9)),
        square_matrices=13,
    ),
    _build_spec(
        "completion:Mcmda",
        "Matrix completion by singular value thresholding",
        "reconstruction",
        Parameter("threshold", 5.0, "In units of the square root of m n", low=0.01, search=(1.0, 20.0)),
        Parameter("step", 1.5, "Step size", low=0.01, high=2),
        Parameter("iterations", 500, "The upper limit", low=1, search=(30, 100)),
    ),
    _build_spec(
        "mdhgi:Mdhgi",
        "Low-rank denoising, then inference on the heterogeneous graph",
        "authors' code",
        Parameter("sparsity", 0.1, "Penalty on the noise", low=0.001, search=(0.03, 0.3)),
        Parameter("decay", 0.4, "The graph's share in the inference", low=0, high=0.99, search=(0.2, 0.7, 0.9)),
        square_matrices=11,
    ),
    _build_spec(
        "mirai:Mirai",
        "Latent semantic analysis; a variant without abstracts, and not the published MiRAI",
        "variant",
        Parameter("rank", 400, "Singular vectors kept", low=1, search=(10, 50, 100, 200)),
        square_matrices=3,
    ),
    _build_spec(
        "lrsslmda:Lrsslmda",
        "Laplacian-regularised sparse subspace learning",
        "reconstruction",
        Parameter("mu", 1.0, "Weight of the regression", low=1e-6, search=(0.01, 0.1)),
        Parameter("penalty", 1.0, "Weight of the sparsity term", low=0, search=(0.01, 0.1)),
        Parameter("k", 20, "Neighbours in the three graphs", low=1, search=(10,)),
        Parameter("iterations", 500, "The upper limit", low=1),
        square_matrices=28,
    ),
    _build_spec(
        "trees:Abmda",
        "Adaptive boosting of trees over pairs' similarity vectors",
        "authors' code",
        Parameter("trees", 20, "Boosting rounds", low=1),
        Parameter("depth", 9, "Depth of each tree", low=1, search=(3, 5, 7)),
        Parameter(
            "update", "authors", "authors or textbook", type=Literal["authors", "textbook"], search=("textbook",)
        ),
        sampler="kmeans",
        square_matrices=8,
    ),
    _build_spec(
        "trees:Edtmda",
        "An ensemble of trees over reduced statistical and graph features",
        "authors' code",
        Parameter("trees", 50, "Trees", low=1),
        Parameter("share", 0.5, "The share of features that each tree gets", low=0.1, high=1, search=(0.3, 0.7)),
        Parameter("components", 10, "Principal components of each side", low=1, search=(5, 15)),
        square_matrices=32,
    ),
]
