import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Arrays, Floats
from imbfw.core.neighbours.lookup import Queries
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.voter import Voter


class NHBNN(Voter):
    """Naive hubness-Bayesian kNN (Tomašev et al., 2011): each neighbour's occurrence is evidence about the class.

    The score of class c is its prior times the product of the neighbours' likelihoods (N⁺_c + λ) / (k n_c + n λ). An
    anti-hub's likelihood is mixed with that of its whole class. The votes are the logarithms of these.
    """

    threshold: int = Field(default=2, ge=0)
    """θ: a row with at most this many occurrences is an anti-hub."""
    alpha: float = Field(default=0.4, ge=0, le=1)
    """α: the share of an anti-hub's own occurrences in its likelihood."""
    smoothing: float | None = Field(default=None, gt=0)
    """λ, which is added to a row's counts; by default 1 / (2 × classes)."""
    class_smoothing: float = Field(default=1e-5, gt=0)
    """ε, which is added to the class-to-class counts."""

    def votes(self, train: Occurrences) -> Floats:
        smoothing = self.smoothing or 0.5 / train.n_classes
        sizes, between = train.class_sizes, train.class_to_class
        listed = between.sum(axis=0)  # k n_c, and the same for lists of uneven length
        likelihoods = train.with_self()
        likelihoods += smoothing
        likelihoods /= listed + len(train.labels) * smoothing
        by_class = (between + self.class_smoothing) / (
            sizes[:, None] * (listed + sizes) + train.n_classes * self.class_smoothing
        )
        by_class *= (1 - self.alpha) / by_class.sum(axis=1, keepdims=True)
        anti_hubs = np.flatnonzero(train.total <= self.threshold)
        own = likelihoods.take(anti_hubs, axis=0)
        own *= self.alpha / np.einsum("ij->i", own)[:, None]
        likelihoods[anti_hubs] = own + by_class.take(train.labels[anti_hubs], axis=0)
        return np.log(likelihoods, out=likelihoods)

    def learn(self, train: Occurrences) -> Arrays:
        return {"votes": self.votes(train), "prior": train.prior}

    def scores(self, learnt: Arrays, queries: Queries) -> Floats:
        prior = learnt["prior"]
        logarithms = queries.total(learnt["votes"]) + np.log(prior, out=np.full(len(prior), -np.inf), where=prior > 0)
        return np.exp(logarithms - logarithms.max(axis=1, keepdims=True))
