"""A node described by its neighbours' labels, and never by its own."""

from typing import ClassVar

import numpy as np

from imbfw.core.base.arrays import Arrays, Matrix, dense
from imbfw.core.ensemble.representation import Representation, Rows
from imbfw.core.neighbours.propagation import summing
from imbfw.plugins.representations.propagated import Hops


class NeighbourLabels(Representation):
    """For each class, the count of labelled neighbours; then for each, its share at the end of two-step walks."""

    reads_edges: ClassVar[bool] = True
    reads_labels: ClassVar[bool] = True
    words: ClassVar[str] = "the labels of neighbours"

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        graph, labels, edges = rows.view.edges, rows.known_labels, summing(rows.view)
        counts = graph.label_histogram(labels, rows.context.n_classes).astype(np.float32)
        per_neighbour = (1 / (graph.degrees + 1)).astype(np.float32)[:, None]
        ends, labelled = edges @ (counts * per_neighbour), np.flatnonzero(labels >= 0)
        ends[labelled, labels[labelled]] -= (edges @ per_neighbour)[labelled, 0]  # the walks that come back
        ends[ends < 1e-5] = 0  # what rounding leaves of them
        ends /= ends.sum(axis=1, keepdims=True) + 0.5
        return np.hstack([counts, ends])


class NeighbourClasses(Representation):
    """A node's features beside the mean and the damped sum of its neighbours' classes, known or else predicted."""

    reads_edges: ClassVar[bool] = True
    reads_labels: ClassVar[bool] = True
    reads_predictions: ClassVar[bool] = True
    words: ClassVar[str] = "the nodes' features and their neighbours' classes"

    source: Representation = Hops(steps=0)
    """The node's features."""

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        own, labels, n_classes = dense(rows[self.source]), rows.known_labels[:, None], rows.context.n_classes
        sums = summing(rows.view) @ np.where(labels >= 0, labels == np.arange(n_classes), rows.probabilities)
        weight = max(1.0, own.shape[1] / (3 * n_classes)) ** 0.5  # so that a wide embedding does not drown them
        shares = sums / np.maximum(sums.sum(axis=1, keepdims=True), 1)
        return np.hstack([own, 4 * weight * shares, 1.5 * weight * np.log1p(sums)])
