"""The baselines of the MGCNSS paper, which gives no settings for them. See docs/baselines.md for those used here."""

from functools import partial

from mdabench import Parameter
from mdabench_plugins.models.common.specs import build_spec, build_training_parameters

_build_spec = partial(build_spec, __name__)


def _build_dropout_parameter(default: float) -> Parameter:
    return Parameter("dropout", default, "Dropout rate", low=0, high=0.95, search=(0.1, 0.3, 0.5))


SPECS = [
    _build_spec(
        "classifiers:Svm",
        "A support vector machine over pairs' similarity vectors",
        "reconstruction",
        Parameter("c", 1.0, "Weight of the hinge loss", low=1e-6, search=(0.1, 0.3, 3.0, 10.0)),
        Parameter("gamma", 1.0, "Kernel sharpness, in units of scikit-learn's default", low=1e-6, search=(0.3, 3.0)),
        square_matrices=15,
    ),
    _build_spec(
        "classifiers:Rf",
        "A random forest over pairs' similarity vectors",
        "reconstruction",
        Parameter("trees", 100, "Trees", low=1),
        Parameter("leaf_size", 1, "Fewest pairs in a leaf", low=1, search=(3, 10, 30)),
        square_matrices=8,
    ),
    _build_spec(
        "classifiers:XGBoost",
        "Gradient-boosted trees over pairs' similarity vectors",
        "reconstruction",
        Parameter("trees", 100, "Boosting rounds", low=1),
        Parameter("depth", 6, "Depth of each tree", low=1, search=(2, 3, 4)),
        Parameter("lr", 0.3, "The learning rate", low=1e-4, high=1, search=(0.03, 0.1)),
        isolated=True,  # its OpenMP library and torch's are reported to crash one process on macOS
        square_matrices=10,
    ),
    _build_spec(
        "autoencoders:Gcn",
        "A two-layer graph convolutional auto-encoder",
        "reconstruction",
        _build_dropout_parameter(0.5),
        *build_training_parameters(2000, 5e-4, 5e-4, early_stopping=True),
        square_matrices=11,
    ),
    _build_spec(
        "autoencoders:Gat",
        "A two-layer graph attention auto-encoder",
        "reconstruction",
        _build_dropout_parameter(0.3),
        *build_training_parameters(2000, 5e-4, 5e-4, early_stopping=True),
        square_matrices=11,
    ),
    _build_spec(
        "dtigat:DtiGat",
        "Graph attention over links and shared partners, with a deep decoder",
        "reconstruction",
        _build_dropout_parameter(0.3),
        *build_training_parameters(10_000, 5e-4, 5e-4, early_stopping=True),
        square_matrices=23,
    ),
    _build_spec(
        "dticnn:DtiCnn",
        "Diffusion and a denoising auto-encoder, then a small convolutional classifier",
        "reconstruction",
        _build_dropout_parameter(0.5),
        *build_training_parameters(35, 1e-3, 0.0, early_stopping=False),
        square_matrices=18,
    ),
    _build_spec(
        "neodti:NeoDti",
        "Free embeddings, mixed with their neighbours', that reconstruct all three relations",
        "reconstruction",
        Parameter("width", 1024, "Of the embeddings; the projections have half", low=2, high=16384, search=(256, 512)),
        *build_training_parameters(3000, 1e-3, 0.0, early_stopping=True),
        square_matrices=13,
    ),
    _build_spec(
        "msgcl:Msgcl",
        "A graph learned by contrast with the known links, then a GCN over it",
        "authors' code",
        Parameter("graph_epochs", 4000, "Epochs of graph learning; the upper limit under early stopping", low=1),
        Parameter("early_stopping", True, "Choose graph_epochs on the inner validation split"),
        Parameter("k", 30, "Neighbours in the starting graph", low=1, search=(10, 60)),
        Parameter("epochs", 600, "Epochs of the predictor", low=1),
        Parameter("lr", 1e-3, "The predictor's learning rate", low=0, search=(2e-4, 5e-3)),
        square_matrices=21,
    ),
    _build_spec(
        "amhmda:Amhmda",
        "Attention over several similarity GCNs, and a hypergraph for each pair",
        "authors' code",
        *build_training_parameters(8, 1e-3, 0.0, early_stopping=False),
        square_matrices=8,
    ),
    _build_spec(
        "gatmda:Gatmda",
        "A random forest over lncRNA features and an untrained attention network",
        "reconstruction",
        Parameter("trees", 350, "Trees", low=1),
        Parameter("leaf_size", 1, "Fewest pairs in a leaf", low=1, search=(3, 10, 30)),
        square_matrices=11,
    ),
]
