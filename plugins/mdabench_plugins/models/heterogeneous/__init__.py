"""Networks over the heterogeneous miRNA-disease graph, with the constants of their released code."""

from functools import partial

from mdabench import Parameter
from mdabench_plugins.models.common.specs import build_spec, build_training_parameters

_build_spec = partial(build_spec, __name__)

SPECS = [
    _build_spec(
        "minimda:Minimda",
        "Fixed random convolutions over neighbours up to four edges away, and a linear decoder",
        "authors' code",
        Parameter("hops", 4, "Length of the longest walk that a layer sums", low=0, high=16, search=(1, 2)),
        Parameter("k", 21, "Nearest neighbours in each similarity graph", low=1, search=(10, 40)),
        Parameter("running_statistics", False, "Score with the norms' running averages, as the authors' code does"),
        *build_training_parameters(300, 1e-3, 0.0, early_stopping=False),
        square_matrices=13,
    ),
    _build_spec(
        "agaemd:Agaemd",
        "Four attention layers over the links, and a dot product of all their outputs",
        "authors' code",
        Parameter("width", 200, "Of each of a layer's six heads", low=1, high=4096, search=(50, 100)),
        Parameter("dropout", 0.6, "Dropout rate", low=0, high=0.95, search=(0.2, 0.4)),
        Parameter("loss_patience", 100, "Epochs without a lower training loss that are allowed", low=0),
        *build_training_parameters(5000, 1e-4, 1e-2, early_stopping=False),
        square_matrices=18,
    ),
    _build_spec(
        "rgcnmda:Rgcnmda",
        "A relational GCN and latent factors, mixed by a gate, with a deep decoder",
        "authors' code",
        Parameter("width", 241, "Of the hidden layers", low=2, high=16384, search=(64, 128)),
        Parameter("dropout", 0.17, "Dropout rate", low=0, high=0.95, search=(0.3, 0.5)),
        Parameter("iterations", 400, "Sweeps over the links that start the latent factors", low=0),
        *build_training_parameters(200, 1.56e-3, 5.73e-5, early_stopping=True),
        square_matrices=11,
    ),
]
