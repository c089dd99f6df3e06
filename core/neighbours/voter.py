from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from imbfw.core.base.arrays import Arrays, Floats
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.component import Component
from imbfw.core.neighbours.occurrences import Occurrences

if TYPE_CHECKING:
    from imbfw.core.neighbours.lookup import Queries
    from imbfw.core.neighbours.settings import NeighbourSearch


class Voter(Component):
    """Turns the training rows that are a query's neighbours into a score for each class.

    Only `votes` is required. A query's score is then the sum of its neighbours' votes.
    """

    kind: ClassVar[str] = "voter"

    @abstractmethod
    def votes(self, train: Occurrences) -> Floats:
        """[training rows, classes]: what each row says when it is a neighbour.

        `train` has the `labels`, `n_classes`, and each row's occurrences `by_class`, in `total` and `bad`.
        """

    def learn(self, train: Occurrences) -> Arrays:
        """All that `scores` needs. It is saved with a model."""
        votes, shape = np.asarray(self.votes(train), np.float64), (len(train.labels), train.n_classes)
        if votes.shape != shape:
            raise ImbfwError(f'the voter "{self.use}" must give votes in shape {shape}, got {votes.shape}.')
        return {"votes": votes}

    def scores(self, learnt: Arrays, queries: "Queries") -> Floats:
        """[queries, classes] of non-negative scores, on any scale. `queries.neighbours` has their lists."""
        return queries.total(learnt["votes"])

    @property
    def longest_list(self) -> int:
        """If it reads lists of a length of its own, that length, so that one search can serve."""
        return 0

    def check(self, search: "NeighbourSearch") -> None:
        """Raise `ImbfwError` if this voter cannot work on such neighbours."""
