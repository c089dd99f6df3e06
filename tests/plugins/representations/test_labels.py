import numpy as np

import imbfw
from imbfw.core.ensemble.representation import Context
from imbfw.plugins import NeighbourLabels


def test_labels_at_one_and_two_steps_leave_out_the_nodes_own():
    path = imbfw.View.of(np.ones((3, 1)), imbfw.Neighbourhood.from_edges([[0, 1], [1, 2]], 3))
    rows = Context(np.array([0, 2]), np.array([0, 1]), 2).rows(imbfw.Part.whole(path))

    counts, _, two_steps = np.hsplit(rows[NeighbourLabels()], 3)

    assert counts.tolist() == [[0, 0], [1, 1], [0, 0]]
    np.testing.assert_allclose(two_steps, [[0, 0.4], [0, 0], [0.4, 0]], atol=1e-6)
