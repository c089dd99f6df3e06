import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import imbfw
from imbfw import Neighbourhood
from imbfw.core.neighbours import ldi as module
from imbfw.core.report.depth import lost_ldi_ratio
from imbfw.plugins import W1, W2, W3

edge_lists = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=25)


@pytest.mark.parametrize(
    ("neighbours", "expected"),
    [
        ([0, 0, 0, 0], 0),
        ([0, 0, 0, 1], 1 / 4),
        ([0, 1, 2, 3], 6**0.5 / 4),
        ([1, 1, 2, 3], 11**0.5 / 4),
        ([1, 1, 2, 2], 3**0.5 / 2),
        ([1, 1, 1, -1], 1),
    ],
)
def test_the_centre_of_a_star(neighbours, expected):
    star = Neighbourhood.from_edges([[0, 0, 0, 0, 0, 1], [1, 2, 3, 4, 0, 0]], 5)  # with a loop and a repeat

    assert imbfw.ldi(star, [0, *neighbours])[0] == pytest.approx(expected)


def test_a_node_with_no_visible_neighbour_takes_a_mean():
    path = Neighbourhood.from_edges([[0, 1], [1, 2]], 6)

    found = imbfw.ldi(path, [0, 0, 1, 0, 2, -1])

    np.testing.assert_allclose(found, [0, 0.5, 1, 0.25, 0.5, np.nan])
    assert imbfw.ldi(Neighbourhood.from_edges([], 2), [0, 1]).tolist() == [0, 0]


@given(edge_lists, st.lists(st.integers(-1, 2), min_size=10, max_size=10), st.integers(1, 4), st.booleans())
def test_hops_count_each_node_in_reach_once(edges, labels, hops, sweep):
    graph, labels = nx.empty_graph(10), np.array(labels)
    graph.add_edges_from(edges)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "ENTRIES_AT_ONCE", 5)
        patch.setattr(module, "VISIT_COST", 1e9 * sweep)
        found = imbfw.ldi(Neighbourhood.from_edges(np.array(edges, int).T, 10), labels, hops)

    for node in np.flatnonzero(labels >= 0):
        seen = [labels[other] for other in nx.ego_graph(graph, node, hops) if other != node and labels[other] >= 0]
        if seen:
            gap = np.bincount(seen, minlength=3) / len(seen) - np.eye(3)[labels[node]]
            assert found[node] == pytest.approx(np.linalg.norm(gap) / 2**0.5)


def test_the_samplers_weights(training_batch):
    train = training_batch([0, 0, 1, -1], [(0, 1), (1, 2), (2, 3)]).train

    np.testing.assert_allclose(W1().weights(train), [1.5, 1.5, 3])
    np.testing.assert_allclose(W2().weights(train), np.exp([0, 0.5, 1]))
    np.testing.assert_allclose(W3(hops=2).weights(train), [1.5, 1.5, 3] * np.exp([0.5, 0.5, 1]))


def test_the_ratio_of_the_nodes_that_depth_loses():
    before, after = np.array([True, True, True, False]), np.array([True, True, False, False])

    assert lost_ldi_ratio(np.array([0.1, 0.2, 0.6, 1]), before, after) == pytest.approx(2)
