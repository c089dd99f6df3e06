from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import imbfw
from imbfw.core.data.columns import Cells, Column
from imbfw.core.data.edges import Edges
from imbfw.core.ensemble.representation import Context
from imbfw.plugins import EdgeAggregates
from imbfw.plugins.representations import incidence
from imbfw.plugins.representations.triangles import affordable_partners, triangles

RAW = EdgeAggregates(scaled=False)
COLUMNS = Column("amount"), Column("type", ("card", "wire"))
TRANSFERS = np.array(
    [  # source, target, amount, type, time
        [0, 1, 10, 0, 1],
        [0, 1, 30, 1, 2],
        [0, 2, np.nan, 1, 8],
        [1, 0, 5, 0, 7],
        [1, 3, 4, np.nan, 9],
        [3, 0, 15, 0, 11],
        [3, 3, 1, 0, np.nan],
    ]
)


def rows_of(edges, n_nodes=5):
    view = imbfw.View.of(np.ones((n_nodes, 1)), imbfw.Neighbourhood.from_edges(edges.ends, n_nodes))
    part = imbfw.Part.whole(replace(view, edge_list=edges))
    return Context(np.array([0]), np.array([0]), 2, train=part).rows(part)


def edges_of(table, columns=COLUMNS, directed=True):
    return Edges(table[:, :2].T.astype(int), directed, Cells(table[:, 2:4], columns), table[:, 4])


def named(rows):
    return dict(zip(RAW.column_names(rows.context.learnt_by(RAW)), rows[RAW].T.tolist(), strict=True))


def random_transfers(n_nodes=60, count=900, types=2):
    rng = np.random.default_rng(0)
    ends, kinds = rng.integers(n_nodes, size=(count, 2)), rng.integers(types, size=count)
    return np.column_stack([ends, rng.lognormal(size=count), kinds, rng.integers(30, size=count)])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("outgoing edges", [3, 2, 0, 2, 0]),
        ("incoming edges", [2, 2, 1, 2, 0]),
        ("distinct partners of outgoing edges", [2, 2, 0, 1, 0]),
        ("most outgoing edges with one partner", [2, 1, 0, 1, 0]),
        ("most outgoing edges at the other end of incoming edges", [2, 3, 3, 2, 0]),
        ("reciprocity", [1 / 3, 1 / 2, 0, 0, 0]),
        ("self-loops", [0, 0, 0, 1, 0]),
        ("cycles of three", [1, 1, 0, 1, 0]),
        ("clustering coefficient", [1 / 3, 1, 0, 1, 0]),
        ("mean amount of outgoing edges", [20, 4.5, 0, 8, 0]),
        ("deviation in amount of incoming edges", [5, 10, 0, 1.5, 0]),
        ("share of outgoing edges without amount", [1 / 3, 0, 0, 0, 0]),
        ("outgoing edges with type wire", [2, 0, 0, 0, 0]),
        ("total amount of incoming edges with type card", [20, 10, 0, 1, 0]),
        ("balance of incoming and outgoing amount", [-1 / 3, 31 / 49, 0, -11 / 21, 0]),
        ("mean time between outgoing edges", [3.5, 2, 0, 0, 0]),
        ("shortest time for 3 edges", [4, 6, 10, 10, 10]),
        ("shortest wait from an incoming to an outgoing edge", [1, 5, 10, 2, 10]),
    ],
)
def test_statistics_worked_by_hand(name, expected):
    assert named(rows_of(edges_of(TRANSFERS)))[name] == pytest.approx(expected)


def test_new_data_gets_the_same_columns_whatever_its_order_numbering_and_epoch(monkeypatch):
    table, scaled = random_transfers(), EdgeAggregates()
    expected = (rows := rows_of(edges_of(table), 60))[scaled]
    rng = np.random.default_rng(1)
    table, places = rng.permutation(table), rng.permutation(60)
    cells = Cells(
        np.column_stack([2 - table[:, 3], table[:, 2]]), (Column("type", ("new", "wire", "card")), COLUMNS[0])
    )
    later = rows_of(Edges(places[table[:, :2].T.astype(int)], True, cells, table[:, 4] + 1e9), 60)
    monkeypatch.setattr(incidence, "BLOCK", 100)

    np.testing.assert_allclose(scaled.transform(rows.context.learnt_by(scaled), later)[places], expected, atol=1e-5)


def test_undirected_edges_count_alike_from_either_end():
    table = random_transfers()
    ordered = np.column_stack([np.sort(table[:, :2]), table[:, 2:]])

    found, expected = (rows_of(edges_of(one, directed=False), 60)[RAW] for one in (ordered, table))

    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_a_plain_graph_gives_what_its_bare_edges_do():
    rows = rows_of(Edges(np.array([[0, 0, 1, 2], [1, 2, 2, 3]])))
    part = imbfw.Part.whole(replace(rows.view, edge_list=None))

    found = named(replace(rows.context, train=part, learnt={}).rows(part))

    assert found == named(rows)
    assert (found["edges"], found["triangles"]) == ([2, 2, 3, 1, 0], [1, 1, 1, 0, 0])


def test_columns_do_not_grow_with_the_types():
    def width(types):
        columns = COLUMNS[0], Column("type", tuple(map(str, range(types))))
        return rows_of(edges_of(random_transfers(types=types), columns), 60)[RAW].shape[1]

    assert width(10) == width(500)


@pytest.mark.parametrize("kept", [slice(0), slice(None)])
def test_values_are_finite_with_no_edges_or_huge_amounts(kept):
    table = TRANSFERS * [1, 1, 1e300, 1, 1]
    learnt = rows_of(edges_of(table)).context.learnt_by(RAW)

    assert np.isfinite(EdgeAggregates().transform(learnt, rows := rows_of(edges_of(table[kept])))).all()
    assert np.isfinite(rows[EdgeAggregates()]).all()


def test_what_new_edges_lack_is_named():
    learnt = rows_of(edges := edges_of(TRANSFERS)).context.learnt_by(RAW)

    with pytest.raises(imbfw.ImbfwError, match='"amount", the categories "type", the times "time", a direction'):
        RAW.transform(learnt, rows_of(Edges(edges.ends)))


def test_triangles_and_cycles_agree_with_matrix_powers():
    ends = np.unique(np.sort(random_transfers()[:, :2].astype(int)), axis=0)
    ends = np.random.default_rng(0).permuted(ends[ends[:, 0] != ends[:, 1]], axis=1).T
    graph = imbfw.Neighbourhood.from_edges(ends, 60)
    arrows = sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), (60, 60)).toarray()

    closed, cycles = triangles(graph, affordable_partners(graph), ends)

    assert closed.tolist() == (np.linalg.matrix_power(arrows + arrows.T, 3).diagonal() / 2).tolist()
    assert cycles.tolist() == np.linalg.matrix_power(arrows, 3).diagonal().tolist()
