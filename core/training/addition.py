"""Nodes that an augmenter makes for one step."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Floats, Integers, Matrix, dense
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.data.task import LabelledPart, View
from imbfw.core.training.subgraph import Subgraph


@dataclass(frozen=True, eq=False)
class Mixup:
    """New hidden rows, each the given share of the way from one training node's to another's."""

    starts: Integers
    ends: Integers
    """Positions in the training part, like `starts`."""
    shares: Floats


@dataclass(frozen=True, eq=False)
class Addition:
    """New training nodes, and the edges that they listen along."""

    features: Matrix
    labels: Integers
    owners: Integers
    """For each edge its new node, counted from 0 and in rising order."""
    neighbours: Integers
    """For each edge its other end, a row of the view."""
    mutual: bool = False
    """Whether the neighbours listen to the new nodes too."""
    mixup: Mixup | None = None
    """Makes the nodes at the last layer's input; the layers before it do not see their edges."""

    def onto(self, train: LabelledPart, subgraph: Subgraph) -> tuple[LabelledPart, Subgraph]:
        """A training part and its full batch, with these nodes after the others."""
        view, count = train.view, len(self.labels)
        inner = subgraph.inner_graph
        if self.mixup is not None:
            unlinked = replace(self, owners=self.owners[:0], neighbours=self.neighbours[:0])
            inner = unlinked._grown(view.edges if inner is None else inner)
        elif inner is not None:
            inner = self._grown(inner)
        ids = np.concatenate([view.ids, np.full(count, -1)])
        grown = View(_Appended(view.features, self.features), self._grown(view.edges), ids)
        rows = np.concatenate([train.rows, len(view) + np.arange(count)])
        labelled = LabelledPart(grown, rows, np.concatenate([train.labels, self.labels]), train.n_classes)
        return labelled, replace(subgraph, view=grown, outputs=rows, inner_graph=inner, lasting=False)

    def _grown(self, graph: Neighbourhood) -> Neighbourhood:
        degrees, indices = graph.degrees, graph.indices
        if self.mutual:
            order = np.argsort(self.neighbours, kind="stable")  # isolated nodes share a place of insertion
            indices = np.insert(indices, graph.indptr[self.neighbours[order] + 1], len(graph) + self.owners[order])
            degrees = degrees + np.bincount(self.neighbours, minlength=len(graph))
        indptr = np.concatenate([[0], degrees, np.bincount(self.owners, minlength=len(self.labels))]).cumsum()
        return Neighbourhood(indptr, np.concatenate([indices, self.neighbours]), len(indptr) - 1)


@dataclass(frozen=True, eq=False)
class _Appended:
    """One feature matrix below another, of which only the rows that are asked for get copied."""

    upper: Matrix
    lower: Matrix

    @property
    def shape(self) -> tuple[int, int]:
        return self.upper.shape[0] + self.lower.shape[0], self.upper.shape[1]

    def __getitem__(self, rows: Integers) -> Matrix:
        is_upper = rows < self.upper.shape[0]
        stacked = _stacked(self.upper[rows[is_upper]], self.lower)
        places = np.where(is_upper, is_upper.cumsum() - 1, rows - self.upper.shape[0] + is_upper.sum())
        return stacked[places]


def _stacked(upper: Matrix, lower: Matrix) -> Matrix:
    """As `stack_rows` in float32, without the checks that take scipy longer than a small graph's whole step."""
    if not sparse.issparse(upper):
        return np.concatenate([upper, dense(lower)], dtype=np.float32)
    lower = lower.tocsr() if sparse.issparse(lower) else sparse.csr_array(lower)
    values = np.concatenate([upper.data, lower.data], dtype=np.float32)
    indices = np.concatenate([upper.indices, lower.indices], dtype=np.int32)
    indptr = np.concatenate([upper.indptr, upper.nnz + lower.indptr[1:]], dtype=np.int32)
    return sparse.csr_array((values, indices, indptr), (len(indptr) - 1, upper.shape[1]))
