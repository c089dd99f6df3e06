import numpy as np

from imbfw.core.base.arrays import Arrays, Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.neighbours.lookup import Queries
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.ranking import rank_rescaled
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.voter import Voter


class AKNN(Voter):
    """Adaptive kNN (Wang et al., 2007): rows deep inside their class reach further.

    The k rows of smallest d / r vote for their labels, where r is a row's distance to the nearest of another class.
    """

    def check(self, search: NeighbourSearch) -> None:
        if search.reduction != "none" or search.neighbours != "features":
            raise ImbfwError('"aknn" rescales plain distances itself, so it takes neither a reduction nor edges.')
        if not search.search.exact:
            raise ImbfwError('"aknn" ranks all training rows, so it needs an exact search.')

    def votes(self, train: Occurrences) -> Floats:
        return train.own

    def learn(self, train: Occurrences) -> Arrays:
        return {"votes": self.votes(train), "radii": _distances_to_other_classes(train)}

    def scores(self, learnt: Arrays, queries: Queries) -> Floats:
        radii = learnt["radii"]

        def relative(distances: Floats, rows: Integers, columns: Integers) -> Floats:
            return np.divide(distances, radii[columns], out=np.full_like(distances, np.inf), where=radii[columns] > 0)

        return learnt["votes"][rank_rescaled(queries.lookup, queries.k, relative, radii).indices].sum(axis=1)


def _distances_to_other_classes(train: Occurrences) -> Floats:
    labels = train.labels
    if np.ptp(labels) == 0:
        return np.ones(len(labels))
    distances, indices = train.lookup.nearest(train.neighbours.degrees[0])
    radii = np.where(labels[indices] != labels[:, None], distances, np.inf).min(axis=1)
    for label in np.unique(labels[np.isinf(radii)]):
        inside = np.flatnonzero(np.isinf(radii) & (labels == label))
        radii[inside] = train.lookup.nearest_among(np.flatnonzero(labels != label), 1, inside).distances[:, 0]
    return radii
