"""What a graph's edges say of each node's class, without its own label."""

from functools import cached_property

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Floats, Integers, Matrix, blocks, ratio
from imbfw.core.committee.representation import Representation, suitable
from imbfw.core.data.dataset import UNLABELLED
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.ops.smoothing import EdgeOperator

WIDEST = 256  # wider features are projected on their leading directions before they are smoothed
MOST_VALUES = 256_000_000
FITTED_ROWS = 10_000
COLUMNS_AT_ONCE = 32
FOLDS = 5


class EdgeEvidence:
    def __init__(self, graph: Neighbourhood, labels: Integers, n_classes: int, rng: np.random.Generator) -> None:
        self._graph, self._labels, self._n_classes, self._rng = graph, labels, n_classes, rng
        self._per_neighbour = (1 / (graph.degrees + 1)).astype(np.float32)[:, None]
        self._adjacency = EdgeOperator(graph.indptr, graph.indices, np.ones(len(graph.indices), np.float32))

    def smoothed(self, features: Matrix) -> Floats:
        """Each node's features averaged with its neighbours', over one step and over two."""
        sample = features[np.sort(self._rng.permutation(len(self._graph))[:FITTED_ROWS])]
        representation = Representation.fit(suitable(sample)[0], sample)
        basis = self._basis(representation.apply(sample))
        smooth = np.empty((len(self._graph), features.shape[1] if basis is None else basis.shape[1]), np.float32)
        for some in blocks(len(smooth), smooth.shape[1] if sparse.issparse(features) else features.shape[1], 2**21):
            rows = representation.apply(features[some])
            smooth[some] = rows if basis is None else rows @ basis
        for columns in blocks(smooth.shape[1], 1, COLUMNS_AT_ONCE):
            once = self._step(np.ascontiguousarray(smooth[:, columns]))
            smooth[:, columns] = once + self._step(once)
        # Averaging shortens the rows of nodes with many neighbours, which says nothing of their class.
        lengths = np.sqrt(np.einsum("ij,ij->i", smooth, smooth))[:, None]
        return np.divide(smooth, lengths, out=smooth, where=lengths > 0)

    def opinions(self, rows: Integers) -> Floats:
        """[opinions, rows, classes], from the labels of neighbours and of theirs."""
        counts = self._histogram[rows]
        shares = ratio(counts, counts.sum(axis=1, keepdims=True))
        affinity = np.empty_like(counts)
        for fold, table in enumerate(self._affinities):
            members = self._folds[rows] == fold
            affinity[members] = counts[members] @ table
        affinity /= np.sqrt(np.maximum(counts.sum(axis=1, keepdims=True), 1))
        return np.array([shares, np.log1p(counts), np.sqrt(self._two_steps[rows]), affinity], np.float32)

    @cached_property
    def _two_steps(self) -> Floats:
        """The classes at the end of two-step walks, less the walks that come back to the node."""
        ends = self._adjacency @ (self._histogram * self._per_neighbour)
        labelled = np.flatnonzero(self._labels != UNLABELLED)
        ends[labelled, self._labels[labelled]] -= (self._adjacency @ self._per_neighbour)[labelled, 0]
        ends[ends < 1e-5] = 0  # what rounding leaves of the subtraction
        return ends / (ends.sum(axis=1, keepdims=True) + 0.5)

    @cached_property
    def _affinities(self) -> list[Floats]:
        """[a, c]: how much likelier a neighbour of class a is for a node of class c, learnt outside each fold.

        It lets neighbours testify in graphs whose edges join different classes.
        """
        tables = []
        for fold in range(FOLDS):
            known = np.where(self._folds == fold, UNLABELLED, self._labels)
            rows = np.flatnonzero(known != UNLABELLED)
            members = sparse.csr_array(
                (np.ones(len(rows), np.int64), (known[rows], rows)), (self._n_classes, len(known))
            )
            joined = members @ self._graph.label_histogram(known, self._n_classes)
            expected = np.outer(joined.sum(axis=1), joined.sum(axis=0)) / max(joined.sum(), 1)
            tables.append(np.log((joined + 1) / (expected + 1)))
        return tables

    @cached_property
    def _folds(self) -> Integers:
        return self._rng.integers(FOLDS, size=len(self._graph))

    @cached_property
    def _histogram(self) -> Floats:
        return self._graph.label_histogram(self._labels, self._n_classes).astype(np.float32)

    def _step(self, values: Floats) -> Floats:
        summed = self._adjacency @ values
        summed += values
        summed *= self._per_neighbour
        return summed

    def _basis(self, sample: Matrix) -> Floats | None:
        from sklearn.utils.extmath import randomized_svd

        width = max(min(WIDEST, MOST_VALUES // len(self._graph)), 16)
        if sample.shape[1] <= width:
            return np.eye(sample.shape[1], dtype=np.float32) if sparse.issparse(sample) else None
        axes = randomized_svd(sample, width, n_iter=2, random_state=self._rng.integers(2**31))[2]
        return np.ascontiguousarray(axes.T)
