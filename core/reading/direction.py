"""Whether the order of an edge's two ends means something, or only tells how the list was stored."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base.arrays import Integers
from imbfw.core.data.dataset import natural_order, spelled
from imbfw.core.data.edges import Edges

SAMPLED_EDGES = 2000
ONE_WAY = 0.99  # the share of edges from which an order of the nodes explains their direction


def oriented(edges: Edges, directed: bool | None, ids: NDArray[Any] | None) -> tuple[Edges, str]:
    """With its direction settled, and each undirected edge listed once; and the reason, if one had to be found."""
    if directed:
        return replace(edges, directed=True), ""
    sources, targets = edges.ends
    upward = np.count_nonzero(sources < targets)
    if upward and upward == np.count_nonzero(sources > targets) and edges.fingerprint() == edges.reversed.fingerprint():
        return replace(edges[np.flatnonzero(sources <= targets)], directed=False), "each is listed both ways"
    if directed is None and upward + np.count_nonzero(sources > targets):
        if _follow_the_nodes(edges.ends, ids) or _are_listed_node_by_node(edges.ends):
            return replace(edges, directed=False), "their direction only follows an order of the nodes"
        return replace(edges, directed=True), ""
    return replace(edges, directed=directed is None), ""


def _follow_the_nodes(ends: Integers, ids: NDArray[Any] | None) -> bool:
    """Whether they run from the lower node to the higher, or the other way, by position or by id."""
    if ends.shape[1] > SAMPLED_EDGES:
        ends = ends[:, np.random.default_rng(0).integers(ends.shape[1], size=SAMPLED_EDGES)]
    ends = ends[:, ends[0] != ends[1]]
    rising = [sum(first < second for first, second in zip(*keys, strict=True)) for keys in _orders(ends, ids)]
    return any(max(count, ends.shape[1] - count) >= ONE_WAY * ends.shape[1] for count in rising)


def _orders(ends: Integers, ids: NDArray[Any] | None) -> Iterator[list[list[Any]]]:
    yield ends.tolist()
    if ids is not None:
        names = [list(map(spelled, end)) for end in ids[ends].tolist()]
        yield names
        yield [list(map(natural_order, end)) for end in names]
        yield [[(len(name), name) for name in end] for end in names]  # n9 before n10


def _are_listed_node_by_node(ends: Integers) -> bool:
    """As networkx writes a graph: each node in turn, with those of its neighbours whose turn has not yet come."""
    sources, targets = ends
    starts = np.flatnonzero(sources[1:] != sources[:-1]) + 1
    if len(starts) >= (size := int(ends.max()) + 1):
        return False
    in_turn, turns = np.append(sources[0], sources[starts]), np.full(size, size, np.int32)
    turns[in_turn] = np.arange(len(in_turn))
    return np.count_nonzero(turns < size) == len(in_turn) and bool((turns[sources] <= turns[targets]).all())
