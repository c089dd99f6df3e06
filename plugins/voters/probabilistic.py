from collections.abc import Iterator

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Arrays, Floats, ratio
from imbfw.core.base.errors import ImbfwError
from imbfw.core.neighbours.lookup import Lookup, Queries
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.voter import Voter

BETAS = 0.25 * np.arange(1, 41)
NEGLIGIBLE = 1e-16  # a posterior weight below this cannot change a probability


class PNN(Voter):
    """Probabilistic kNN (Holmes and Adams, 2002): averages over k, and so passes over `n_neighbors`.

    With f the class shares among the κ nearest, it predicts softmax(β f), averaged over a grid of κ and β (0.25 to 10)
    by the likelihood of the training labels. The grid stands in for the original's random sampling.
    """

    most_neighbors: int = Field(default=50, ge=1)
    """The largest κ, if a quarter of the training rows is no less."""

    @property
    def longest_list(self) -> int:
        return self.most_neighbors

    def check(self, search: NeighbourSearch) -> None:
        if search.neighbours != "features":
            raise ImbfwError('"pnn" needs neighbours in order of distance. Use neighbours = "features".')

    def votes(self, train: Occurrences) -> Floats:
        return train.own

    def learn(self, train: Occurrences) -> Arrays:
        votes, n_rows = self.votes(train), len(train.labels)
        weights = np.ones(n_rows) if train.weights is None else train.weights
        likelihoods = []
        for shares in _shares(train.lookup, votes, max(min(self.most_neighbors, n_rows // 4), 1)):
            step = np.exp(BETAS[0] * np.ascontiguousarray(shares.T))
            powers, normalisers = step.copy(), np.empty((len(BETAS), n_rows))
            for normaliser in normalisers:  # β rises in equal steps, so one product gives the next exp(β f)
                powers.sum(axis=0, out=normaliser)
                powers *= step
            own = shares[np.arange(n_rows), train.labels]
            likelihoods.append(BETAS * (own * weights).sum() - (np.log(normalisers) * weights).sum(axis=1))
        posterior = np.exp(np.subtract(likelihoods, np.max(likelihoods)))
        return {"votes": votes, "posterior": posterior / posterior.sum()}

    def scores(self, learnt: Arrays, queries: Queries) -> Floats:
        votes, posterior = learnt["votes"], learnt["posterior"]
        scores = np.zeros((queries.lookup.n_rows, votes.shape[1]))
        for weights, shares in zip(posterior, _shares(queries.lookup, votes, len(posterior)), strict=True):
            for at in np.flatnonzero(weights > NEGLIGIBLE):
                powers = np.exp(BETAS[at] * shares)
                scores += powers * (weights[at] / powers.sum(axis=1, keepdims=True))
        return scores


def _shares(lookup: Lookup, votes: Floats, most: int) -> Iterator[Floats]:
    """[rows, classes] for each κ from 1: the classes' shares among the κ nearest."""
    counts = np.zeros((lookup.n_rows, votes.shape[1]))
    for neighbours in lookup.nearest(most).indices.T:
        counts += votes[neighbours]
        yield ratio(counts, counts.sum(axis=1, keepdims=True))
