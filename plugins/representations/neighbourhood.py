"""The range of values around a node, and representations side by side."""

from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Matrix, dense, ratio
from imbfw.core.ensemble.representation import Representation, Rows
from imbfw.core.neighbours.propagation import summing
from imbfw.plugins.representations.columns import Rank


class Around(Representation):
    """For each column: its neighbours' mean, maximum and minimum, the mean over two steps, and its lead on the mean."""

    reads_edges: ClassVar[bool] = True
    words: ClassVar[str] = "the values around each node"

    source: Representation = Rank()
    """The columns. A node without neighbours stands in for them."""

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        own, graph = dense(rows[self.source]), rows.view.edges
        linked, degrees = np.flatnonzero(graph.degrees), graph.degrees.astype(np.float32)[:, None]

        def averaged(values: Floats) -> Floats:
            return np.where(degrees > 0, ratio(summing(rows.view) @ values, degrees), values)

        mean, extremes = averaged(own), np.stack([own.T, own.T])
        for column, (most, least) in zip(np.ascontiguousarray(own.T), extremes.swapaxes(0, 1), strict=True):
            listed = column.take(graph.indices)
            most[linked], least[linked] = (
                one.reduceat(listed, graph.indptr[linked]) for one in (np.maximum, np.minimum)
            )
        return np.hstack([mean, extremes[0].T, extremes[1].T, averaged(mean), own - mean])


class Beside(Representation):
    """Several representations, side by side."""

    parts: tuple[Representation, ...] = Field(default=(Rank(), Around()), min_length=1)
    """In this order."""

    @property
    def words(self) -> str:
        return " and ".join(dict.fromkeys(part.words for part in (self.parts[0], self.parts[-1])))

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        matrices = [rows[part] for part in self.parts]
        if any(map(sparse.issparse, matrices)):
            return sparse.hstack([sparse.csr_array(one) for one in matrices], format="csr", dtype=np.float32)
        return np.hstack(matrices, dtype=np.float32)
