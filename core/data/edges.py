"""Edges as the source gave them. `Neighbourhood` is their plain, undirected form."""

from dataclasses import dataclass

import numpy as np

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.columns import Cells


@dataclass(frozen=True, eq=False)
class Edges:
    ends: Integers
    """[2, edges]: the positions of each edge's source and target. Repeats and self-loops stay."""
    directed: bool = False
    attributes: Cells | None = None
    time: Floats | None = None

    def among(self, nodes: Integers, n_nodes: int) -> "Edges":
        """Those that join two of `nodes`, which are renumbered in their order."""
        places = np.full(n_nodes, -1)
        places[nodes] = np.arange(len(nodes))
        ends = places[self.ends]
        kept = np.flatnonzero(ends.min(axis=0) >= 0)
        attributes, time = (None if one is None else one[kept] for one in (self.attributes, self.time))
        return Edges(ends[:, kept], self.directed, attributes, time)  # type: ignore[arg-type]
