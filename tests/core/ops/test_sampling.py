from itertools import combinations

import numpy as np
import pytest
import scipy.sparse
import scipy.stats
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from imbfw.core import ops
from imbfw.core.base.errors import ImbfwError


def skewed_graph(rng, nodes, entries):
    rows = (nodes * rng.random(entries) ** 6).astype(int)
    return scipy.sparse.csr_array((np.ones(entries), (rows, rng.integers(nodes, size=entries))), (nodes, nodes))


@pytest.mark.parametrize("container", [np.array, np.int32, torch.tensor])
def test_outputs_come_first_and_other_nodes_in_the_order_met(container):
    block = ops.sample_neighbours(container([0, 2, 2, 5, 5]), container([3, 2, 1, 0, 3]), container([2, 0, 2]), None)

    assert [part.tolist() for part in block] == [[2, 0, 2, 1, 3], [0, 3, 5, 8], [3, 1, 4, 4, 0, 3, 1, 4]]
    assert type(block.nodes) is type(container([0]))


@settings(max_examples=40)
@given(st.sampled_from([1, 60, 9000]), st.sampled_from([0, 1, 40]), st.sampled_from([0, 1, 7, 90, None]), st.integers())
def test_rows_hold_different_true_neighbours(nodes, count, fan_out, seed):
    rng = np.random.default_rng(abs(seed))
    graph, outputs = skewed_graph(rng, nodes, 20_000), rng.permutation(min(nodes, 50))[:count]

    block = ops.sample_neighbours(graph.indptr, graph.indices, outputs, fan_out, seed)

    assert block.nodes[: len(outputs)].tolist() == outputs.tolist()
    assert sorted(block.nodes) == sorted({*outputs, *block.nodes[block.indices]})
    for row, node in enumerate(outputs):
        drawn = block.nodes[block.indices[block.indptr[row] : block.indptr[row + 1]]]
        neighbours = graph.indices[graph.indptr[node] : graph.indptr[node + 1]]
        assert len(np.intersect1d(drawn, neighbours)) == len(drawn) == len(neighbours[:fan_out])


@pytest.mark.parametrize(("degree", "fan_out"), [(6, 3), (64, 5), (70, 9), (70, 50)])
def test_each_pair_of_neighbours_is_drawn_equally_often(degree, fan_out):
    nodes = 4000
    block = ops.sample_neighbours(
        np.arange(nodes + 1) * degree, np.tile(np.arange(degree), nodes), np.arange(nodes), fan_out
    )

    drawn = np.eye(degree)[block.indices.reshape(nodes, fan_out)].sum(axis=1)
    together = [(drawn[:, a] * drawn[:, b]).sum() for a, b in combinations(range(degree), 2)]
    lowest, highest = scipy.stats.binom(nodes, fan_out * (fan_out - 1) / degree / (degree - 1)).interval(1 - 1e-6)
    assert lowest <= min(together) <= max(together) <= highest


def test_the_seed_decides_the_draw_and_the_thread_count_does_not(on_thread_counts):
    graph = skewed_graph(np.random.default_rng(0), 5000, 200_000)

    def draw(seed):
        return ops.sample_neighbours(graph.indptr, graph.indices, np.arange(4000), 10, seed)

    np.testing.assert_equal(on_thread_counts(lambda: draw(1)), [draw(1)] * 3)
    assert not np.array_equal(draw(1).indices, draw(2).indices)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [0], [1], 1), "outputs must be at least 0 and below 1, but one is 1"),
        (([], [], [0], 1), "indptr must rise"),
        (([0, 1], [5], [0], 1), "indices must be"),
        (([0, 2], [0], [0], 1), "indptr must rise"),
        (([0, 1], [0], [0], -1), "fan_out must be at least 0"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ImbfwError, match=message):
        ops.sample_neighbours(*arguments)
