import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Arrays, Floats
from imbfw.core.neighbours.lookup import Queries
from imbfw.core.neighbours.voter import Voter


class DistanceVoter(Voter):
    """A voter whose votes may be weighed by ω(d) = d^(−2/(m−1)). Neighbours at distance 0 share all the weight."""

    distance_weighted: bool = False
    """Weigh each vote by the neighbour's distance."""
    fuzzifier: float = Field(default=2.0, gt=1)
    """m in the weight d^(−2/(m−1)). The higher it is, the less distance matters."""

    def scores(self, learnt: Arrays, queries: Queries) -> Floats:
        distances = queries.neighbours.distances
        if not self.distance_weighted or distances is None:
            return queries.total(learnt["votes"])
        nearest = queries.across(np.minimum, distances)  # relative to it, no weight can overflow
        closeness = np.divide(nearest, distances, out=np.ones(len(distances)), where=distances > nearest)
        return queries.total(learnt["votes"], closeness ** (2 / (self.fuzzifier - 1)))
