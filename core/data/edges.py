"""Edges as the source gave them. `Neighbourhood` is their plain, undirected form."""

from dataclasses import dataclass

import numpy as np

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.columns import Cells, Column

LOW_BITS = 32


@dataclass(frozen=True, eq=False)
class Edges:
    ends: Integers
    """[2, edges]: the positions of each edge's source and target. Repeats and self-loops stay."""
    directed: bool = False
    attributes: Cells | None = None
    time: Floats | None = None

    @property
    def columns(self) -> dict[str, tuple[int, Column]]:
        """Each attribute's position and column, by name."""
        if (cells := self.attributes) is None:
            return {}
        columns = cells.columns or [Column(f"attribute {number + 1}") for number in range(cells.values.shape[1])]
        return {column.name: (position, column) for position, column in enumerate(columns)}

    def among(self, nodes: Integers, n_nodes: int) -> "Edges":
        """Those that join two of `nodes`, which are renumbered in their order."""
        places = np.full(n_nodes, -1)
        places[nodes] = np.arange(len(nodes))
        ends = places[self.ends]
        kept = np.flatnonzero(ends.min(axis=0) >= 0)
        attributes, time = (None if one is None else one[kept] for one in (self.attributes, self.time))
        return Edges(ends[:, kept], self.directed, attributes, time)  # type: ignore[arg-type]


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
