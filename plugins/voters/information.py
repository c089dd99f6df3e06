import numpy as np

from imbfw.core.base.arrays import Floats
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.plugins.voters.distance import DistanceVoter

# Both parts of a vote are shares, in which weights cancel. With this floor, a row of next to no weight has no say.
LEAST_DENOMINATOR = 1e-3


class HIKNN(DistanceVoter):
    """Hubness-information kNN (Tomašev and Mladenić, 2012): rare neighbours say more, and say it by their label.

    A row's information is I = log₂(n / (N + 1)), and a is I rescaled to [0, 1). It votes I (a [its label is c] +
    (1 − a) N⁺_c / (N + 1)) for class c.
    """

    distance_weighted: bool = True
    """Weigh each vote by the neighbour's distance."""

    def votes(self, train: Occurrences) -> Floats:
        n_rows = len(train.labels)
        information = np.log2(n_rows / (train.total + 1))
        least = information.min()
        by_label = information * ((information - least) / (np.log2(n_rows) - least + 1e-4))
        votes = train.with_self()
        votes *= ((information - by_label) / np.maximum(train.total_with_self, LEAST_DENOMINATOR))[:, None]
        if train.weights is not None:
            by_label *= np.minimum(train.weights / LEAST_DENOMINATOR, 1)
        return train.add_under_own_label(votes, by_label)
