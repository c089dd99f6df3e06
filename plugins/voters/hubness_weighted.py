import numpy as np

from imbfw.core.base.arrays import Arrays, Floats
from imbfw.core.neighbours.lookup import Queries
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.voter import Voter


class HwKNN(Voter):
    """hw-kNN (Radovanović et al., 2009): neighbours that often mislead count for less.

    A row votes for its label with the weight exp(−z), where z is its standardised count of bad occurrences.
    """

    def votes(self, train: Occurrences) -> Floats:
        return train.own

    def learn(self, train: Occurrences) -> Arrays:
        below_mean = train.bad.sum() / len(train.bad) - train.bad
        spread = np.sqrt(np.square(below_mean).sum() / len(below_mean))
        varies = spread > 1e-12 * train.bad.max()  # sums of weights may differ by rounding alone
        exponents = below_mean / spread if varies else np.zeros(len(below_mean))
        return {"votes": self.votes(train), "exponents": exponents}

    def scores(self, learnt: Arrays, queries: Queries) -> Floats:
        exponents = learnt["exponents"].take(queries.neighbours.indices)
        return queries.total(learnt["votes"], np.exp(exponents - queries.across(np.maximum, exponents)))
