from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from imbfw.core.base import limits
from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.seeds import generator
from imbfw.core.components.dataset import Dataset
from imbfw.core.data.dataset import Data
from imbfw.core.data.neighbourhood import Neighbourhood

TAIL = 2.0  # the Pareto index of the degrees, as under preferential attachment
LEAST_STUBS = 4
FULLEST = 0.9  # the share of possible edges beyond which drawing the rest at random takes too long
MAX_EDGES = 1_000_000_000
BLOCK = 1 << 22  # values handled at a time, to keep temporary arrays small


class BlockGraph(Dataset):
    """A degree-corrected stochastic block model (Karrer and Newman, 2011) with imbalanced classes.

    An edge's ends are drawn in proportion to Pareto weights. Features are unit Gaussian noise around class means,
    which lie just so far apart that a linear model on the features alone has a balanced accuracy near 0.5.
    """

    nodes: int = Field(default=3000, ge=2, le=limits.MAX_ROWS)
    """The number of nodes."""
    degree: float = Field(default=10, ge=0)
    """The mean undirected degree. The degrees have a heavy tail."""
    features: int = Field(default=32, ge=1, le=10_000)
    """The number of features."""
    classes: int = Field(default=5, ge=2, le=1000)
    """The number of classes."""
    homophily: float = Field(default=0.6, ge=0, le=1)
    """The share of edges that stay within a class."""
    ratio: float = Field(default=20, ge=1)
    """The size of the largest class over that of the smallest. The sizes between are geometric."""
    seed: NonNegativeInt = 0
    """Which graph to draw."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.nodes < self.classes:
            raise ImbfwError(f"{self.nodes} nodes cannot fill {self.classes} classes. Raise `nodes`.")
        limits.check_shape("the graph", self.nodes, self.features, dense=True)
        limits.check_count("the graph", sum(self._edge_counts()), MAX_EDGES, "edges")
        sizes = self._sizes()
        pairs_within = int((sizes * (sizes - 1)).sum()) // 2
        room = (pairs_within, self.nodes * (self.nodes - 1) // 2 - pairs_within)
        if any(count > FULLEST * pairs for count, pairs in zip(self._edge_counts(), room, strict=True)):
            raise ImbfwError(f"{self.nodes} nodes leave no room for such edges. Lower `degree`, or raise `nodes`.")
        return self

    def load(self) -> Data:
        sizes = self._sizes()
        labels = generator(self.seed, "labels").permutation(np.repeat(np.arange(self.classes), sizes))
        graph = self._graph(labels, generator(self.seed, "edges"))
        rng = generator(self.seed, "features")
        means = _class_means(sizes, self.features, rng).astype(np.float32)
        features = rng.standard_normal((self.nodes, self.features), np.float32)
        step = BLOCK // self.features
        for start in range(0, self.nodes, step):
            features[start : start + step] += means[labels[start : start + step]]
        return Data(features=features, labels=labels, classes=tuple(map(str, range(self.classes))), graph=graph)

    def _sizes(self) -> Integers:
        shares = np.geomspace(1, 1 / self.ratio, self.classes)
        sizes = np.maximum(1, np.round(self.nodes * shares / shares.sum())).astype(np.int64)
        while excess := sizes.sum() - self.nodes:
            sizes[sizes.argmax()] -= np.sign(excess)
        return sizes

    def _edge_counts(self) -> tuple[int, int]:
        """Within classes, and between them."""
        total = round(self.nodes * min(self.degree, self.nodes) / 2)
        return round(self.homophily * total), total - round(self.homophily * total)

    def _graph(self, labels: Integers, rng: np.random.Generator) -> Neighbourhood:
        weights = np.round(LEAST_STUBS * np.minimum(1 + rng.pareto(TAIL, self.nodes), self.nodes**0.5))
        stubs = _Stubs(labels, weights.astype(np.int64))
        within, between = self._edge_counts()
        keys = np.empty((2, within + between), np.int64)
        keys[0, :within] = stubs.distinct_edges(within, True, rng)
        keys[0, within:] = stubs.distinct_edges(between, False, rng)
        for start in range(0, keys.shape[1], BLOCK):
            low, high = np.divmod(keys[0, start : start + BLOCK], self.nodes)
            keys[1, start : start + BLOCK] = high * self.nodes + low
        entries = keys.reshape(-1)
        entries.sort()
        indptr = np.searchsorted(entries, np.arange(self.nodes + 1) * self.nodes)
        entries %= self.nodes
        return Neighbourhood(indptr, entries, self.nodes)


class _Stubs:
    """Each node as often as its weight says, class after class. An edge is the key `lower end * nodes + higher end`."""

    def __init__(self, labels: Integers, weights: Integers) -> None:
        by_class = np.argsort(labels, kind="stable").astype(np.int32)
        self.n_nodes = len(labels)
        self.nodes = np.repeat(by_class, weights[by_class])
        self.counts = np.bincount(labels, weights).astype(np.int64)
        self.starts = np.cumsum(self.counts) - self.counts

    def distinct_edges(self, count: int, within: bool, rng: np.random.Generator) -> Integers:
        """Exactly `count` keys: repeats and self-loops are drawn again."""
        keys: Integers = np.empty(0, np.int64)
        while missing := count - len(keys):
            drawn = np.concatenate(
                [self._draw(min(BLOCK, left), within, rng) for left in range(missing + count // 100 + 100, 0, -BLOCK)]
            )
            drawn.sort()
            drawn = drawn[np.diff(drawn, prepend=-1) > 0]
            if len(keys):
                drawn = drawn[keys[np.searchsorted(keys, drawn) % len(keys)] != drawn]
            drawn = np.delete(drawn, rng.choice(len(drawn), max(0, len(drawn) - missing), replace=False))
            keys = np.insert(keys, np.searchsorted(keys, drawn), drawn) if len(keys) else drawn
        return keys

    def _draw(self, count: int, within: bool, rng: np.random.Generator) -> Integers:
        per_class = rng.multinomial(count, self.counts / len(self.nodes))
        starts, counts = np.repeat(self.starts, per_class), np.repeat(self.counts, per_class)
        first = self.nodes[starts + (rng.random(count) * counts).astype(np.int64)]
        if not within:  # the other classes' stubs, read round from the end of this one's
            starts, counts = starts + counts, len(self.nodes) - counts
        second = self.nodes.take(starts + (rng.random(count) * counts).astype(np.int64), mode="wrap")
        keys = np.minimum(first, second).astype(np.int64) * self.n_nodes + np.maximum(first, second)
        return keys[first != second]


def _class_means(sizes: Integers, n_features: int, rng: np.random.Generator) -> Floats:
    """Random means, scaled by bisection on a simulated linear model: class means estimated from half of the nodes.

    Its balanced accuracy is averaged over the two usual fits, with and without class weights.
    """
    n_classes = len(sizes)
    directions = rng.standard_normal((n_classes, n_features))
    errors = rng.standard_normal((n_classes, n_features)) / np.sqrt(sizes[:, None] / 2)
    labels = np.arange(n_classes * (2000 // n_classes)) % n_classes
    noise = rng.standard_normal((len(labels), n_features))
    along, across = noise @ directions.T, noise @ errors.T
    target = max(0.5, 1 / n_classes + 0.03)  # with two classes, 0.5 would mean no signal at all
    low, high = 1e-3, 1e4
    for _ in range(14):
        scale = (low * high) ** 0.5
        estimates = scale * directions + errors
        offsets = scale * directions @ estimates.T - (estimates**2).sum(axis=1) / 2
        scores = scale * along + across + offsets[labels]
        accuracy = np.mean([(scores + prior).argmax(axis=1) == labels for prior in (0, np.log(sizes))])
        low, high = (scale, high) if accuracy < target else (low, scale)
    return high * directions
