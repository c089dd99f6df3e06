"""Some rows' nearest training rows, however those are found. A search is made once and serves every smaller k."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.ops import Neighbours

BLOCK_ENTRIES = 2**20  # distances held at once
CACHED_ENTRIES = 2**15


class Depth:
    """How long a list to search for: the longest that anyone has asked for or announced, so that one search serves."""

    def __init__(self, deepest: int = 0) -> None:
        self._deepest = deepest

    def covering(self, k: int) -> int:
        self._deepest = max(self._deepest, k)
        return self._deepest


class Lookup(ABC):
    """`n_rows` rows that ask for neighbours among `n_candidates` training rows.

    If `is_training`, they are the training rows themselves, and none is its own neighbour.
    """

    def __init__(self, n_rows: int, n_candidates: int, is_training: bool, depth: Depth | None = None) -> None:
        self.n_rows, self.n_candidates, self.is_training = n_rows, n_candidates, is_training
        self.longest = n_candidates - is_training
        self.depth = depth
        self._found: Neighbours | None = None

    @abstractmethod
    def _search(self, k: int) -> Neighbours: ...

    @property
    def searched(self) -> int:
        """The length of the lists found so far."""
        return 0 if self._found is None else self._found.indices.shape[1]

    def nearest(self, k: int) -> Neighbours:
        """[rows, k] distances and indices, ties to the lower index; fewer columns if there are not that many."""
        k = min(k, self.longest)
        if self._found is None or self.searched < k:
            self._found = self._search(min(self.depth.covering(k), self.longest) if self.depth else k)
        return Neighbours(self._found.distances[:, :k], self._found.indices[:, :k])

    def neighbours(self, k: int) -> Neighbourhood:
        """The lists that vote, with distances that are fit to weigh votes by."""
        found = self.nearest(k)
        return Neighbourhood.from_lists(found.indices, found.distances, self.n_candidates)

    def at(self, k: int) -> "Queries":
        return Queries(self, k)

    def block(self, rows: Integers) -> Floats:
        """A new [rows, candidates] array of all distances, a training row's to itself included."""
        raise ImbfwError("this needs all distances, and only neighbour lists were given.")

    def nearest_among(self, columns: Integers, k: int, rows: Integers) -> Neighbours:
        """For each of `rows`, the k nearest of the rising `columns`. A training row may find itself."""
        distances, positions = joined([smallest(self.block(some)[:, columns], k) for some in self.batches(rows)])
        return Neighbours(distances, columns[positions])

    def batches(self, rows: Integers | None = None, width: int | None = None) -> Iterator[Integers]:
        """The rows, as many at a time as make a block of modest size. Its `width` is the candidates' by default."""
        rows = np.arange(self.n_rows) if rows is None else rows
        step = max(BLOCK_ENTRIES // (width or self.n_candidates), 16)
        return (rows[start : start + step] for start in range(0, len(rows), step))

    def fill_own(self, block: Floats, rows: Integers, value: float | Floats = np.inf) -> Floats:
        """Overwrite each training row's entry for itself."""
        if self.is_training:
            block[np.arange(len(rows)), rows] = value
        return block


@dataclass(frozen=True, eq=False)
class Queries:
    """Rows with their k nearest training rows. The search waits until something needs it."""

    lookup: Lookup
    k: int

    @cached_property
    def neighbours(self) -> Neighbourhood:
        return self.lookup.neighbours(self.k)

    def total(self, votes: Floats, weights: Floats | None = None) -> Floats:
        """[rows, classes]: the sum of each row's neighbours' votes, with a weight for each entry of the lists."""
        if (lists := self._lists) is None:
            return self.neighbours.matrix(np.ones(len(self.neighbours.indices)) if weights is None else weights) @ votes
        # For the few rows of a fold, building a sparse matrix would take longer than the sums.
        weights = np.ones(lists.shape) if weights is None else weights.reshape(lists.shape)
        step = max(CACHED_ENTRIES // (lists.shape[1] * votes.shape[1]), 1)
        sums = np.empty((len(lists), votes.shape[1]))
        for start in range(0, len(lists), step):
            some = slice(start, start + step)
            np.einsum("qk,qkc->qc", weights[some], votes.take(lists[some], axis=0), out=sums[some])
        return sums

    def across(self, reduce: np.ufunc, values: Floats) -> Floats:
        """For each entry of the lists, the reduction of `values` over its own list. No list may be empty."""
        return np.repeat(reduce.reduceat(values, self.neighbours.indptr[:-1]), self.neighbours.degrees)

    @property
    def _lists(self) -> Integers | None:
        """[rows, k] indices; None along edges, where lists differ in length."""
        return None if self.neighbours.distances is None else self.neighbours.indices.reshape(self.lookup.n_rows, -1)


def smallest(block: Floats, k: int) -> Neighbours:
    """Each row's k smallest values and their columns, ties to the lower column."""
    last = np.partition(block, k - 1, axis=1)[:, k - 1, None]
    chosen = block <= last
    crowded = np.flatnonzero(np.count_nonzero(chosen, axis=1) > k)
    if len(crowded):
        tied = block[crowded] == last[crowded]
        room = k - np.count_nonzero(block[crowded] < last[crowded], axis=1)
        chosen[crowded] &= ~tied | (tied.cumsum(axis=1, dtype=np.int32) <= room[:, None])
    flat = np.flatnonzero(chosen).reshape(-1, k)
    flat = np.take_along_axis(flat, np.argsort(block.take(flat), axis=1, kind="stable"), axis=1)
    return Neighbours(block.take(flat), flat % block.shape[1])


def joined(pieces: list[Neighbours]) -> Neighbours:
    return Neighbours(*map(np.concatenate, zip(*pieces, strict=True)))


def without_own(found: Neighbours, rows: Integers) -> Neighbours:
    """One column fewer: the lists of training rows that asked as queries, without the rows themselves."""
    others = found.indices != rows[:, None]
    others[others.all(axis=1), -1] = False
    return Neighbours(*(array[others].reshape(len(rows), -1) for array in found))


def merge(best: Sequence[NDArray], rows: Integers, new: Sequence[NDArray]) -> None:
    """Offer `rows` of the sorted lists `best` some more entries. Both are values, indices, and what goes with them."""
    gains = np.flatnonzero((new[0] <= best[0][rows, -1:]).any(axis=1))
    rows = rows[gains]
    both = [np.hstack([old[rows], offered[gains]]) for old, offered in zip(best, new, strict=True)]
    order = np.lexsort((both[1], both[0]), axis=1)[:, : best[0].shape[1]]
    order += np.arange(len(rows))[:, None] * both[0].shape[1]
    for old, array in zip(best, both, strict=True):
        old[rows] = array.take(order)
