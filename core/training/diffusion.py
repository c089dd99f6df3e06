"""Personalised PageRank by sparse products, so that its N × N matrix is never formed."""

import math

import numpy as np
import torch

from imbfw.core.base.arrays import Floats, Matrix, dense
from imbfw.core.data.task import View
from imbfw.core.training.subgraph import Subgraph

COLUMNS_AT_ONCE = 64
TOLERANCE = 0.005


def diffuse(view: View, values: Matrix, restart: float, steps: int | None = None) -> Floats:
    """Iterates H ← (1 − restart) Â H + restart · values from H = values; by default, until it has settled."""
    steps = math.ceil(math.log(TOLERANCE) / math.log(1 - restart)) if steps is None else steps
    (adjacency,) = Subgraph(view, np.arange(len(view)), 1).adjacency
    diffused = np.empty(values.shape, np.float32)
    for first in range(0, values.shape[1], COLUMNS_AT_ONCE):
        columns = slice(first, first + COLUMNS_AT_ONCE)
        state = start = torch.from_numpy(np.array(dense(values[:, columns]), np.float32, order="C"))
        for _ in range(steps):
            state = adjacency.propagate(state).lerp_(start, restart)
        diffused[:, columns] = state.numpy()
    return diffused
