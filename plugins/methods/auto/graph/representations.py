"""Several ways to describe a node by its own features and those around it. None of them reads a label."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize

from imbfw.core import ops
from imbfw.core.base.arrays import Integers
from imbfw.core.data.scaling import Scaling
from imbfw.core.data.task import View
from imbfw.core.training.batch import Weights
from imbfw.plugins.methods.auto.graph.embedding import Scaled, leading

WIDEST, NARROWEST = 384, 48
EMBEDDING_VALUES = 100_000_000  # a large graph gets as many columns as fit in these
PROJECTION_ROWS = 20_000
FEATURE_NEIGHBOURS = 10
LINK_COLUMNS = CONTRAST_COLUMNS = 128


class Spread(NamedTuple):
    """Personalised PageRank (Gasteiger et al., 2019), over the edges or also over links between similar nodes."""

    restart: float
    steps: int
    linked: bool = False


class Layer(NamedTuple):
    """A spread, then principal components, each scaled to its deviation to the given power; rows have length 1."""

    spread: Spread
    rank: int
    power: float
    contrasted: bool = False
    """Whether it starts from the embedding that was tuned by contrast."""


NONE, NEAR, FAR, LINKED = Spread(1, 0), Spread(0.3, 4), Spread(0.15, 8), Spread(0.15, 8, linked=True)
TWO_STEPS, SMOOTHING = Spread(0, 2), Spread(0.5, 3)

LAYERS = {
    "own": (Layer(NONE, 128, 1),),
    "own-full": (Layer(NONE, WIDEST, 1),),
    "near": (Layer(NEAR, 128, 1),),
    "near-full": (Layer(NEAR, WIDEST, 1),),
    "near-twice": (Layer(NEAR, 32, 1), Layer(NEAR, 32, 0.75)),
    "two-steps": (Layer(TWO_STEPS, WIDEST, 1),),
    "contrast": (Layer(FAR, 128, 1, contrasted=True),),
    "contrast-narrow": (Layer(FAR, 24, 0.5, contrasted=True),),
    "far-white": (Layer(FAR, 32, 0.5),),
    "linked": (Layer(LINKED, 128, 1),),
    "linked-full": (Layer(LINKED, WIDEST, 1),),
    "linked-narrow": (Layer(LINKED, 16, 0.5),),
}
PLAIN, HOPS = "plain", "hops"  # the embedding as it is, and beside it the means over one and two steps
CONTEXT = "context"  # made by `beside_neighbours`


class Representations:
    """Of some `rows` of a view, or of all. What is missing from `learnt` is fitted on this view and added to it."""

    def __init__(self, view: View, rows: Integers | None, scaling: Scaling, learnt: Weights, device: str) -> None:
        self.view, self.rows, self.scaling, self.learnt, self.device = view, rows, scaling, learnt, device
        self._made: dict[str, Tensor] = {}
        self._latest_spread: dict[tuple[Spread, bool], Tensor] = {}

    def __getitem__(self, name: str) -> Tensor:
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    def positions(self, rows: Integers) -> Integers:
        return rows if self.rows is None else np.searchsorted(self.rows, rows)

    def spread(self, values: Tensor, how: Spread) -> Tensor:
        """Takes and gives a row for each node of the view."""
        mixed = values
        for _ in range(how.steps):
            mixed = ops.propagate(self._linked if how.linked else self._edges, mixed).lerp_(values, how.restart)
        return mixed

    def beside_neighbours(self, classes: Tensor) -> Tensor:
        """The embedding, with the mean and the damped sum of the neighbours' `classes`. A node's own are left out."""
        own = self[PLAIN]
        sums = ops.propagate(self._neighbours, classes)
        weight = max(1.0, own.shape[1] / (3 * classes.shape[1])) ** 0.5  # so that a wide embedding does not drown them
        shares = sums / sums.sum(dim=1, keepdim=True).clamp_min(1)
        return torch.cat([own, 4 * weight * shares, 1.5 * weight * sums.log1p()], dim=1)

    def _make(self, name: str) -> Tensor:
        if name == PLAIN:
            return self._standardised(name, self._kept(self._embedding))
        if name == HOPS:
            one = ops.propagate(self._edges, self._embedding)
            means = [
                self._standardised(f"{name}.{steps}", self._kept(values))
                for steps, values in enumerate([one, ops.propagate(self._edges, one)], 1)
            ]
            return torch.cat([self[PLAIN], *means], dim=1)
        first, *others = LAYERS[name]
        if (key := (first.spread, first.contrasted)) not in self._latest_spread:
            start = self._contrasted() if first.contrasted else self._embedding
            self._latest_spread = {key: self.spread(start, first.spread)}
        values = self._latest_spread[key]
        values = self._projected(f"{name}.0", values if others else self._kept(values), first)
        for index, layer in enumerate(others, 1):
            values = self._projected(f"{name}.{index}", self.spread(values, layer.spread), layer)
        return self._kept(values) if others else values

    def _kept(self, values: Tensor) -> Tensor:
        return values if self.rows is None else values[self.rows]

    def _standardised(self, key: str, values: Tensor) -> Tensor:
        if f"{key}.deviation" not in self.learnt:
            self.learnt[f"{key}.deviation"] = _sample(values).square().mean().sqrt().clamp_min(1e-6).reshape(1)
        return values / self.learnt[f"{key}.deviation"]

    def _projected(self, key: str, values: Tensor, layer: Layer) -> Tensor:
        values = normalize(values)
        if f"{key}.mean" not in self.learnt:
            sample = _sample(values)
            mean = sample.mean(dim=0)
            variances, axes = leading((sample - mean).T @ (sample - mean) / len(sample), layer.rank)
            weights = variances.clamp_min(1e-4 * variances[0] + 1e-12) ** ((layer.power - 1) / 2)
            self.learnt |= {f"{key}.mean": mean, f"{key}.axes": (axes * weights).contiguous()}
        return normalize(ops.linear(values.sub_(self.learnt[f"{key}.mean"]), self.learnt[f"{key}.axes"]))

    @cached_property
    def _embedding(self) -> Tensor:
        scaled = Scaled(self.view.features, self.scaling, self.device)
        if "basis" not in self.learnt:
            width = min(max(EMBEDDING_VALUES // len(self.view), NARROWEST), WIDEST)
            # Directions in which neighbours agree count for more.
            self.learnt |= scaled.basis(width, lambda values: self.spread(values, TWO_STEPS).lerp_(values, 0.25))
        return scaled.times(self.learnt["basis"]).sub_(self.learnt["offset"])

    def _contrasted(self) -> Tensor:
        scaled, width = Scaled(self.view.features, self.scaling, self.device), CONTRAST_COLUMNS
        if "basis.contrasted" not in self.learnt:
            _ = self._embedding  # fits the basis that tuning starts from
            self.learnt |= scaled.contrasted(
                self.learnt["basis"][:, :width], self.learnt["offset"][:width], self._edges
            )
        return scaled.times(self.learnt["basis.contrasted"]).sub_(self.learnt["offset.contrasted"])

    @cached_property
    def _neighbours(self) -> "ops.SparseMatrix":
        return ops.SparseMatrix(self.view.edges.matrix(), self.device)

    @cached_property
    def _edges(self) -> "ops.SparseMatrix":
        return self._normalised(self.view.edges.matrix())

    @cached_property
    def _linked(self) -> "ops.SparseMatrix":
        """The edges, and links of total weight about 1 to the nodes of nearest features under CSLS."""
        n_nodes = len(self.view)
        if n_nodes < 2:
            return self._edges
        count = min(FEATURE_NEIGHBOURS, n_nodes - 1)
        points = self._embedding[:, :LINK_COLUMNS].cpu().numpy()
        distances, candidates = ops.knn(points, min(4 * count, n_nodes - 1), "cosine")
        reduced = 2 * distances - distances[:, :count].mean(axis=1)[candidates]
        nearest = np.take_along_axis(candidates, reduced.argsort(axis=1, kind="stable")[:, :count], axis=1)
        weights = np.full(nearest.size, 0.5 / count, np.float32)
        links = sparse.csr_array((weights, nearest.ravel(), np.arange(n_nodes + 1) * count), (n_nodes, n_nodes))
        return self._normalised(self.view.edges.matrix() + links + links.T)

    def _normalised(self, matrix: sparse.csr_array) -> "ops.SparseMatrix":
        matrix = matrix + sparse.eye_array(matrix.shape[0], dtype=np.float32, format="csr")
        root = (1 / np.sqrt(matrix.sum(axis=1))).astype(np.float32)
        matrix.data *= np.repeat(root, np.diff(matrix.indptr)) * root[matrix.indices]
        return ops.SparseMatrix.from_csr(matrix.indptr, matrix.indices, matrix.data, matrix.shape[1], self.device)


def _sample(values: Tensor) -> Tensor:
    return values[:: -(-len(values) // PROJECTION_ROWS)]
