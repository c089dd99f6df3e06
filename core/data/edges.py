"""Edges as the source gave them. `Neighbourhood` is their plain, undirected form."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base.arrays import Floats, Integers, blocks, dense
from imbfw.core.data.columns import Cells, Column

LOW_BITS = 32
BLOCK = 2**16


@dataclass(frozen=True, eq=False)
class Edges:
    ends: Integers
    """[2, edges]: the positions of each edge's source and target. Repeats and self-loops stay."""
    directed: bool = False
    attributes: Cells | None = None
    time: Floats | None = None
    time_column: Column = field(default=Column("time"))
    """The name and the kind of `time`."""

    def __getitem__(self, some: Integers) -> "Edges":
        attributes, time = self.attributes and self.attributes[some], None if self.time is None else self.time[some]
        return replace(self, ends=self.ends.take(some, axis=1), attributes=attributes, time=time)

    @property
    def reversed(self) -> "Edges":
        return replace(self, ends=self.ends[::-1])

    @property
    def columns(self) -> dict[str, tuple[int, Column]]:
        """Each attribute's position and column, by name."""
        if (cells := self.attributes) is None:
            return {}
        columns = cells.columns or [Column(f"attribute {number + 1}") for number in range(cells.values.shape[1])]
        return {column.name: (position, column) for position, column in enumerate(columns)}

    def among(self, nodes: Integers, n_nodes: int) -> "Edges":
        """Those that join two of `nodes`, which are renumbered in their order."""
        places = np.full(n_nodes, -1, self.ends.dtype)
        places[nodes] = np.arange(len(nodes))
        ends = places[self.ends]
        return replace(self, ends=ends)[np.flatnonzero(ends.min(axis=0) >= 0)]

    def fingerprint(self) -> int:
        """A hash of each edge's ends and values, summed, so that the order of the list does not matter."""
        total = 0
        for some in blocks(self.ends.shape[1], 1, BLOCK):
            hashes = _mixed(packed(*self.ends[:, some]).view(np.uint64))
            columns = [] if self.attributes is None else list(dense(self.attributes.values[some]).T)
            for column in columns if self.time is None else [*columns, self.time[some]]:
                hashes = _mixed(hashes ^ column.astype(np.float64).view(np.uint64))
            total += int(hashes.sum())
        return total % 2**64

    @property
    def identity(self) -> list[object]:
        """JSON values that differ between any two lists of edges, but for their order."""
        fingerprint = self.fingerprint() + (0 if self.directed else self.reversed.fingerprint())
        columns = [(name, column.kind, column.categories) for name, (_, column) in self.columns.items()]
        return [self.directed, fingerprint % 2**64, columns, self.time is None]


def _mixed(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finaliser of SplitMix64 (Steele et al., 2014)."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


def packed(high: Integers, low: Integers) -> Integers:
    """Each pair as one number. They sort by `high`, and then by `low`."""
    pairs = np.left_shift(high, LOW_BITS, dtype=np.int64)
    pairs |= low
    return pairs


def positions_among(ascending: Integers, wanted: Integers) -> Integers:
    """-1 for any that is not there."""
    if not len(ascending):
        return np.full(len(wanted), -1)
    order, positions = wanted.argsort(), np.empty(len(wanted), np.int64)
    positions[order] = ascending.searchsorted(wanted[order])  # searches in order stay in the cache
    return np.where(ascending.take(positions, mode="clip") == wanted, positions, -1)
