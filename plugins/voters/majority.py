import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Floats
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.plugins.voters.distance import DistanceVoter


class Majority(DistanceVoter):
    """Plain kNN: each neighbour votes for its own label."""

    def votes(self, train: Occurrences) -> Floats:
        return train.own


class NWKNN(DistanceVoter):
    """Neighbour-weighted kNN (Tan, 2005): votes for large classes count for less.

    A vote for class c is worth (n_c / min n)^(−exponent).
    """

    distance_weighted: bool = True
    """Weigh each vote by the neighbour's distance."""
    exponent: float = Field(default=0.25, ge=0)
    """0 leaves votes alone, and 1 divides them by the class's size."""

    def votes(self, train: Occurrences) -> Floats:
        smallest = train.class_sizes[train.class_sizes > 0].min()
        return train.own * (np.maximum(train.class_sizes, smallest) / smallest) ** -self.exponent
