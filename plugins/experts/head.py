"""Experts that are layers of weights with ReLU between them. Whatever trains one, numpy alone predicts."""

import numpy as np
from scipy.special import softmax

from imbfw.core.base.arrays import Arrays, Floats, Matrix
from imbfw.core.ensemble.expert import Expert
from imbfw.core.ensemble.representation import Rows
from imbfw.core.neighbours.propagation import averaging, pagerank

type Layers = list[tuple[Floats, Floats]]
"""Each a weight [outputs, inputs, width] and a bias [outputs, width]."""

RESTART, STEPS = 0.5, 3


class Head(Expert):
    smoothed: bool = False
    """On a graph, spread its probabilities along the edges."""

    @property
    def reads_edges(self) -> bool:
        return self.smoothed

    def scores(self, learnt: Arrays, x: Matrix) -> Floats:
        x = x[:, learnt["used"]] if "used" in learnt else x
        found = np.array([x @ weight for weight in learnt["0.weight"]]) + learnt["0.bias"][:, None]
        if "1.weight" in learnt:
            found = np.maximum(found, 0) @ learnt["1.weight"] + learnt["1.bias"][:, None]
        return found

    def predict(self, learnt: Arrays, rows: Rows) -> Floats:
        """On a graph, the roots of its probabilities: from few labels, its logits are far too sure."""
        if rows.view.graph is None:
            return super().predict(learnt, rows)
        found = softmax(super().predict(learnt, rows.everyone if self.smoothed else rows), axis=2)
        if self.smoothed:
            spread = pagerank(averaging(rows.view), np.hstack(list(found), dtype=np.float32), RESTART, STEPS)
            found = np.stack(np.hsplit(spread[rows.positions], len(found)))
        return np.sqrt(found / found.sum(axis=2, keepdims=True))


def stored(layers: Layers) -> Arrays:
    return {
        f"{depth}.{name}": array
        for depth, layer in enumerate(layers)
        for name, array in zip(("weight", "bias"), layer, strict=True)
    }
