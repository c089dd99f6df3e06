"""Neighbours that come with the data: precomputed distances, precomputed lists, and a graph's edges."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix, stored_values
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.neighbours.lookup import Depth, Lookup, joined, smallest
from imbfw.core.neighbours.occurrences import Occurrences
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

    A query with none that near gets its k nearest by features. `nodes` are the asking rows' places in the graph.
    `votes_as` gives, for each node of the graph, the training row that it is or that stands in for it, or -1.
    """

    def __init__(
        self, features: FeatureLookup, graph: Neighbourhood | None, nodes: Integers, votes_as: Integers, hops: int
    ) -> None:
        super().__init__(features.n_rows, features.n_candidates, features.is_training)
        self._features = features
        self._lonely = np.arange(self.n_rows)
        self._entries = [np.empty((2, 0), np.int64)]
        voters = np.flatnonzero(votes_as >= 0)
        for steps in range(1, hops + 1):
            if graph is not None and len(voters) and len(self._lonely):
                found = graph.within(steps, nodes[self._lonely], voters)
                self._entries.append(np.stack([self._lonely[found.owners], votes_as[voters][found.indices]]))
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
        indptr = np.concatenate([[0], np.bincount(owners, minlength=self.n_rows).cumsum()])
        in_order = np.sort(owners * self.n_candidates + indices) % self.n_candidates  # a stand-in may be listed twice
        return Neighbourhood(indptr, in_order, self.n_candidates)


@dataclass(frozen=True, eq=False)
class StandIns:
    """A node that got its label after the fit has learnt no vote, and casts that of a typical row of its class."""

    labels: Integers
    """Of the training rows, or -1 where that is not known."""
    rows: Integers
    """For each class, the training row whose occurrences are nearest the mean of the class."""

    @classmethod
    def of(cls, train: Occurrences) -> "StandIns":
        counts, rows = train.with_self(), []
        for label in range(train.n_classes):
            members = np.flatnonzero(train.labels == label)
            rows.append(members[np.square(counts[members] - counts[members].mean(axis=0)).sum(axis=1).argmin()])
        return cls(train.labels, np.array(rows))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "StandIns":
        return cls(arrays["stand_ins.labels"], arrays["stand_ins.rows"])

    @property
    def arrays(self) -> Arrays:
        return {"stand_ins.labels": self.labels, "stand_ins.rows": self.rows}

    def votes_as(self, training_rows: Integers, known_labels: Integers) -> Integers:
        """For each node: its own training row, unless it has none or its label has changed."""
        trained_as = self.labels[training_rows]
        as_trained = (training_rows >= 0) & ((trained_as == known_labels) | (trained_as < 0))
        return np.where(as_trained, training_rows, np.where(known_labels < 0, -1, self.rows[known_labels]))
