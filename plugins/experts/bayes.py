from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Matrix, blocks, dense
from imbfw.core.ensemble.expert import Examples, Expert, Member
from imbfw.core.ensemble.representation import Representation, Rows

PRIOR_ROWS = 4.0  # each class starts with this many rows' worth of the whole table's mean and spread
LEAST_VARIANCE = 0.02  # as a share of the column's
MOST_CORRELATED_COLUMNS = 100
MOST_COVARIANCES = 200_000  # classes × columns²
BLOCK = 2**20


class Bayes(Expert):
    """A Gaussian for each class, which sees classes that differ in their spread. A row is left out by subtraction.

    The first output takes the columns as independent. A narrow table gets a second, with full covariances.
    """

    words: ClassVar[str] = "Gaussian classes"

    def variants(self, offered: Sequence[Representation], rows: Rows) -> list[Self]:
        return [] if sparse.issparse(rows[offered[0]]) else [self.on(offered[0])]

    def fit(self, train: Examples) -> Arrays:
        return self._fit(train, dense(train.x).astype(np.float64))[0]

    def cross_fit(self, train: Examples) -> Member:
        if train.rows.view.groups is not None or train.rows.view.time is not None:
            return super().cross_fit(train)
        learnt, left_out = self._fit(train, rows := dense(train.x).astype(np.float64))
        likelihoods = _log_likelihoods(learnt, rows)
        likelihoods[:, np.arange(len(rows)), train.labels] = left_out
        return Member(self, learnt, _tamed(likelihoods))

    def _fit(self, train: Examples, rows: Floats) -> tuple[Arrays, list[Floats]]:
        width = rows.shape[1]
        variance = np.where(np.ptp(rows, axis=0) > 0, rows.var(axis=0), 1.0)
        learnt, own = _independent(rows, train, variance)
        left_out = [own]
        if width <= MOST_CORRELATED_COLUMNS and train.n_classes * width**2 <= MOST_COVARIANCES:
            more, own = _correlated(rows, train, variance, learnt["means"])
            learnt |= more
            left_out.append(own)
        return learnt, left_out

    def scores(self, learnt: Arrays, x: Matrix) -> Floats:
        return _tamed(_log_likelihoods(learnt, dense(x).astype(np.float64)))


def _independent(rows: Floats, train: Examples, variance: Floats) -> tuple[Arrays, Floats]:
    """What is learnt, and each row's log-likelihood under its own class without it."""
    members = train.one_hot.astype(np.float64).T
    counts = members.sum(axis=1, keepdims=True) + PRIOR_ROWS
    sums = members @ rows + PRIOR_ROWS * rows.mean(axis=0)
    squares = members @ rows**2 + PRIOR_ROWS * (variance + rows.mean(axis=0) ** 2)

    def moments(count: Floats, total: Floats, square: Floats) -> tuple[Floats, Floats]:
        return total / count, square / count - (total / count) ** 2 + LEAST_VARIANCE * variance

    left_out = np.empty(len(rows))
    for some in blocks(len(rows), rows.shape[1], BLOCK):
        x, own = rows[some], train.labels[some]
        means, variances = moments(counts[own] - 1, sums[own] - x, squares[own] - x**2)
        left_out[some] = -((x - means) ** 2 / variances + np.log(variances)).sum(axis=1) / 2
    return dict(zip(("means", "variances"), moments(counts, sums, squares), strict=True)), left_out


def _correlated(rows: Floats, train: Examples, variance: Floats, means: Floats) -> tuple[Arrays, Floats]:
    """As `_independent`. Leaving a row out changes its class's scatter by rank one (Sherman and Morrison)."""
    width, centre = rows.shape[1], rows.mean(axis=0)
    start = PRIOR_ROWS * (rows - centre).T @ (rows - centre) / len(rows) + np.diag(LEAST_VARIANCE * width * variance)
    whiteners, volumes, left_out = [], [], np.empty(len(rows))
    for label, mean in enumerate(means):
        members = train.labels == label
        gaps = rows[members] - mean
        count = len(gaps) + PRIOR_ROWS
        root = np.linalg.cholesky(start + gaps.T @ gaps + PRIOR_ROWS * np.outer(centre - mean, centre - mean))
        whitener, volume = np.linalg.inv(root).T, 2 * np.log(root.diagonal()).sum()
        leverage = np.minimum(((gaps @ whitener) ** 2).sum(axis=1) * count / (count - 1), 1 - 1e-12)
        without = volume + np.log1p(-leverage) - width * np.log(count - 1)
        left_out[members] = -(count * leverage / (1 - leverage) + without) / 2
        whiteners.append(whitener * np.sqrt(count))
        volumes.append(volume - width * np.log(count))
    return {"whiteners": np.array(whiteners), "volumes": np.array(volumes)}, left_out


def _log_likelihoods(learnt: Arrays, rows: Floats) -> Floats:
    means, variances = learnt["means"], learnt["variances"]
    constants = (means**2 / variances + np.log(variances)).sum(axis=1)
    found = [rows @ (means / variances).T - (rows**2 @ (1 / variances).T + constants) / 2]
    if "whiteners" in learnt:
        whitened = ((rows - mean) @ whitener for mean, whitener in zip(means, learnt["whiteners"], strict=True))
        found.append(-(np.stack([np.einsum("ij,ij->i", one, one) for one in whitened], axis=1) + learnt["volumes"]) / 2)
    return np.array(found)


def _tamed(likelihoods: Floats) -> Floats:
    """Real classes are not Gaussian, which makes these models far too sure. Only the logarithm of a lead counts."""
    return -np.log1p(likelihoods.max(axis=2, keepdims=True) - likelihoods)
