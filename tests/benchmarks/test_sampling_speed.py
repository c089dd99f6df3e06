"""Drawing the two layers of a mini-batch, beside both of torch-sparse's samplers."""

import numpy as np
import pytest
import torch

from imbfw import plugins
from imbfw.core import ops

pytest.importorskip("torch_sparse")
pytestmark = pytest.mark.peers


@pytest.fixture(scope="module", params=["coauthor-cs", "2000000x40"])
def graph(request):
    """(indptr, indices), as the int64 that torch-sparse needs."""
    if request.param == "coauthor-cs":
        request.getfixturevalue("real_data")
        matrix = plugins.CoauthorCS().load().graph.matrix()
        return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    rng, nodes = np.random.default_rng(0), 2_000_000
    degrees = 20 + (30 * rng.pareto(2.5, nodes)).astype(np.int64)
    return np.append(0, degrees.cumsum()), rng.integers(nodes, size=degrees.sum())


@pytest.mark.parametrize("fan_outs", [(10, 10), (25, 10)], ids=str)
def test_sampling(race, graph, fan_outs):
    seeds = np.random.default_rng(0).permutation(len(graph[0]) - 1)[:1024]
    indptr, indices, outputs = (torch.from_numpy(array) for array in (*graph, seeds))

    def ours():
        nodes = seeds
        for layer, fan_out in enumerate(fan_outs):
            nodes = ops.sample_neighbours(*graph, nodes, fan_out, layer).nodes
        return nodes

    def layer_by_layer():
        nodes = outputs
        for fan_out in fan_outs:
            nodes = torch.ops.torch_sparse.sample_adj(indptr, indices, nodes, fan_out, False)[2]
        return nodes

    def in_one_call():
        return torch.ops.torch_sparse.neighbor_sample(indptr, indices, outputs, fan_outs, False, True)[0]

    def about_as_many_nodes(nodes, theirs):
        np.testing.assert_array_equal(theirs[:1024], nodes[:1024])
        assert len(theirs) == pytest.approx(len(nodes), rel=0.15)

    race(ours, {"sample_adj": layer_by_layer, "neighbor_sample": in_one_call}, 2, about_as_many_nodes)
