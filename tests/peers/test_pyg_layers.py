from importlib.util import find_spec

import numpy as np
import pytest
import torch
from scipy import sparse
from torch_geometric import nn

import imbfw
from imbfw.core import ops
from imbfw.core.training.batch import Batch
from imbfw.core.training.subgraph import Subgraph
from imbfw.core.training.trainer import as_weights
from imbfw.plugins import GAT, GCN, SGC, GraphSAGE

needs_torch_sparse = pytest.mark.skipif(not find_spec("torch_sparse"), reason="`make test-sparse` builds it")


def reference_layers(backbone, weights):
    """PyG's layers, with our tensors as their parameters."""
    if isinstance(backbone, SGC):
        yield nn.SGConv(9, 3, K=backbone.layers), {"lin.weight": weights["weight"].T, "lin.bias": weights["bias"]}
        return
    for index in range(backbone.layers):
        weight = weights[f"{index}.weight"]
        parameters = {"lin.weight": weight.T, "bias": weights[f"{index}.bias"]}
        if isinstance(backbone, GraphSAGE):
            sent, own = weight.T.chunk(2)
            parameters = {"lin_l.weight": sent, "lin_l.bias": parameters["bias"], "lin_r.weight": own}
            yield nn.SAGEConv(*sent.T.shape), parameters
        elif isinstance(backbone, GCN):
            yield nn.GCNConv(*weight.shape), parameters
        else:
            source, target = weights[f"{index}.attention"][None].unbind(-1)
            layer = nn.GATConv(len(weight), source.shape[2], heads=source.shape[1])
            yield layer, parameters | {"att_src": source, "att_dst": target}


@pytest.mark.parametrize(
    "backend", ["native", pytest.param("torch-sparse", marks=needs_torch_sparse, id="torch_sparse")]
)
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("layers", [1, 2, 4])
@pytest.mark.parametrize(
    ("kind", "settings"), [(GCN, {}), (SGC, {}), (GraphSAGE, {}), (GAT, {}), (GAT, {"hidden": 12, "heads": 3})]
)
def test_outputs_and_gradients_match(kind, settings, layers, storage, backend):
    rng = np.random.default_rng(0)
    graph = imbfw.Neighbourhood.from_edges(rng.integers(55, size=(2, 70)), 60)
    features = (rng.normal(size=(60, 9)) * (rng.random((60, 9)) < 0.4)).astype(np.float32)
    rows = np.array([59, 3, 20, 41, 7])
    backbone = kind(layers=layers, **settings)
    initial = {name: rng.normal(0, 0.4, array.shape) for name, array in backbone.initial_weights(9, 3, rng).items()}
    weights = {name: weight.requires_grad_() for name, weight in as_weights(initial, "cpu").items()}
    view = imbfw.View(storage(features), graph, np.arange(60))

    ours = backbone.forward(weights, Batch(Subgraph(view, rows, layers, backend=backend))).logits

    theirs, edges = torch.from_numpy(features), torch.from_numpy(np.stack([graph.indices, graph.owners]))
    activation = torch.nn.functional.elu if kind is GAT else torch.relu
    for index, (layer, parameters) in enumerate(reference_layers(backbone, weights)):
        theirs = torch.func.functional_call(layer, parameters, (activation(theirs) if index else theirs, edges))
    upstream = torch.from_numpy(rng.normal(size=(5, 3)).astype(np.float32))
    found, expected = ([out, *torch.autograd.grad(out, weights.values(), upstream)] for out in (ours, theirs[rows]))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_attention_on_a_directed_graph_matches():
    torch.manual_seed(0)
    layer = nn.GATConv(5, 4, heads=3, add_self_loops=False)
    present = np.random.default_rng(0).random((40, 40)) < 0.2
    present[0], present[1] = True, False
    matrix = ops.SparseMatrix(sparse.csr_array(present.astype(np.float32)))
    x, upstream = torch.randn(40, 5, requires_grad=True), torch.randn(40, 12)

    values = layer.lin(x).view(40, 3, 4)
    ours = ops.attend(matrix, values, (values * layer.att_src).sum(2), (values * layer.att_dst).sum(2), layer.bias)

    theirs = layer(x, matrix.entries[0].flip(0))
    torch.testing.assert_close(*([out, *torch.autograd.grad(out, x, upstream)] for out in (ours, theirs)))


@needs_torch_sparse
@pytest.mark.parametrize("backbone", ["gcn", "sgc", "gat"])
def test_a_pipeline_learns_on_torch_sparse(as_dataset, small_graph, backbone):
    method = {"use": "gnn", "backbone": backbone, "backend": "torch-sparse", "epochs": 60}

    assert imbfw.run(imbfw.Pipeline(datasets=[as_dataset(small_graph)], methods=[method])).scores.accuracy[0] > 0.85
