"""Whether ids that two graphs share name the same nodes, or only coincide, as 0, 1, 2, ... do.

They do if the nodes keep their edges, or their features, more than chance explains. Chance is measured by putting in
each node's place those that follow it: unrelated graphs may well agree that early ids are hubs, or of one class.
"""

import numpy as np
from scipy.special import bdtrc, gammaincc

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.storage.model.nodes import Nodes

UNCHANGED = 0.9  # with this share of the features and of the edges just as they were, no test is needed
EDGES_BEYOND_CHANCE = 0.1  # the least share of the edges that must have stayed
NEARER_THAN_OTHERS = 0.7  # how often a node must be nearer its old self than another node is; 0.5 by chance
SIGNIFICANCE = 0.005
MOST_COMPARED = 5_000  # nodes, by their features
LEAST_RIVALS, LEAST_COMPARISONS = 4, 600
FEWEST_TO_RANK = 30


def is_same_graph(old: Nodes, new: Nodes, graph: Neighbourhood, ours: Integers, theirs: Integers) -> bool:
    """`ours` and `theirs` are the shared ids' positions in `old` and in `new`, whose edges are `graph`."""
    order = np.argsort(ours)
    ours, theirs = ours[order], theirs[order]
    places = np.full(len(old), -1)
    places[ours] = np.arange(len(ours))
    ends = places[old.edges]
    first, second = ends[:, ends.min(axis=0) >= 0]
    matrix = graph.matrix(np.ones(len(graph.indices), bool))

    def joined(sources: Integers, targets: Integers) -> int:
        return int(matrix[sources[first], targets[second]].sum()) if len(first) else 0

    kept = joined(theirs, theirs)
    if kept >= UNCHANGED * len(first) and np.mean(old.features[ours] == new.features[theirs]) >= UNCHANGED:
        return True
    by_class = np.argsort(old.labels[ours], kind="stable")
    following, classmates = np.roll(theirs, -1), np.roll(theirs[by_class], -1)[np.argsort(by_class)]
    swaps = [pair for other in (following, classmates) for pair in ((other, other), (theirs, other), (other, theirs))]
    chance = max(joined(*pair) for pair in swaps)
    beyond_chance = kept - chance > EDGES_BEYOND_CHANCE * (len(first) - chance)
    if beyond_chance and bdtrc(kept - 1, kept + chance, 0.5) < SIGNIFICANCE:
        return True
    step = -(-len(ours) // MOST_COMPARED)
    return old.sketch.size > 0 and _features_stayed(old, ours[::step], new.sketch[theirs[::step]])


def _features_stayed(old: Nodes, ours: Integers, new: Floats) -> bool:
    in_order = np.argsort(old.labels, kind="stable")
    n_rivals = min(len(old) - 1, max(LEAST_RIVALS, LEAST_COMPARISONS // len(ours)))
    candidates = in_order[(np.argsort(in_order)[ours, None] + np.arange(1 + n_rivals)) % len(old)]  # itself first
    distances = np.zeros(candidates.shape)
    for before, now in zip(old.sketch.T, new.T, strict=True):  # by rank, so that no column and no outlier dominates
        if len(ours) >= FEWEST_TO_RANK:  # undoes a change of unit, or growth all round
            now = np.sort(before[ours])[np.sort(now).searchsorted(now)]
        scale = np.sort(before[candidates], axis=None)
        distances += np.abs(_ranks(scale, before[candidates]) - _ranks(scale, now)[:, None])
    own, rivals = distances[:, :1], distances[:, 1:]
    nearer = np.mean((own < rivals) + (own == rivals) / 2, axis=1)
    p_values = ((1 - nearer) * n_rivals + 0.5) / (1 + n_rivals)
    combined = gammaincc(len(ours), -np.log(p_values).sum())  # Fisher's method, on mid-p values
    return bool(nearer.mean() >= NEARER_THAN_OTHERS and combined < SIGNIFICANCE)


def _ranks(scale: Floats, values: Floats) -> Integers:
    return scale.searchsorted(values) + scale.searchsorted(values, "right")
