"""Networks that embed each node from several graphs or hypergraphs of its side."""

from functools import partial

from mdabench import Parameter
from mdabench_plugins.models.common.specs import build_spec, build_training_parameters

_build_spec = partial(build_spec, __name__)


def _build_k_parameter(default: int) -> Parameter:
    return Parameter("k", default, "Nodes in a hyperedge of nearest neighbours", low=2, search=(5, 20))


SPECS = [
    _build_spec(
        "mmgcn:Mmgcn",
        "GCNs over two similarities of each side, joined by attention over their layers",
        "reconstruction",
        Parameter("width", 256, "Of the GCNs; the embeddings have half", low=2, high=16384, search=(64, 128)),
        *build_training_parameters(650, 1e-3, 0.0, early_stopping=True),
        square_matrices=13,
    ),
    _build_spec(
        "hgclamir:Hgclamir",
        "Contrasted hypergraphs of neighbours and of clusters, joined by a transformer",
        "authors' code",
        _build_k_parameter(13),
        Parameter("clusters", 9, "Hyperedges from k-means", low=1, search=(5, 15)),
        Parameter("alpha", 0.11, "Weight of the zeros in the loss", low=0, high=1, search=(0.05, 0.2, 0.4)),
        *build_training_parameters(650, 1e-4, 1e-5, early_stopping=False),
        square_matrices=20,
    ),
    _build_spec(
        "mhclmda:Mhclmda",
        "Three contrasted hypergraphs of each side, and a variational auto-encoder",
        "authors' code",
        _build_k_parameter(10),
        *build_training_parameters(134, 2e-3, 5e-4, early_stopping=False),
        square_matrices=41,
    ),
]
