"""Personalised PageRank of wide or sparse values, a few columns at a time."""

import math

import numpy as np

from imbfw.core.base.arrays import Floats, Matrix, dense
from imbfw.core.data.task import View
from imbfw.core.neighbours.propagation import averaging, normalised, operator, pagerank
from imbfw.core.ops.smoothing import EdgeOperator
from imbfw.core.training.edge_weights import WeightedGraph

COLUMNS_AT_ONCE = 64
TOLERANCE = 0.005


def diffuse(view: View, values: Matrix, restart: float, steps: int | None = None) -> Floats:
    """By default, for as many steps as it takes to settle."""
    steps = math.ceil(math.log(TOLERANCE) / math.log(1 - restart)) if steps is None else steps
    diffused = np.empty(values.shape, np.float32)
    edges = _weighted(view.graph) if isinstance(view.graph, WeightedGraph) else averaging(view)
    for first in range(0, values.shape[1], COLUMNS_AT_ONCE):
        columns = slice(first, first + COLUMNS_AT_ONCE)
        start = np.ascontiguousarray(dense(values[:, columns]), np.float32)
        diffused[:, columns] = pagerank(edges, start, restart, steps)
    return diffused


def _weighted(graph: WeightedGraph) -> EdgeOperator:
    matrix = normalised(graph.matrix())
    matrix.data *= graph.factors(matrix.tocoo().row, matrix.indices, symmetric=True)
    return operator(matrix)
