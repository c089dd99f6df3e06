import numpy as np
import pytest

from imbfw import ImbfwError, Neighbourhood


def test_edges_become_undirected_without_loops_or_repeats():
    graph = Neighbourhood.from_edges([[0, 0, 2, 2], [1, 1, 2, 1]], 4)

    assert (graph.indptr.tolist(), graph.indices.tolist()) == ([0, 1, 3, 4, 4], [1, 0, 2, 1])


@pytest.mark.parametrize("edges", [[[0], [4]], [[-1], [0]], [[0.5], [1]], [[0, 1], [1, 2], [2, 3]]])
def test_faulty_edges_are_refused(edges):
    with pytest.raises(ImbfwError, match="edge_index"):
        Neighbourhood.from_edges(edges, 4)


def test_an_induced_graph_is_renumbered():
    path = Neighbourhood.from_edges([[0, 1, 2], [1, 2, 3]], 4)

    assert path.induced(np.array([3, 0, 2])).matrix().toarray().tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]


def test_thinning_drops_both_directions_of_the_given_share():
    rng = np.random.default_rng(0)
    graph = Neighbourhood.from_edges(rng.integers(2000, size=(2, 10_000)), 2000)

    thinned = graph.thinned(0.3, rng).matrix()

    assert thinned.nnz / len(graph.indices) == pytest.approx(0.7, abs=0.02)
    assert (thinned != thinned.T).nnz == 0


@pytest.mark.parametrize("hops", [1, 2, 4])
def test_reach_follows_edges_that_run_one_way(hops):
    rng = np.random.default_rng(0)
    graph = Neighbourhood.from_lists(rng.integers(40, size=(40, 2)), None, 40)
    rows, among = rng.permutation(40)[:15], rng.permutation(40)[:25]
    reached = np.linalg.matrix_power(graph.matrix().toarray() + np.eye(40), hops) * (1 - np.eye(40)) > 0

    np.testing.assert_array_equal(graph.within(hops, rows, among).matrix().toarray(), reached[rows][:, among])
