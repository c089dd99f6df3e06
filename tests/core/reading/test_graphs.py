import networkx as nx
import numpy as np
import pandas as pd
import pytest

from imbfw import ImbfwError, Neighbourhood, ops
from imbfw.core.reading.embedding import spectral_embedding
from imbfw.core.reading.ids import canonical_ids
from imbfw.core.reading.load import read_data
from imbfw.plugins import BlockGraph, Graph

NODES = "size,account,kind\n1.5,007,a\n2.5,7,b\n0.5,NA,\n1.5,x y,a\n"


def pairs(data):
    ids, graph = data.row_ids.tolist(), data.graph
    return {
        (ids[first], ids[second]) for first, second in zip(graph.owners, graph.indices, strict=True) if first < second
    }


@pytest.mark.parametrize(
    "edges",
    [
        "007,7\nNA,x y\n",
        "from,to,weight\n7,007,0.5\n007,7,1\nNA,x y,2\nNA,NA,1\n",
        "\ufeffTransfers\n\nsource;target\r\n007 ; 7\r\n\r\nx y;NA",
        "# Directed graph\n# FromNodeId\tToNodeId\n007\t7\nNA\tx y\n",
        ",source,target\n0,007,7\n1,NA,x y\n",
    ],
)
def test_edges_find_the_id_column_and_keep_its_spelling(read, edges):
    data = read(NODES, edges=edges)

    assert pairs(data) == {("007", "7"), ("NA", "x y")}
    assert (data.labels.tolist(), data.features.shape) == ([0, 1, -1, 0], (4, 1))
    assert "unknown" not in data.description


def test_ids_that_are_numbers_are_not_positions(read):
    nodes, edges = "id,x,y\n2,1.5,a\n0,1.5,b\n1,2.5,a\n", "2 0\n1 9\n1 99999999999999999999\n"

    data = read(nodes, edges=edges, unknown_ids="drop")

    assert pairs(data) == {("2", "0")}
    assert '2 edges name an unknown id and are left out, such as "9"' in data.description
    with pytest.raises(ImbfwError, match=r'line 2: "9" is no node.*unknown_ids'):
        read(nodes, edges=edges)


@pytest.mark.parametrize("ids", [("00003", "00001", "00002"), ("3.0", "1.0", "2.0"), ("3", "1", "2")])
@pytest.mark.parametrize("edges", ["3,2\n", "a,b\n3.0,2.0\n", "003,+2\n", "3.000000e+00 2.000000e+00\n"])
def test_a_number_is_one_node_however_it_is_spelled(read, ids, edges):
    nodes = "x,account,y\n1.5,{},a\n1.5,{},b\n2.5,{},a\n".format(*ids)

    assert pairs(read(nodes, edges=edges)) == {(ids[0], ids[2])}


def test_a_spelling_that_fits_two_nodes_is_neither(read):
    with pytest.raises(ImbfwError, match=r'"7\.0" is no node'):
        read(NODES, edges="007,NA\n7.0,NA\n", id="account")
    assert canonical_ids(["007", 7, "08", 9.0, "1e5"]).tolist() == ["007", "7", "8", "9", "1e5"]


@pytest.mark.parametrize(
    ("edges", "settings"),
    [
        ("sep=,\nsource,target,weight\n2,3,1\n", {}),
        ("EdgeId,Source,Target\n0,2,3\n", {}),
        ("Report,,,\nweight,source_bank,sourceNodeId,targetNodeId\n1,1,2,3\n", {}),
        ("step,SENDER_ACCOUNT_ID,amount,RECEIVER_ACCOUNT_ID\n1,2,1,3\n", {}),
        ("when,a,b\n1,2,3\n", {"source": "a", "target": "B"}),
        ("1,2,3\n", {"source": 1, "target": 2}),
        (",0,1\n0,2,3\n", {}),
        ("2 3 {'weight': 0.5, 'via': 'web, mostly'}\n3 2 {}\n", {}),
        ('{"n": 1, "from": 2, "to": 3}\n', {}),
    ],
)
def test_the_ends_are_found_by_their_names(read, edges, settings):
    data = read("id,x,y\n0,1.5,a\n1,1.5,b\n2,2.5,a\n3,2.5,a\n", edges=edges, **settings)

    assert pairs(data) == {("2", "3")}


@pytest.mark.parametrize(
    "edges",
    [
        "src_port,src_ip,dst_port,dst_ip\n1,2,3,4\n",
        "n,a,b\n" + "".join(f"{n},{19 - n},{n // 2 + 3 * (n % 2)}\n" for n in range(20)),
    ],
)
def test_ends_that_may_be_other_columns_are_refused(read, edges):
    with pytest.raises(ImbfwError, match="Set `source` and `target`"):
        read("id,x,y\n" + "".join(f"{n},0.5,{n % 2}\n" for n in range(20)), edges=edges)


def test_nodes_that_are_called_as_the_ends_make_no_header(read):
    assert pairs(read("id,x,y\nsource,1.5,a\ntarget,2.5,b\n", edges="source,target\n")) == {("source", "target")}


def test_an_id_goes_before_the_row_numbers_that_a_program_added(read):
    assert pairs(read(",id,x,y\n0,2,1.5,a\n1,0,1.5,b\n2,1,2.5,a\n", edges="0,2\n")) == {("2", "0")}


BARE = "x,y\n1.5,a\n1.5,b\n2.5,a\n"


@pytest.mark.parametrize(("edges", "settings"), [("0,2\n", {}), ("1,3\n", {}), ("1,3\n", {"count_from": 1})])
def test_without_ids_edges_name_positions(read, edges, settings):
    assert pairs(read(BARE, edges=edges, **settings)) == {(0, 2)}


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (BARE, "1,2\n", "from 0 or from 1"),
        (BARE, "0,3\n", "from 0 or from 1"),
        (BARE.replace("\n1.5,b", "\n,\n1.5,b"), "0,2\n", "line 3: the row is empty"),
        ("id,x,y\n1,1.5,a\n2,1.5,b\n3,2.5,a\n", "0,1\n1,2\n", '"0" is no node'),
        ("id,x,y\nn1,1.5,a\nn2,1.5,b\nn3,2.5,a\n", "0,2\n", "count_from"),
        ("who,x,y\nann,1.5,a\nbo,1.5,b\ncy,2.5,a\n", "0,2\n", "count_from"),
    ],
)
def test_positions_are_never_a_guess(read, nodes, edges, message):
    with pytest.raises(ImbfwError, match=message):
        read(nodes, edges=edges)


SHUFFLED = pd.DataFrame({"size": [2.5, 0.5, 3.5, 1.5], "kind": list("abab")}, [2, 0, 3, 1])
EDGE_FRAME = pd.DataFrame({"weight": [3, 2], "source": [0, 3], "target": [1, 1]})
NETWORK = nx.Graph([(3, 1), (0, 1), (2, 2)])


@pytest.mark.parametrize("graph", [EDGE_FRAME, NETWORK, nx.to_pandas_adjacency(NETWORK)], ids=["edges", "nx", "matrix"])
@pytest.mark.parametrize(
    "nodes",
    [SHUFFLED, SHUFFLED.reset_index(names="id"), SHUFFLED.reset_index(names="who"), SHUFFLED.sort_index()],
    ids=["index", "id", "other column", "counting index"],
)
def test_frames_are_matched_by_id(graph, nodes):
    data = Graph(graph=graph, x=nodes, label="kind").load()

    sizes = data.features[:, 0]
    assert {(sizes[one], sizes[other]) for one, other in zip(data.graph.owners, data.graph.indices, strict=True)} == {
        (0.5, 1.5), (1.5, 0.5), (3.5, 1.5), (1.5, 3.5)
    }  # fmt: skip


def test_labels_on_networkx_nodes_follow_the_frames_index():
    graph = NETWORK.copy()
    nx.set_node_attributes(graph, SHUFFLED["kind"].to_dict(), "label")

    assert Graph(graph=graph, x=SHUFFLED[["size"]]).load().labels.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"graph": [[0, 3], [1, 1]], "x": SHUFFLED}, "ids or their positions"),
        ({"graph": NETWORK, "x": SHUFFLED.iloc[:3]}, "not in the index"),
        ({"graph": NETWORK, "x": np.ones((4, 1)), "y": [0, 1, 0, 1]}, "the two differ"),
    ],
)
def test_objects_that_may_match_in_two_ways_are_refused(settings, message):
    with pytest.raises(ImbfwError, match=message):
        Graph(**settings).load()


def test_an_index_gives_ids_and_is_no_column():
    assert Graph(graph=EDGE_FRAME, x=SHUFFLED, label=-1).load().classes == ("a", "b")
    assert pairs(Graph(graph=EDGE_FRAME, y=SHUFFLED["kind"]).load()) == {("0", "1"), ("3", "1")}


def test_an_array_of_numbers_that_are_no_positions_names_ids():
    data = Graph(graph=np.array([[100, 103, 100], [101, 101, 101]]), x=SHUFFLED.set_index(SHUFFLED.index + 100)).load()

    assert pairs(data) == {("100", "101"), ("103", "101")}


def test_edges_that_join_nothing_are_refused(read):
    with pytest.raises(ImbfwError, match="no edge joins two known nodes"):
        read(NODES, edges="u,v\nv,w\n")


@pytest.mark.parametrize("edges", ["", "from,to\n"])
def test_a_graph_may_have_no_edges(read, edges):
    assert pairs(read(NODES, edges=edges, id="account")) == set()


@pytest.mark.parametrize("ids", [[30, 10, 2**60 + 1], ["c", "a", "b"]])
@pytest.mark.parametrize("suffixes", [("csv", "parquet"), ("parquet", "csv"), ("parquet", "parquet")])
def test_nodes_and_edges_in_different_formats(tmp_path, ids, suffixes):
    frames = pd.DataFrame({"id": ids, "x": 1.5, "y": list("aba")}), pd.DataFrame({"from": ids[:1], "to": ids[2:]})
    paths = [tmp_path / f"{name}.{suffix}" for name, suffix in zip(("nodes", "edges"), suffixes, strict=True)]
    for frame, path in zip(frames, paths, strict=True):
        getattr(frame, f"to_{path.suffix[1:]}")(path, index=False)

    assert pairs(read_data(*paths)) == {(str(ids[0]), str(ids[2]))}


def test_features_from_edges_tell_communities_apart(tmp_path):
    blocks = BlockGraph(nodes=1500, degree=14, homophily=0.85, ratio=5).load()
    np.savez(tmp_path / "graph.npz", y=blocks.labels, edge_index=[blocks.graph.owners, blocks.graph.indices])

    data = read_data(tmp_path / "graph.npz")

    same = data.labels[ops.knn(data.features, 1)[1][:, 0]] == data.labels
    assert data.structural_features
    assert min(same[data.labels == label].mean() for label in range(5)) > 0.7


@pytest.mark.parametrize("edges", [[[0], [1]], [[0, 0, 0], [1, 2, 3]], [[0, 1, 2], [1, 2, 0]]])
@pytest.mark.parametrize("isolated", [0, 60])
def test_features_from_the_edges_of_a_tiny_graph_are_finite(edges, isolated):
    assert np.isfinite(spectral_embedding(Neighbourhood.from_edges(edges, np.max(edges) + 1 + isolated))).all()
