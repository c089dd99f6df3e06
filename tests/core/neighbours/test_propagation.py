import numpy as np

from imbfw.core.neighbours.propagation import averaging, pagerank


def test_pagerank_settles_at_the_closed_form(small_graph):
    looped = small_graph.graph.matrix().toarray() + np.eye(150)
    normalised = looped / np.sqrt(np.outer(looped.sum(axis=1), looped.sum(axis=1)))
    values = small_graph.features.astype(np.float32)

    found = pagerank(averaging(small_graph.view()), values, 0.2, 60)

    np.testing.assert_allclose(found, 0.2 * np.linalg.solve(np.eye(150) - 0.8 * normalised, values), atol=1e-4)
