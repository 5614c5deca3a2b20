"""A training view as a graph of PyTorch Geometric or of DGL, for ordinary modules of those libraries."""

import importlib.util
import warnings
from functools import cache
from typing import Any

import torch
from torch import Tensor

from mdabench.support.arrays import Pairs
from mdabench.support.dgl_import import prepare_dgl_import
from mdabench.support.errors import MdabenchError
from mdabench.support.garbage import collector_paused
from mdabench.support.hints import evaluated
from mdabench.training.context import Context
from mdabench.training.pairs import labelled_pairs
from mdabench.training.view import View

LINKS, REVERSE_LINKS = ("row", "links", "column"), ("column", "rev_links", "row")


def hetero_data(view: View, context: Context) -> Any:
    """The view as PyTorch Geometric's `HeteroData`, on the fit's device.

    Parameters
    ----------
    view, context
        Those of the fit.

    Returns
    -------
    HeteroData
        The node types `row` and `column` have their integrated similarities as `x`. The edge types `links` and
        `rev_links` are the training links. `links` also has the pairs to learn from, as `edge_label_index`, with 1 for
        a link and 0 for one of the sampler's negatives as `edge_label`.
    """
    data, edges = load_pyg().data.HeteroData(), _index(Pairs.where(view.graph))
    data["row"].x, data["column"].x = torch.tensor(view.rows.integrated), torch.tensor(view.columns.integrated)
    data[LINKS].edge_index, data[REVERSE_LINKS].edge_index = edges, edges.flip(0)
    pairs, targets = labelled_pairs(view, context.negatives())
    data[LINKS].edge_label_index, data[LINKS].edge_label = _index(pairs), torch.tensor(targets).float()
    return data.to(context.device)


def dgl_graph(view: View, context: Context) -> Any:
    """The view as a DGL heterograph, on the fit's device.

    Parameters
    ----------
    view, context
        Those of the fit.

    Returns
    -------
    DGLGraph
        With the types of `hetero_data`, and the integrated similarities as `ndata["x"]`.
    """
    if (dgl := load_dgl(context.device)) is None:
        raise MdabenchError(
            f"DGL is not installed, or cannot use the device {context.device}. See DGL in docs/running.md."
        )
    rows, columns = _index(Pairs.where(view.graph))
    nodes = {"row": len(view.rows), "column": len(view.columns)}
    graph = dgl.heterograph({LINKS: (rows, columns), REVERSE_LINKS: (columns, rows)}, nodes)
    graph.ndata["x"] = {"row": torch.tensor(view.rows.integrated), "column": torch.tensor(view.columns.integrated)}
    return graph.to(context.device)


@cache
def load_pyg() -> Any:
    """Import PyTorch Geometric in a way that lets its layers be built on Python 3.15. `hetero_data` does this too.

    Returns
    -------
    module
    """
    with warnings.catch_warnings(action="ignore"), collector_paused():  # it warns of its own use of TorchScript
        import torch_geometric

    # PyG 2.8 reads its layers' type hints by a private call of `typing`, which 3.15 has changed.
    torch_geometric.inspector.eval_type = torch_geometric.nn.sequential.eval_type = evaluated
    return torch_geometric


@cache
def load_dgl(device: str | torch.device = "cpu") -> Any:
    """Import DGL in a way that works with today's torch. After this, `import dgl` works too.

    Parameters
    ----------
    device : str
        Where it is to run.

    Returns
    -------
    module or None
        None if DGL is absent, or was built without support for the device.
    """
    if importlib.util.find_spec("dgl") is None:
        return None
    prepare_dgl_import()
    try:
        with warnings.catch_warnings(action="ignore"), collector_paused():
            import dgl

            dgl.ops.copy_u_sum(dgl.graph(([0], [0])).to(device), torch.ones(1, 1, device=device))
    except Exception:  # a build for another torch, system or device fails in many ways
        return None
    return dgl


def _index(pairs: Pairs) -> Tensor:
    return torch.stack([torch.tensor(nodes) for nodes in pairs])
