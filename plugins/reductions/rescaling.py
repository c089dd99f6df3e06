import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats
from imbfw.core.base.errors import ImbfwError
from imbfw.core.neighbours.lookup import Lookup
from imbfw.core.neighbours.points import FeatureLookup
from imbfw.core.neighbours.ranking import Ranked
from imbfw.core.neighbours.reduction import Reduction, ReferenceSet
from imbfw.core.neighbours.settings import NeighbourSearch


class NICDM(Reduction):
    """d / sqrt(m(q) m(x)), where m is the mean distance to a row's nearest."""

    def rescale(self, distances: Floats, mine: Floats, theirs: Floats) -> Floats:
        return distances / (np.sqrt(mine) * np.sqrt(theirs))


class LocalScaling(NICDM):
    """1 − exp(−d² / (r(q) r(x))), where r is the distance to the last of a row's nearest."""

    def spread(self, lookup: Lookup, k: int) -> Floats:
        return lookup.nearest(k).distances[:, -1].copy()

    def rank(self, lookup: Lookup, described: Arrays, k: int, train: ReferenceSet) -> Ranked:
        ranked = super().rank(lookup, described, k, train)  # before the exponential, which rounds far rows to a tie
        return ranked._replace(scores=-np.expm1(-(ranked.scores**2)))


class CSLS(Reduction):
    """2d − m(q) − m(x), where m is the mean distance to a row's nearest."""

    signed = True

    def rescale(self, distances: Floats, mine: Floats, theirs: Floats) -> Floats:
        return 2 * distances - (mine + theirs)


class DisSimLocal(Reduction):
    """d² − ‖q − c(q)‖² − ‖x − c(x)‖², where c is the centroid of a row's nearest. Euclidean only."""

    signed = True

    def check(self, search: NeighbourSearch) -> None:
        if search.metric != "euclidean":
            raise ImbfwError(f'"{self.use}" needs metric = "euclidean", got "{search.metric}". "csls" takes any.')

    def spread(self, lookup: Lookup, k: int) -> Floats:
        assert isinstance(lookup, FeatureLookup)
        lists = lookup.neighbours(k)
        summing, train = lists.matrix(np.ones(len(lists.indices))), lookup.points.features.astype(np.float64)
        width = k * train.nnz // len(lookup.points) if sparse.issparse(train) else train.shape[1]
        batches = lookup.batches(width=width + 1)
        gaps = (lookup.asking.features[rows] - summing[rows] @ train / lists.degrees[0] for rows in batches)
        return np.concatenate([(gap * gap).sum(axis=1) for gap in gaps])

    def rescale(self, distances: Floats, mine: Floats, theirs: Floats) -> Floats:
        return distances**2 - (mine + theirs)
