"""How many of the true neighbours an approximate search finds, going by a sample of the rows."""

import numpy as np

from imbfw.core import ops
from imbfw.core.base.arrays import Integers, Matrix
from imbfw.core.base.seeds import generator
from imbfw.core.neighbours.lookup import without_own
from imbfw.core.neighbours.search import Searcher
from imbfw.core.ops import Neighbours

SAMPLE_ROWS = 1000


def sample_lists(x: Matrix, metric: str, p: float, k: int, purpose: str) -> tuple[Integers, Neighbours]:
    """Some rows, and their exact lists. Each `purpose` has a sample of its own, so that tuning flatters no recall."""
    rows = np.sort(generator("recall", purpose).choice(x.shape[0], min(SAMPLE_ROWS, x.shape[0]), replace=False))
    return rows, without_own(ops.knn(x, min(k + 1, x.shape[0]), metric, x[rows], p=p), rows)


def measured_recall(searcher: Searcher, x: Matrix, metric: str, p: float, k: int) -> float:
    """A neighbour that ties with the last true one counts as true."""
    rows, truth = sample_lists(x, metric, p, k, "report")
    found = without_own(searcher.search(x[rows], truth.indices.shape[1] + 1), rows).indices
    # The distances are worked out here, since a plugin's own may be rough.
    distances = [ops.distances(x[its], x[row : row + 1], metric, p=p)[0] for row, its in zip(rows, found, strict=True)]
    return float(np.mean(np.array(distances) <= truth.distances[:, -1:]))
