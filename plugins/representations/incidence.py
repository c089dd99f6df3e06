"""Edges grouped by the node that they touch, a block of nodes at a time, so that the work stays in the cache."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base.arrays import Floats, Integers, ratio
from imbfw.core.data.edges import LOW_BITS, packed

BLOCK = 2**18
LOW = 2**LOW_BITS - 1


@dataclass(frozen=True, eq=False)
class Groups:
    """Entries that each belong to one of `size` nodes. A node without any gets 0 for each statistic."""

    nodes: Integers
    """Ascending."""
    size: int

    def __getitem__(self, entries: NDArray[Any] | slice) -> "Groups":
        return Groups(self.nodes[entries], self.size)

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.nodes, minlength=self.size)

    def reduce(self, operation: np.ufunc, values: NDArray[Any], empty: float = 0) -> Floats:
        found, filled = np.full(self.size, empty, np.float64), self.counts > 0
        found[filled] = operation.reduceat(values, (self.counts.cumsum() - self.counts)[filled], dtype=np.float64)
        return found

    def mean(self, values: NDArray[Any]) -> Floats:
        return ratio(self.reduce(np.add, values), self.counts)

    def deviation(self, values: Floats) -> Floats:
        above = values - self.reduce(np.minimum, values)[self.nodes]  # so that equal values give exactly 0
        return np.sqrt(np.maximum(self.mean(above**2) - self.mean(above) ** 2, 0))

    def distinct(self, codes: Integers) -> tuple[Integers, Integers]:
        """Each pair of a node and a code once, packed, and how often it occurs."""
        return np.unique(packed(self.nodes, codes), return_counts=True)

    def of_packed(self, pairs: Integers) -> "Groups":
        return Groups(pairs >> LOW_BITS, self.size)

    def in_time(self, times: Floats) -> NDArray[np.complex128]:
        """Node + i · time for the entries that have one, sorted: numpy orders complex numbers by both parts."""
        known = np.isfinite(times)
        return np.sort(self.nodes[known] + 1j * times[known], kind="stable")

    def steps(self, moments: NDArray[np.complex128], ahead: int) -> tuple["Groups", Floats]:
        """From each of `in_time`'s moments to the one that is so far `ahead` at the same node."""
        steps = moments[ahead:] - moments[:-ahead]
        within = steps.real == 0
        return Groups(moments.real[ahead:][within].astype(np.int64), self.size), steps.imag[within]


class Incidence:
    """The ends of edges, sorted by node. Only those at the `wanted` nodes, which are renumbered in their order."""

    def __init__(self, nodes: Integers, wanted: NDArray[np.bool_]) -> None:
        if wanted.all():
            self._pairs = packed(nodes, np.arange(len(nodes), dtype=np.uint32))
        else:
            entries = np.flatnonzero(wanted[nodes])
            self._pairs = packed((wanted.cumsum() - 1)[nodes[entries]], entries)
        self._pairs.sort()

    def of(self, nodes: slice) -> tuple[Groups, Integers]:
        """The ends at a run of nodes, and their positions in what was given."""
        start, stop = self._pairs.searchsorted([nodes.start << LOW_BITS, nodes.stop << LOW_BITS])
        pairs = self._pairs[start:stop]
        return Groups((pairs >> LOW_BITS) - nodes.start, nodes.stop - nodes.start), pairs & LOW


def blocks_of(work: Integers) -> list[slice]:
    """Runs of nodes with about equal `work`."""
    starts = np.flatnonzero(np.diff(work.cumsum() // BLOCK, prepend=-1)).tolist()
    return [slice(*pair) for pair in pairwise([*starts, len(work)])]
