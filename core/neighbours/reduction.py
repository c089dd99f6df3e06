"""Hubness reduction: a dissimilarity d′ that replaces the distance d between a query q and a training row x."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from imbfw.core.base.arrays import Arrays, Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.component import Component
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.data.task import Cache
from imbfw.core.neighbours.lookup import Depth, Lookup
from imbfw.core.neighbours.ranking import Ranked, rank_listed, rank_rescaled
from imbfw.core.ops import Neighbours

if TYPE_CHECKING:
    from imbfw.core.neighbours.settings import NeighbourSearch


@dataclass(frozen=True, eq=False)
class ReferenceSet(Cache):
    """The training rows, as a reduction sees them."""

    lookup: Lookup
    """Their neighbours among each other, by the plain distance."""
    n_neighbors: int
    """The number of neighbours that describe a row."""
    candidates: int | None
    learnt: Arrays = field(default_factory=dict)


class Reduction(Component):
    """Replaces the distance by a dissimilarity with less hubness, going by statistics of each row's neighbours.

    Only `rescale` is required. One that needs more than a number for each row overrides `describe` and `rank` instead.

    Examples
    --------
    >>> class Relative(Reduction):
    ...     def rescale(self, distances, mine, theirs):
    ...         return distances / theirs
    """

    kind: ClassVar[str] = "reduction"
    default_neighbors: ClassVar[int] = 10
    most_rows: ClassVar[int | None] = None
    takes_candidates: ClassVar[bool] = True
    reads_lists_alone: ClassVar[bool] = False
    """Whether it needs no distance beyond each row's nearest, so that approximate or given lists will do."""
    reads_labels: ClassVar[bool] = False
    signed: ClassVar[bool] = False
    """Whether d′ can be negative. Votes are then weighed by d."""

    def rescale(self, distances: Floats, mine: Floats, theirs: Floats) -> Floats:
        """d′ from d and the `spread` of the query and of the training row, both above 0. All broadcast together.

        The search skips rows on the promise that d′ never falls as d grows, and never rises as `theirs` does.
        """
        raise ImbfwError(f'the reduction "{self.use}" must implement `rescale`, or `describe` and `rank`.')

    def spread(self, lookup: Lookup, k: int) -> Floats:
        """A non-negative number for each asking row: by default, the mean distance to its k nearest."""
        return lookup.nearest(k).distances.mean(axis=1)

    def describe(self, lookup: Lookup, train: ReferenceSet) -> Arrays:
        """The statistics of each asking row."""
        return {"spread": self.spread(lookup, train.n_neighbors)}

    def learn(self, train: ReferenceSet, labels: Integers | None) -> Arrays:
        """What becomes `train.learnt`, and is saved with a model. There are labels only if it `reads_labels`."""
        return self.describe(train.lookup, train)

    def rank(self, lookup: Lookup, described: Arrays, k: int, train: ReferenceSet) -> Ranked:
        """The k smallest d′ of each asking row."""
        least = least_denominator(train.learnt["spread"])
        mine, theirs = np.maximum(described["spread"], least), np.maximum(train.learnt["spread"], least)

        def score(distances: Floats, rows: Integers, columns: Integers) -> Floats:
            return self.rescale(distances, mine[rows], theirs[columns])

        if train.candidates:
            return rank_listed(*lookup.nearest(train.candidates), score, lookup, k)
        return rank_rescaled(lookup, k, score, theirs)

    def check(self, search: "NeighbourSearch") -> None:
        """Raise `ImbfwError` if this reduction cannot work under such settings."""


class ReducedLookup(Lookup):
    """The nearest training rows by d′."""

    def __init__(self, plain: Lookup, reduction: Reduction, train: ReferenceSet, depth: Depth | None = None) -> None:
        super().__init__(plain.n_rows, plain.n_candidates, plain.is_training, depth)
        self.longest = min(self.longest, train.candidates or self.longest)
        self._plain, self.reduction, self.train = plain, reduction, train

    def _search(self, k: int) -> Neighbours:
        described = self.train.learnt if self.is_training else self.reduction.describe(self._plain, self.train)
        self._ranked = self.reduction.rank(self._plain, described, k, self.train)
        return Neighbours(self._ranked.scores, self._ranked.indices)

    def neighbours(self, k: int) -> Neighbourhood:
        scores, indices = self.nearest(k)
        distances = self._ranked.distances[:, :k] if self.reduction.signed else scores
        return Neighbourhood.from_lists(indices, distances, self.n_candidates)

    def block(self, rows: Integers) -> Floats:
        raise ImbfwError("this needs plain distances, and cannot follow a reduction.")


def least_denominator(spreads: Floats) -> float:
    """It follows the data's scale, so that no result depends on the unit."""
    return 1e-12 * float(spreads.max() or 1)
