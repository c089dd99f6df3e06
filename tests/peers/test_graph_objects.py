import pytest
import torch
from torch_geometric.data import Data

from imbfw.plugins import Graph

X, Y = torch.tensor([[1.5, 2], [3, 4], [5, 6], [7, 8]]), torch.tensor([1, 0, -1, 0])
EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 1, 3]])  # a repeat, a loop, and an edge stored one way


def pyg():
    return Graph(graph=Data(x=X, y=Y, edge_index=EDGES))


def torch_sparse():
    adjacency = pytest.importorskip("torch_sparse").SparseTensor.from_edge_index(EDGES, sparse_sizes=(4, 4))
    return Graph(graph=adjacency, x=X, y=Y)


@pytest.mark.parametrize("source", [pyg, torch_sparse])
def test_a_graph_from_a_peers_object(source):
    data = source().load()

    assert (data.features.tolist(), data.labels.tolist()) == (X.tolist(), Y.tolist())
    assert (data.graph.indptr.tolist(), data.graph.indices.tolist()) == ([0, 1, 2, 3, 4], [1, 0, 3, 2])


def test_pyg_gives_its_edges_attributes_once_for_both_directions():
    ends, weights = torch.tensor([[0, 1, 2, 1], [1, 2, 1, 0]]), torch.tensor([2.0, 3, 3, 2])
    graph = Data(x=X, y=Y, edge_index=ends, edge_weight=weights, edge_label=torch.arange(4))

    edges = Graph(graph=graph).load().edge_list

    assert (edges.directed, edges.ends.tolist(), list(edges.columns)) == (False, [[0, 1], [1, 2]], ["edge_weight"])
    assert edges.attributes.values.tolist() == [[2], [3]]
