import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

from imbfw import ImbfwError
from imbfw.plugins import Graph, Table

X, Y = np.array([[1.5, 2], [3, 4], [5, 6], [7, 8]]), np.array([1, 0, -1, 0])
EDGES = np.array([[0, 1, 1, 2], [1, 0, 1, 3]])  # a repeat, a loop, and an edge stored one way
ADJACENCY = sparse.coo_array((np.ones(4), EDGES), (4, 4))


def networkx():
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(zip("abcd", [{"label": 1}, {"label": 0}, {}, {"label": 0}], strict=True))
    nx.set_node_attributes(graph, dict(zip("abcd", X, strict=True)), "x")
    graph.add_edges_from(["ab", "ba", "bb", "cd"])
    return {"graph": graph}


SOURCES = {
    "networkx": networkx,
    "networkx with arrays": lambda: networkx() | {"x": X},
    "scipy": lambda: {"graph": ADJACENCY.tocsr(), "x": sparse.csr_matrix(X), "y": Y},
    "torch": lambda: {"graph": torch.tensor(ADJACENCY.toarray()).to_sparse(), "x": torch.tensor(X), "y": Y},
    "pairs": lambda: {"graph": EDGES.T, "x": pd.DataFrame(X), "y": pd.Series([1, 0, None, 0], dtype="Int64")},
}


@pytest.mark.parametrize("source", SOURCES)
def test_a_graph_from_objects(source):
    data = Graph(**SOURCES[source]()).load()

    assert (data.features.tolist(), data.labels.tolist()) == (X.tolist(), Y.tolist())
    assert (data.graph.indptr.tolist(), data.graph.indices.tolist()) == ([0, 1, 2, 3, 4], [1, 0, 3, 2])


def test_a_networkx_graph_without_features():
    data = Graph(graph=nx.karate_club_graph(), label="club").load()

    assert (data.structural_features, data.classes) == (True, ("Mr. Hi", "Officer"))


def test_a_data_frame_of_every_type():
    columns = {
        "flag": [True, False],
        "small": np.array([1, 2], np.uint8),
        "gap": pd.array([None, 3], "Int64"),
        "day": pd.to_datetime(["1970-01-03", None]),
        "level": pd.Categorical([20, 10]),
        "class": ["b", "a"],
    }

    data = Table(x=pd.DataFrame(columns)).load()

    np.testing.assert_array_equal(data.features, [[1, 1, np.nan, 2, 1], [0, 2, 3, np.nan, 0]])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Table(), "names no data"),
        (lambda: Table(x=X), "no labels"),
        (lambda: Table(x=X, y=[0, 1]), "4 rows"),
        (lambda: Graph(graph=[[0], [4]], x=X, y=Y), "there are 0 to 3"),
        (lambda: Graph(graph=sparse.eye(3), x=X, y=Y), "4 × 4"),
        (lambda: Graph(graph=EDGES), "labels"),
    ],
)
def test_a_mistake_is_named(make, message):
    with pytest.raises(ImbfwError, match=message):
        make().load()
