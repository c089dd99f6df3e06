from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import field_validator

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix, ratio
from imbfw.core.base.errors import ImbfwError
from imbfw.core.ensemble.expert import FOLDS, CrossFitted, Examples, Member
from imbfw.core.ensemble.representation import Representation, Rows
from imbfw.plugins.representations.labels import NeighbourLabels


class LinkedLabels(CrossFitted):
    """On a graph, votes of the labels within two steps.

    One output weighs each neighbour by how often its class is linked to each other, so that edges between unlike
    classes count too.
    """

    words: ClassVar[str] = "label propagation"
    piloted: ClassVar[bool] = False

    @field_validator("representation")
    @classmethod
    def _is_of_labels(cls, given: Representation | None) -> Representation | None:
        if given is not None and not isinstance(given, NeighbourLabels):
            raise ImbfwError('can only be "neighbour-labels".')
        return given

    def variants(self, offered: Sequence[Representation], rows: Rows) -> list[Self]:
        return [] if rows.view.graph is None else [self.on(NeighbourLabels())]

    def cross_fit(self, train: Examples) -> Member:
        held_out = np.zeros((4, len(train), train.n_classes), np.float32)
        for kept, left in train.splits(FOLDS):
            held_out[:, left] = self.scores(_affinities(train, kept), train.x[left])
        return Member(self, _affinities(train, np.arange(len(train))), held_out)

    def scores(self, learnt: Arrays, x: Matrix) -> Floats:
        counts, _, two_steps = np.hsplit(x, 3)
        totals = counts.sum(axis=1, keepdims=True)
        affinity = counts @ learnt["affinities"] / np.sqrt(np.maximum(totals, 1))
        return np.array([ratio(counts, totals), np.log1p(counts), np.sqrt(two_steps), affinity], np.float32)


def _affinities(train: Examples, kept: Integers) -> Arrays:
    """[a, c]: how much likelier a neighbour of class a is for a node of class c, by the edges among the `kept` rows."""
    nodes, labels = train.rows.positions[kept], np.full(len(train.rows.view), -1)
    labels[nodes] = train.labels[kept]
    joined = train.one_hot[kept].T @ train.rows.view.edges.label_histogram(labels, train.n_classes)[nodes]
    expected = np.outer(joined.sum(axis=1), joined.sum(axis=0)) / max(joined.sum(), 1)
    return {"affinities": np.log((joined + 1) / (expected + 1))}
