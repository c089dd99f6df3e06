"""Who each row's neighbours are: a graph's edges and a table's nearest rows alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from imbfw.core import ops
from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """Row i's neighbours are `indices[indptr[i]:indptr[i + 1]]`, out of `n_candidates` rows.

    Nearest-neighbour lists have `distances` beside `indices`, nearest first; edges have none.
    """

    indptr: Integers
    indices: Integers
    n_candidates: int
    distances: Floats | None = None

    @classmethod
    def from_lists(cls, indices: Integers, distances: Floats | None, n_candidates: int) -> "Neighbourhood":
        """From [rows, k] arrays, as `ops.knn` gives them."""
        indptr = np.arange(len(indices) + 1) * indices.shape[1]
        return cls(indptr, indices.ravel(), n_candidates, None if distances is None else distances.ravel())

    @classmethod
    def from_edges(cls, edge_index: ArrayLike, n_nodes: int) -> "Neighbourhood":
        """The undirected graph of a (2, E) array, without repeats or self-loops."""
        edges = np.asarray(edge_index)
        if edges.size == 0:
            edges = np.empty((2, 0), np.int64)
        if edges.ndim != 2 or len(edges) != 2 or edges.dtype.kind not in "iu":
            raise ImbfwError(f"edge_index must hold integers in shape (2, E), got {edges.dtype} in {edges.shape}.")
        if edges.size and not 0 <= edges.min() <= edges.max() < n_nodes:
            raise ImbfwError(f"edge_index runs from {edges.min()} to {edges.max()}; the nodes are 0 to {n_nodes - 1}.")
        one_way = sparse.csr_array((edges[0] != edges[1], (edges[0], edges[1])), shape=(n_nodes, n_nodes))
        return cls.from_matrix(one_way + one_way.T)

    @classmethod
    def from_matrix(cls, matrix: sparse.sparray) -> "Neighbourhood":
        """The non-zero pattern of a sparse matrix, as it stands."""
        pattern = sparse.csr_array(matrix.astype(bool))
        pattern.sum_duplicates()
        pattern.eliminate_zeros()
        return cls(pattern.indptr.astype(np.int64), pattern.indices.astype(np.int64), pattern.shape[1])

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def degrees(self) -> Integers:
        return np.diff(self.indptr)

    @property
    def owners(self) -> Integers:
        """For each entry of `indices`, the row whose neighbour it is."""
        return np.repeat(np.arange(len(self)), self.degrees)

    def matrix(self, weights: NDArray[Any] | None = None) -> sparse.csr_array:
        """[rows, candidates], with one weight for each entry of `indices`, or ones. Do not change it in place."""
        values = np.ones(len(self.indices), np.float32) if weights is None else weights
        return sparse.csr_array((values, self.indices, self.indptr), shape=(len(self), self.n_candidates))

    def label_histogram(self, labels: Integers, n_classes: int) -> Integers:
        """[rows, classes]: each row's neighbours by class. `labels` are the candidates'; -1 is passed over."""
        return ops.label_histogram(self.indptr, self.indices, labels, n_classes)

    def undirected(self) -> "Neighbourhood":
        return Neighbourhood.from_edges(np.stack([self.owners, self.indices]), len(self))

    def induced(self, rows: Integers) -> "Neighbourhood":
        """The edges among `rows`, renumbered in their order."""
        return Neighbourhood.from_matrix(self.matrix()[rows][:, rows])

    def thinned(self, share: float, rng: np.random.Generator) -> "Neighbourhood":
        """Each edge dropped with the chance `share`, both of its directions together."""
        phases = rng.random(len(self))
        # The fractional part of a sum of uniform numbers is uniform, the same both ways, and pairwise independent.
        sums = np.repeat(phases, self.degrees)
        sums += phases[self.indices]
        sums -= sums >= 1
        return self.keeping(sums >= share)

    def keeping(self, kept: NDArray[np.bool_]) -> "Neighbourhood":
        """Only the entries of `indices` that are marked."""
        entries = np.flatnonzero(kept)
        return Neighbourhood(entries.searchsorted(self.indptr), self.indices[entries], self.n_candidates)

    def within(self, hops: int, rows: Integers, among: Integers) -> "Neighbourhood":
        """For each of `rows`, the other nodes of `among` within `hops` steps, as positions in `among`."""
        found = Reach(self, hops, among).of(rows).tocoo()
        found.data = rows[found.row] != among[found.col]
        return Neighbourhood.from_matrix(found)


class Reach:
    """Which nodes of `among` lie within `hops` steps. After one pass over the edges, the cost follows the answer."""

    def __init__(self, graph: Neighbourhood, hops: int, among: Integers) -> None:
        self._hops = hops
        self._edges = graph.matrix(np.ones(len(graph.indices), bool))
        self._last_step = self._edges[:, among] + self._marks(among).T

    def of(self, rows: Integers) -> sparse.csr_array:
        """[rows, among], with columns in no order. A node reaches itself."""
        reached = frontier = self._marks(rows)
        for hop in range(1, self._hops):
            found = frontier @ self._edges
            frontier = found > reached if hop < self._hops - 1 else found
            reached = reached + found
        return reached @ self._last_step

    def _marks(self, rows: Integers) -> sparse.csr_array:
        parts = (np.ones(len(rows), bool), rows, np.arange(len(rows) + 1))
        return sparse.csr_array(parts, (len(rows), self._edges.shape[0]))
