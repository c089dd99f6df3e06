import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import imbfw
from imbfw.core.reading.alike import describe, read_alike
from imbfw.core.reading.load import read_data
from imbfw.plugins import Graph

NODES = "id,size,fraud\na,1,no\nb,2,yes\nc,3,no\nd,4,yes\n"
TRANSFERS = """sender,receiver,amount,type,date
a,b,10.5,wire,1970-01-02
a,b,30,card,1970-01-03
c,a,,wire,1970-01-09
b,c,5.25,card,1970-01-08
d,d,1,card,1970-01-12
"""
EXPECTED = [
    (0, 1, 1, {"amount": 10.5, "type": "wire"}),
    (0, 1, 2, {"amount": 30, "type": "card"}),
    (1, 2, 7, {"amount": 5.25, "type": "card"}),
    (2, 0, 8, {"type": "wire"}),
    (3, 3, 11, {"amount": 1, "type": "card"}),
]


@pytest.fixture
def read(tmp_path):
    def read(edges, nodes=NODES, like=None, **settings):
        paths = tmp_path / "nodes.csv", tmp_path / "edges.csv"
        for path, text in zip(paths, (nodes, edges), strict=True):
            path.write_text(text)
        return read_alike(describe(like), *paths, **settings) if like else read_data(*paths, **settings)

    return read


def listed(data):
    edges = data.edge_list

    def row(index):
        cells = {
            name: (edges.attributes.values[index, at], one.categories) for name, (at, one) in edges.columns.items()
        }
        known = {
            name: kinds[int(value)] if kinds else value for name, (value, kinds) in cells.items() if value == value
        }
        return *edges.ends[:, index].tolist(), None if edges.time is None else edges.time[index], known

    return sorted(map(row, range(edges.ends.shape[1])), key=lambda one: one[:3])


def frame():
    return pd.read_csv(io.StringIO(TRANSFERS), parse_dates=["date"])


def many_nodes(ids):
    return "id,size,fraud\n" + "".join(f"{one},{row % 7 / 2},{row % 2}\n" for row, one in enumerate(ids))


def test_direction_repeats_times_and_attributes_are_kept_and_said(read):
    data = read(TRANSFERS)

    assert listed(data) == EXPECTED
    assert 'Kept 5 directed edges; time from "date"; attributes: "amount", "type".' in data.description
    assert data.graph.degrees.tolist() == [2, 2, 2, 0]


@pytest.mark.parametrize(
    "text",
    [
        "Transfers\n\n" + TRANSFERS,
        TRANSFERS.replace(",", ";").replace(".", ","),
        TRANSFERS.replace("30,card", "30,Card"),
        frame().to_csv(),
        frame().iloc[::-1, ::-1].to_csv(index=False),
    ],
)
def test_other_spellings_of_the_file_give_the_same(read, text):
    assert listed(read(text)) == EXPECTED


@pytest.mark.parametrize("way", ["frame", "networkx", "parquet", "xlsx"])
def test_other_holders_give_the_same(tmp_path, way):
    nodes, edges = pd.read_csv(io.StringIO(NODES)), frame()
    if way == "networkx":
        edges = nx.from_pandas_edgelist(edges, "sender", "receiver", True, nx.MultiDiGraph)
    if way in ("frame", "networkx"):
        data = Graph(graph=edges, x=nodes).load()
    else:
        (tmp_path / "nodes.csv").write_text(NODES)
        (edges.to_parquet if way == "parquet" else edges.to_excel)(path := tmp_path / f"edges.{way}", index=False)
        data = read_data(tmp_path / "nodes.csv", path)

    assert listed(data) == EXPECTED


def test_a_list_that_networkx_wrote_keeps_its_attributes(read):
    data = read("a b {'weight': np.float64(2.5), 'kind': 'x, y'}\nb c {}\nc a {'weight': 1}\n")

    assert listed(data) == [
        (0, 1, None, {"weight": 2.5, "kind": "x, y"}),
        (1, 2, None, {}),
        (2, 0, None, {"weight": 1}),
    ]


def test_arrays_of_an_archive_are_attributes(tmp_path):
    columns = {"edge_attr": [[0.5, 1], [2, 3], [4, 5]], "edge_type": [7, 8, 7], "edge_time": [3, 1, 2]}
    np.savez(tmp_path / "g.npz", x=np.eye(3), y=[0, 1, 0], edge_index=[[0, 1, 2], [1, 2, 0]], **columns)

    assert listed(read_data(tmp_path / "g.npz"))[0] == (
        0,
        1,
        3,
        {"edge_attr[0]": 0.5, "edge_attr[1]": 1, "edge_type": "7"},
    )


@pytest.mark.parametrize("holder", [np.array, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize(("back", "count", "directed"), [(2, 2, False), (9, 4, True)])
def test_a_matrix_gives_weights_and_is_undirected_if_symmetric(holder, back, count, directed):
    data = Graph(graph=holder([[0, 2, 0], [back, 0, 3], [0, 3, 0]]), x=np.eye(3), y=[0, 1, 0]).load()

    assert (data.edge_list.directed, len(listed(data))) == (directed, count)
    assert listed(data)[0] == (0, 1, None, {"weight": 2})


@pytest.mark.parametrize("way", ["number", "text", "falling", "row", "both ways", "networkx"])
def test_how_an_undirected_list_is_stored_gives_no_direction(read, way):
    rng = np.random.default_rng(0)
    ids, graph = (
        rng.permutation(200).tolist(),
        nx.Graph(np.unique(rng.integers(200, size=(600, 2)), axis=0)[::-1].tolist()),
    )
    keys = {"number": int, "text": str, "falling": lambda one: -one, "row": ids.index}
    pairs = [sorted(pair, key=keys[way]) for pair in graph.edges] if way in keys else list(graph.edges)
    pairs += [pair[::-1] for pair in pairs if pair[0] != pair[1]] * (way == "both ways")
    text = "source,target\n" + "".join(
        f"{a},{b}\n" for a, b in (pairs if way == "networkx" else rng.permutation(pairs))
    )

    data, told = read(text, many_nodes(ids)), read(text, many_nodes(ids), directed=True)

    assert f"Kept {len(graph.edges)} undirected edges, since" in data.description
    assert (
        data.checksum == read("".join(f"{b},{a}\n" for a, b in graph.edges), many_nodes(ids), directed=False).checksum
    )
    assert (told.edge_list.directed, told.edge_list.ends.shape[1]) == (True, len(pairs))


@pytest.mark.parametrize("count", [200, 11_000])
def test_columns_that_tell_file_order_or_the_label_are_left_out(read, count):
    rng, rows = np.random.default_rng(0), np.arange(count)
    edges = pd.DataFrame({"seq": rows**2, "tx_id": rows // 2, "hash": [f"h{row:x}" for row in rows], "Fraud": rows % 2})
    edges[["source", "target"]] = rng.integers(50, size=(count, 2))
    edges = edges.assign(step=rows, amount=rows, bank_id=rows % 3, fee=rng.random(count))

    data = read(edges.to_csv(index=False), many_nodes(range(50)), edge_ignore="fee")

    assert {name: one.kind for name, (_, one) in data.edge_list.columns.items()} == {
        "amount": "number",
        "bank_id": "category",
    }
    assert data.edge_list.time.tolist() == rows.tolist()
    assert (
        """left out as ids: "seq", "tx_id", "hash"; left out as the nodes' label: "Fraud"; ignored: "fee"."""
        in data.description
    )


def test_attributes_stay_with_their_edges_when_unknown_ids_are_dropped(read):
    assert listed(read(TRANSFERS.replace("c,a,", "x,a,3,card,1970-01-01\nc,a,"), unknown_ids="drop")) == EXPECTED


def test_unix_times_under_a_like_name_date_the_edges(read):
    data = read("from,to,travel_time,block_time\na,b,5,1600000000000\nb,a,7,\n")

    assert 'time from "block_time"; attributes: "travel_time".' in data.description


def test_a_list_without_a_header_is_dated_by_its_unix_times(read):
    assert listed(read("a b 2 1600000000\nb a 3 1600000050\n"))[1] == (1, 0, 1600000050, {"column 2": 3})


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (TRANSFERS.replace("10.5", "ten"), {}, r'line 2, column "amount": "ten" is not a number.*`edge_ignore`'),
        (TRANSFERS, {"edge_time": "type"}, r'column "type": "\w+" is not a date'),
        (TRANSFERS, {"edge_time": "dat"}, 'Did you mean "date"'),
        (TRANSFERS, {"edge_ignore": "sender"}, "one of the edges' two ends"),
        (TRANSFERS, {"time": "size"}, "one holds dates and the other numbers"),
    ],
)
def test_a_column_that_cannot_be_read_is_named(read, text, settings, message):
    with pytest.raises(imbfw.ImbfwError, match=message):
        read(text, **settings)


@pytest.mark.parametrize(
    "text",
    [
        frame().iloc[:, ::-1].assign(extra="x").rename(columns=str.upper).to_csv(index=False),
        frame().to_csv(index=False, header=False),
    ],
)
def test_new_edges_are_read_as_the_fitted_ones(read, text):
    assert listed(read(text, like=read(TRANSFERS))) == EXPECTED


def test_new_edges_keep_the_fitted_direction_and_lacking_columns_are_named(read):
    data = read("sender,receiver,type\na,b,7\nb,c,8\n", like=read(TRANSFERS))

    assert listed(data) == [(0, 1, None, {"type": "7"}), (1, 2, None, {"type": "8"})]
    assert """2 directed edges; attributes: "type"; without the model's "amount", "date".""" in data.description
