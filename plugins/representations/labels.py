"""A node described by its neighbours' labels, and never by its own."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix, dense
from imbfw.core.base.seeds import generator
from imbfw.core.ensemble.representation import Representation, Rows
from imbfw.core.neighbours.propagation import summing
from imbfw.plugins.representations.propagated import Hops


class NeighbourLabels(Representation):
    """For each class: the count of labelled neighbours, and its share among them and at the end of two-step walks."""

    reads_edges: ClassVar[bool] = True
    reads_labels: ClassVar[bool] = True
    words: ClassVar[str] = "the labels of neighbours"

    folds: int = Field(default=0, ge=0, le=100)
    """By default, only the walks that come back are taken out. Trees could tell a node's label from what its share
    then lacks beside its siblings'. With folds, all labels of its fold are taken out instead."""

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        graph, labels, edges = rows.view.edges, rows.known_labels, summing(rows.view)
        per_neighbour = (1 / (graph.degrees + 1)).astype(np.float32)[:, None]

        def counted(labels: Integers) -> Floats:
            return graph.label_histogram(labels, rows.context.n_classes).astype(np.float32)

        counts, labelled = counted(labels), np.flatnonzero(labels >= 0)
        ends = edges @ (counts * per_neighbour)
        ends[labelled, labels[labelled]] -= (edges @ per_neighbour)[labelled, 0]
        ends[ends < 1e-5] = 0  # what rounding leaves of the subtraction
        folds = np.where(labels >= 0, generator("label folds").integers(self.folds or 1, size=len(labels)), -1)
        for fold in range(self.folds):
            ends[folds == fold] = (edges @ (counted(np.where(folds == fold, -1, labels)) * per_neighbour))[
                folds == fold
            ]
        return np.hstack([counts, *(one / (one.sum(axis=1, keepdims=True) + 0.5) for one in (counts, ends))])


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
