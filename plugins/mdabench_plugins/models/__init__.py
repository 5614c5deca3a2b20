"""Registers the built-in models."""

from functools import partial
from typing import Literal

from mdabench import ModelSpec, Parameter, hookimpl
from mdabench_plugins.models import classic, heterogeneous, learned, multiview, recommenders
from mdabench_plugins.models.common.specs import build_spec, build_training_parameters
from mdabench_plugins.models.stack import STACK

_build_spec = partial(build_spec, __name__)

NIMCGCN = _build_spec(
    "nimcgcn:Nimcgcn",
    "Neural inductive matrix completion over two similarity GCNs",
    "authors' code",
    Parameter("alpha", 0.4, "Weight of the zeros in the loss", low=0, high=1, search=(0.1, 0.2, 0.4, 0.6)),
    Parameter("gcn_layers", 2, "0 takes the similarity rows as features", low=0, high=16, search=(0, 1, 2, 3)),
    Parameter("projection_layers", 3, "Layers after the GCN, the last 64 wide", low=1, high=16, search=(1, 2, 3)),
    Parameter("linear_projection", False, "Leave the ReLUs out of the projection"),
    Parameter("pairs_per_step", 0, "Train on this many links and sampled negatives an epoch; 0 is all pairs", low=0),
    Parameter("fit_new_nodes", False, "Take the zeros of new nodes for negatives, as the authors' code does"),
    Parameter("average_epochs", True, "Score with the mean over all epochs; the authors' code takes the last"),
    *build_training_parameters(300, 1e-3, 0.0, early_stopping=False),
    square_matrices=6,
)

MGCNSS = _build_spec(
    "mgcnss:Mgcnss",
    "Multi-layer graph convolution over fused similarities, with selected negatives",
    "paper",
    Parameter("layers", 2, "Graph convolutions", low=1, high=16, search=(1, 2, 3)),
    Parameter("paths", (), "Path lengths that are combined, as in 1,2; by default all", type=tuple[int, ...], low=1),
    Parameter(
        "views",
        ("primary", "gip", "lncrna"),
        "Similarities that are fused; primary is functional and semantic",
        type=tuple[Literal["primary", "gip", "lncrna"], ...],
    ),
    Parameter("embedding_size", 256, "Width of every layer", low=1, high=16384, search=(64, 128, 256)),
    Parameter("restart", 0.5, "Restart probability of the walk that gives the features", low=0.01, high=1),
    Parameter("refit", False, "After early stopping, train anew on all links in place of the validated weights"),
    *build_training_parameters(2000, 5e-4, 5e-4, early_stopping=True),
    sampler="distance",
    square_matrices=11,
)


@hookimpl
def mdabench_models() -> list[ModelSpec]:
    return [
        NIMCGCN,
        MGCNSS,
        STACK,
        *classic.SPECS,
        *learned.SPECS,
        *multiview.SPECS,
        *heterogeneous.SPECS,
        *recommenders.SPECS,
        _build_spec(
            "simple:KronRls",
            "Kernel ridge regression with the Kronecker product of the two sides' kernels",
            "reconstruction",
            Parameter("penalty", 1.0, "The ridge penalty", low=1e-6, search=(0.3, 3.0, 10.0, 30.0, 100.0)),
            Parameter("gip_share", 0.5, "GIP's share of each kernel", low=0, high=1, search=(0.0, 0.25, 0.75)),
            square_matrices=12,
        ),
        _build_spec(
            "simple:Neighbours",
            "The most similar miRNAs and diseases vote",
            "original",
            Parameter("k", 20, "Voters on each side", low=1, search=(5, 10, 50, 100)),
            Parameter("row_share", 0.5, "The miRNAs' share of the vote", low=0, high=1, search=(0.25, 0.75)),
            square_matrices=7,
        ),
        _build_spec("naive:Degree", "Popularity alone: (miRNA's links + 1) x (disease's links + 1)", "original"),
        _build_spec(
            "naive:Recent",
            "Popularity on dated data, in which old links and those of large screens count less",
            "original",
        ),
        _build_spec("naive:Random", "Uniformly random scores", "original"),
    ]
