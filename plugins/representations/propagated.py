"""A node described by the features around it. None of these reads a label."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Arrays, Floats, Matrix, dense
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.data.task import Part, View
from imbfw.core.ensemble.representation import Representation, Rows
from imbfw.core.neighbours.propagation import averaging, normalised, operator, pagerank
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.space import Space
from imbfw.plugins.representations.embedding import Embedding, leading, product, unit_rows

FITTED_ROWS = 20_000
LINK_COLUMNS = 128


class _Derived(Representation):
    transductive: ClassVar[bool] = True

    source: Representation = Embedding()
    """What it starts from."""

    @property
    def words(self) -> str:
        return self.source.words


class PageRank(_Derived):
    """Features spread along the edges by personalised PageRank (Gasteiger et al., 2019)."""

    reads_edges: ClassVar[bool] = True

    restart: float = Field(default=0.15, ge=0, le=1)
    """The share of its own values that a node takes back at each step."""
    steps: int = Field(default=8, ge=1, le=100)
    """How far they spread."""
    links: int = Field(default=0, ge=0)
    """Also link each node to this many nearest in features. Its links weigh about 1 in all."""
    hubness: bool = True
    """Find those under the hubness reduction CSLS."""

    @property
    def words(self) -> str:
        return f"{self.source.words}, spread along the edges" + " and among similar nodes" * bool(self.links)

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        values, count = dense(rows[self.source]), min(self.links, len(rows) - 1)
        if not count:
            return pagerank(averaging(rows.view), values, self.restart, self.steps)
        reduced = {"reduction": "csls", "reduction_neighbors": count, "candidates": 4 * count} if self.hubness else {}
        search = NeighbourSearch.model_validate({"n_neighbors": count, "metric": "cosine", **reduced})
        points = Part.whole(View(np.ascontiguousarray(values[:, :LINK_COLUMNS]), None, rows.positions))
        nearest = Neighbourhood.from_lists(Space.fit(search, points).own.nearest(count).indices, None, len(rows))
        links = nearest.matrix() * np.float32(0.5 / count)
        edges = operator(normalised(rows.view.edges.matrix() + links + links.T))
        return pagerank(edges, values, self.restart, self.steps)


class Hops(_Derived):
    """A node's features beside their means over one step, two steps and so on, each part at the same scale."""

    steps: int = Field(default=2, ge=0, le=10)
    """The furthest."""

    @property
    def words(self) -> str:
        return "the features of nodes and of their neighbours" if self.steps else self.source.words

    def fit(self, rows: Rows) -> Arrays:
        return {"deviations": np.array([max(np.sqrt(np.mean(one**2)), 1e-6) for one in self._parts(_some(rows))])}

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        deviations = learnt["deviations"].astype(np.float32)
        return np.hstack([part / deviation for part, deviation in zip(self._parts(rows), deviations, strict=True)])

    def _parts(self, rows: Rows) -> list[Floats]:
        means = [PageRank(source=self.source, restart=0, steps=steps + 1) for steps in range(self.steps)]
        return [dense(rows[one]) for one in (self.source, *means)]


class Components(_Derived):
    """The principal components of rows of length 1, again in rows of length 1."""

    rank: int = Field(default=128, ge=1)
    """How many to keep."""
    power: float = Field(default=1.0, ge=0, le=1)
    """Each is scaled to this power of its deviation: 1 leaves it, and 0 whitens."""

    def fit(self, rows: Rows) -> Arrays:
        sample = unit_rows(dense(_some(rows)[self.source]))
        sample -= (mean := sample.mean(axis=0))
        variances, axes = leading(sample.T @ sample / len(sample), self.rank)
        weights = np.maximum(variances, 1e-4 * variances[0] + 1e-12) ** ((self.power - 1) / 2)
        return {"mean": mean, "axes": axes * weights}

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        values = unit_rows(dense(rows[self.source]))
        values -= learnt["mean"]
        return unit_rows(product(values, learnt["axes"]))


def _some(rows: Rows) -> Rows:
    return rows.take(slice(None, None, -(-len(rows) // FITTED_ROWS)))
