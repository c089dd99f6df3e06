"""Exact nearest neighbours under a rescaled distance, at a few times the cost of a plain search.

The training rows are cut into groups that the rescaling favours about equally, and a plain search in each group finds
its nearest few. Any other row of the group is at least as far as the last of those, which bounds its score. Where that
bound does not rule the rest of a group out, the search in it goes deeper.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from imbfw.core.base.arrays import Floats, Integers, Matrix
from imbfw.core.neighbours.degenerate import repeated_rows, zero_rows
from imbfw.core.neighbours.lookup import BLOCK_ENTRIES, Lookup, merge, smallest
from imbfw.core.neighbours.points import FeatureLookup

type Score = Callable[[Floats, Integers, Integers], Floats]
"""Maps distances to scores, given the rows and the columns that they belong to. All three broadcast together."""

type Bound = Callable[[Floats, Integers, Integers], Floats]
"""Given a distance for each of some rows, and a group of columns: no column that far or further scores less."""

FEWEST_TO_GROUP = 300  # with fewer training rows, computing all distances is quicker
FEWEST_ASKING = 16
FIRST_DEPTH = 4
DEEPENING = 4
GROUPING = 10  # there are √n / GROUPING groups


class Ranked(NamedTuple):
    scores: Floats
    indices: Integers
    distances: Floats
    """What votes are weighed by, if the scores can be negative."""


def rank_listed(distances: Floats, indices: Integers, score: Score, lookup: Lookup, k: int) -> Ranked:
    """The k best of each row's list."""
    rows = np.arange(lookup.n_rows)[:, None]
    scores = score(distances, rows, indices)
    if lookup.is_training:
        scores[indices == rows] = np.inf
    best = np.lexsort((indices, scores), axis=1)[:, :k]
    return Ranked._make(np.take_along_axis(array, best, axis=1) for array in (scores, indices, distances))


def rank_all(lookup: Lookup, k: int, score: Score) -> Ranked:
    """The k best of all training rows, a block at a time."""
    pieces = []
    for rows in lookup.batches():
        distances = lookup.block(rows)
        scores = score(distances, rows[:, None], np.arange(lookup.n_candidates))
        scores, indices = smallest(lookup.fill_own(scores, rows), k)
        pieces.append((scores, indices, np.take_along_axis(distances, indices, axis=1)))
    return Ranked(*map(np.concatenate, zip(*pieces, strict=True)))


def rank_rescaled(lookup: Lookup, k: int, score: Score, favour: Floats, bound: Bound | None = None) -> Ranked:
    """As `rank_all`, for a score that never falls as the distance grows.

    Without a `bound`, the score must never rise as a column's `favour` does.
    """
    is_small = lookup.n_candidates < max(FEWEST_TO_GROUP, 20 * k) or lookup.n_rows < FEWEST_ASKING
    if is_small or not isinstance(lookup, FeatureLookup):
        return rank_all(lookup, k, score)

    def at_most_favoured(distances: Floats, rows: Integers, group: Integers) -> Floats:
        return score(distances, rows, group[[favour[group].argmax()]])

    bound = bound or at_most_favoured
    plain = lookup.nearest(max(k, lookup.searched))
    best = rank_listed(*plain, score, lookup, k)
    edge, last = plain.distances[:, -1], plain.indices[:, -1]

    def deepen(group: Integers, rows: Integers, seen: int, depth: int) -> Floats:
        """Merges in what is new, and gives the distance reached."""
        distances, indices = (array[:, seen:] for array in lookup.nearest_among(group, depth, rows))
        at = rows[:, None]
        scores = score(distances, at, indices)
        known = (distances < edge[at]) | ((distances == edge[at]) & (indices <= last[at]))
        known |= (indices == at) & lookup.is_training
        merge(best, rows, (np.where(known, np.inf, scores), np.where(known, lookup.n_candidates, indices), distances))
        return np.maximum(distances[:, -1], edge[rows])

    everyone = np.arange(lookup.n_rows)
    columns = without_spare_copies(lookup.points.features, favour, k + 1)
    unsettled = [(columns[group], everyone, edge) for group in _groups(favour[columns])]
    seen, depth = 0, max(FIRST_DEPTH, 2 * k // len(unsettled))
    while unsettled:
        left = []
        for group, rows, reached in unsettled:
            rows = rows[bound(reached, rows, group) <= best.scores[rows, -1]]
            if len(rows):
                batches = np.array_split(rows, min(1 + len(rows) * depth // BLOCK_ENTRIES, len(rows)))
                reached = np.concatenate([deepen(group, some, seen, min(depth, len(group))) for some in batches])
                left += [(group, rows, reached)] * (depth < len(group))
        unsettled, seen, depth = left, depth, depth * DEEPENING
    return best


def without_spare_copies(features: Matrix, favour: Floats, most: int) -> Integers:
    """Of identical, equally favoured rows only the first few can be chosen, and no bound could rule the others out."""
    needed = np.ones(len(favour), bool)
    values, counts = np.unique(favour, return_counts=True)
    for value in values[counts > 4 * most]:
        rows = np.flatnonzero(favour == value)
        for copies in (zero_rows(features[rows]), *repeated_rows(features[rows])):
            needed[rows[copies[most:]]] = False
    return np.flatnonzero(needed)


def _groups(favour: Floats) -> list[Integers]:
    """Rising columns, the most favoured group first. A group is narrow both in its size and in its range of favour."""
    order = np.argsort(-favour, kind="stable")
    n_groups = max(round(len(order) ** 0.5 / GROUPING), 2)
    falling = np.clip(favour[order], *np.quantile(favour, [0.002, 0.998]))
    places = np.linspace(0, 1, len(order)) + (falling[0] - falling) / (np.ptp(falling) or 1)
    starts = np.searchsorted(places, np.linspace(0, places[-1], n_groups + 1)[1:-1])
    return [np.sort(group) for group in np.split(order, starts) if len(group)]
