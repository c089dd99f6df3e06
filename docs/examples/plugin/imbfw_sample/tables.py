"""Components that work on numpy arrays."""

import numpy as np
from pydantic import Field

import imbfw


class Rings(imbfw.Dataset):
    """Three noisy rings about one centre, each with a third of the rows of the one inside it."""

    rows: int = Field(default=450, ge=9)
    """The rows of the innermost ring."""
    seed: int = 0
    """Which sample to draw."""

    def load(self):
        rng = np.random.default_rng(self.seed)
        labels = np.repeat([0, 1, 2], self.rows // np.array([1, 3, 9]))
        angles = rng.uniform(0, 2 * np.pi, len(labels))
        radii = 1 + labels + rng.normal(0, 0.35, len(labels))
        return imbfw.Data.from_arrays(np.column_stack([radii * np.cos(angles), radii * np.sin(angles)]), labels)


class SquareRoot(imbfw.Sampler):
    """Weighs a row by one over the square root of its class's size."""

    def weights(self, train):
        return np.bincount(train.labels)[train.labels] ** -0.5


class Trusted(imbfw.Voter):
    """A row votes for its own class, by the share of its occurrences that were in lists of that class."""

    smoothing: float = Field(default=1.0, gt=0)
    """The good occurrences that every row starts with."""

    def votes(self, train):
        return train.under_own_label((train.good + self.smoothing) / (train.good + train.bad + self.smoothing))


class Relative(imbfw.Reduction):
    """The distance over the training row's mean distance to its own nearest, which pushes hubs away."""

    power: float = Field(default=0.5, gt=0)
    """The exponent of that mean distance."""

    def rescale(self, distances, mine, theirs):
        return distances / theirs**self.power


class Budget(imbfw.Decision):
    """Flags as many rows as there is time to look at, each as the likeliest class other than the largest."""

    share: float = Field(default=0.3, gt=0, lt=1)
    """The share of the rows to flag."""

    def fit(self, held_out):
        usual = held_out.shares.argmax()
        limit = np.quantile(
            held_out.probabilities[:, usual], self.share, weights=held_out.weights, method="inverted_cdf"
        )
        return imbfw.Fitted({"usual": np.array([usual]), "limit": np.array([limit])})

    def decide(self, fitted, probabilities):
        usual = fitted.arrays["usual"][0]
        others = np.where(np.arange(probabilities.shape[1]) == usual, -1, probabilities)
        return np.where(probabilities[:, usual] < fitted.arrays["limit"], others.argmax(axis=1), usual)
