"""The shared trainer and its building blocks."""

from mdabench.neural.batch import Batch as Batch, Examples as Examples, PairSet as PairSet
from mdabench.neural.graphs import (
    dgl_graph as dgl_graph,
    hetero_data as hetero_data,
    load_dgl as load_dgl,
    load_pyg as load_pyg,
)
from mdabench.neural.layers import FoldLinear as FoldLinear, Network as Network
from mdabench.neural.masks import Dropout as Dropout, dropout as dropout, dropout_mask as dropout_mask
from mdabench.neural.plain import PairNetwork as PairNetwork, PlainNetwork as PlainNetwork
from mdabench.neural.products import Linear as Linear, linear as linear, product as product
from mdabench.neural.trainer import NeuralModel as NeuralModel, PlainModel as PlainModel, Training as Training
