"""Triangles and cycles of three, at a cost that is linear in the edges.

Each is found from its corner with the fewest partners (Chiba and Nishizeki, 1985), so hubs cost nothing. In a dense
graph, those are passed over whose three corners all have more partners than a limit.
"""

from itertools import pairwise
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base.arrays import Integers
from imbfw.core.data.edges import packed, positions_among
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.ops.threads import in_threads
from imbfw.plugins.representations.incidence import blocks_of

MOST_PARTNERS = 200
FREE_PAIRS, PAIRS_AN_EDGE = 10_000_000, 2


def affordable_partners(graph: Neighbourhood) -> int:
    """The limit up to which all pairs of a node's partners can be tried."""
    degrees = np.arange(MOST_PARTNERS + 1)
    pairs = np.bincount(graph.degrees, minlength=len(degrees))[degrees] * (degrees * (degrees - 1) // 2)
    return int(np.count_nonzero(pairs.cumsum() <= FREE_PAIRS + PAIRS_AN_EDGE * len(graph.indices) // 2)) - 1


def triangles(graph: Neighbourhood, limit: int, directed_ends: Integers | None) -> Integers:
    """[2, nodes]: the triangles at each node, and those of them along which the directed edges lead round."""
    degrees, found, adding = graph.degrees, np.zeros((2, len(graph)), np.int64), Lock()
    links, rank = np.sort(packed(graph.owners, graph.indices)), packed(degrees, np.arange(len(graph)))
    arrows = None if directed_ends is None else np.sort(packed(*directed_ends))
    light = np.flatnonzero((degrees > 1) & (degrees <= limit))

    def count(nodes: Integers) -> None:
        owners, entries = _ranges(graph.indptr[nodes], degrees[nodes])
        first, others = nodes[owners], graph.indices[entries]
        first, others = first[higher := rank[others] > rank[first]], others[higher]
        after = np.arange(1, len(first) + 1)
        left, right = _ranges(after, first.searchsorted(first, "right") - after)
        closed = _has(links, others[left], others[right])
        corners = np.stack([first[left[closed]], others[left[closed]], others[right[closed]]])
        cycles = slice(0) if arrows is None else _lead_round(arrows, corners) | _lead_round(arrows, corners[::-1])
        with adding:
            np.add.at(found[0], corners.ravel(), 1)
            np.add.at(found[1], corners[:, cycles].ravel(), 1)

    in_threads(count, [light[block] for block in blocks_of(degrees[light] ** 2 // 4)])
    return found


def _ranges(starts: Integers, lengths: Integers) -> tuple[Integers, Integers]:
    """For all the ranges end to end, the range that each number is from, and the number."""
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (starts - lengths.cumsum() + lengths)[owners]


def _lead_round(arrows: Integers, corners: Integers) -> NDArray[np.bool_]:
    return np.all([_has(arrows, *ends) for ends in pairwise([*corners, corners[0]])], axis=0)


def _has(pairs: Integers, sources: Integers, targets: Integers) -> NDArray[np.bool_]:
    return positions_among(pairs, packed(sources, targets)) >= 0
