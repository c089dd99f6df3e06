"""Neighbours that come with the data: precomputed distances, precomputed lists, and a graph's edges."""

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Floats, Integers, Matrix, stored_values
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.neighbours.lookup import Depth, Lookup, joined, smallest
from imbfw.core.neighbours.points import FeatureLookup
from imbfw.core.ops import Neighbours


def precomputed(matrix: Matrix, rows: Integers, columns: Integers, is_training: bool, depth: Depth | None) -> Lookup:
    """`rows` of a matrix of distances, in which the training rows are `columns`. A sparse one holds lists."""
    if matrix.shape[1] <= columns.max():
        raise ImbfwError(f"precomputed distances need a column for each training row, got the shape {matrix.shape}.")
    if stored_values(matrix).min(initial=0) < 0:
        raise ImbfwError("Negative values in data: precomputed distances must be 0 or more.")
    if sparse.issparse(matrix):
        return ListLookup(sparse.coo_array(matrix[rows][:, columns]), is_training)
    return MatrixLookup(matrix, rows, columns, is_training, depth)


class MatrixLookup(Lookup):
    def __init__(
        self, matrix: Floats, rows: Integers, columns: Integers, is_training: bool, depth: Depth | None
    ) -> None:
        super().__init__(len(rows), len(columns), is_training, depth)
        self._matrix, self._rows, self._columns = matrix, rows, columns

    def _search(self, k: int) -> Neighbours:
        return joined([smallest(self.fill_own(self.block(rows), rows), k) for rows in self.batches()])

    def block(self, rows: Integers) -> Floats:
        return self._matrix[self._rows[rows]].take(self._columns, axis=1).astype(np.float64, copy=False)


class ListLookup(Lookup):
    """Each row's stored entries are its candidates, stored zeros too."""

    def __init__(self, entries: sparse.coo_array, is_training: bool) -> None:
        super().__init__(entries.shape[0], entries.shape[1], is_training)
        order = np.lexsort((entries.col, entries.data, entries.row))
        if is_training:
            order = order[entries.row[order] != entries.col[order]]
        self._lengths = np.bincount(entries.row[order], minlength=self.n_rows)
        self._distances, self._indices = entries.data[order].astype(np.float64), entries.col[order].astype(np.int64)

    def _search(self, k: int) -> Neighbours:
        if self._lengths.min() < k:
            raise ImbfwError(
                f"these settings need {k} neighbours for each row, and the list of row {self._lengths.argmin()} holds "
                f"{self._lengths.min()} training rows besides itself. Give longer lists, or all distances."
            )
        entries = (self._lengths.cumsum() - self._lengths)[:, None] + np.arange(k)
        return Neighbours(self._distances[entries], self._indices[entries])


class EdgeLookup(Lookup):
    """A node's neighbours are the training nodes fewest steps away, up to `hops`, whatever k is.

    A query with none that near gets its k nearest by features. `nodes` are the asking rows' places in the graph, and
    `training_nodes` those of the training rows, or -1 for one that is not in this graph.
    """

    def __init__(
        self, features: FeatureLookup, graph: Neighbourhood | None, nodes: Integers, training_nodes: Integers, hops: int
    ) -> None:
        super().__init__(features.n_rows, features.n_candidates, features.is_training)
        self._features = features
        self._lonely = np.arange(self.n_rows)
        self._entries = [np.empty((2, 0), np.int64)]
        present = np.flatnonzero(training_nodes >= 0)
        for steps in range(1, hops + 1):
            if graph is not None and len(present) and len(self._lonely):
                found = graph.within(steps, nodes[self._lonely], training_nodes[present])
                self._entries.append(np.stack([self._lonely[found.owners], present[found.indices]]))
                self._lonely = self._lonely[found.degrees == 0]

    def _search(self, k: int) -> Neighbours:
        raise ImbfwError('edges have no distances to rank neighbours by. Use neighbours = "features".')

    def neighbours(self, k: int) -> Neighbourhood:
        entries = list(self._entries)
        if len(self._lonely) and not self.is_training:
            k = min(k, self.longest)
            found = self._features.nearest_among(np.arange(self.n_candidates), k, self._lonely)
            entries.append(np.stack([np.repeat(self._lonely, k), found.indices.ravel()]))
        owners, indices = np.concatenate(entries, axis=1)
        pattern = sparse.csr_array((np.ones(len(owners), bool), (owners, indices)), (self.n_rows, self.n_candidates))
        return Neighbourhood.from_matrix(pattern)
