"""Weighs opinions by how well they predict labels, some of which may be wrong.

The true class has the probabilities p = softmax(Σ w_m s_m + b), with w ≥ 0. Whatever a row is, its label strays to
class c with the chance r_c, so labels follow (1 − Σ r) p + r. w, b and r are fitted together by the likelihood of the
labels. A label that every opinion contradicts then counts as noise, and does not blunt the weights.
"""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from imbfw.core.base.arrays import Arrays, Floats, Integers

# Σ r is at most this, and at least this share of what would fill the rarest class with strays alone.
MOST_STRAYING, LEAST_STRAYING = 0.7, 0.005
# The deviations of the Gaussian priors:
WEIGHT_DEVIATION = 0.7  # of the weights, about equal ones
SIZE_DEVIATION = 3.0  # of the offset that follows the classes' sizes
OWN_DEVIATION = 0.3  # of each class's own offset
PREFERENCE_DEVIATION = 0.3  # of β in r_c ∝ size^β, from 0 (any class alike) to 1
DOUBT_BEFORE = (-3.0, 1.5)  # log-odds against noise that explains away none and all of the smaller classes


@dataclass(frozen=True, eq=False)
class Blend:
    weights: Floats
    offsets: Floats
    shares: Floats
    """Each opinion's part in the blend; they sum to 1."""
    strays: Floats
    """r."""
    noise: float
    """The share of labels that are wrong."""
    doubt: float
    """The chance that the noise is an illusion: classes that overlap everywhere can look just like wrong labels."""

    @classmethod
    def fit(cls, opinions: Floats, labels: Integers, stands_for: Floats, *, noisy: bool = True) -> "Blend":
        """`opinions` are [opinions, rows, classes], each row's made without its label. A row counts as `stands_for`."""
        centres = opinions.mean(axis=1, dtype=np.float64)
        scores = (opinions - centres[:, None].astype(np.float32)).transpose(0, 2, 1).astype(np.float32, order="C")
        scores -= scores.mean(axis=1, keepdims=True)
        spreads = np.array([one.std() for one in scores], np.float64)
        spreads[spreads < 1e-6] = np.inf
        scores /= spreads[:, None, None].astype(np.float32)
        likelihood = _Likelihood(scores, labels, stands_for / stands_for.mean())
        found, loss = likelihood.maximise(noisy)
        doubt = 0.0
        if found.strays.sum() > 10 * likelihood.least_straying:
            # The more of the smaller classes it explains away, the more a fit with noise must gain over one without.
            smaller = np.argsort(likelihood.prior)[:-1]
            explained_away = found.strays[smaller].sum() / likelihood.prior[smaller].sum()
            doubt = float(expit(np.interp(explained_away, (0, 1), DOUBT_BEFORE) + loss - likelihood.maximise(False)[1]))
        shares, weights = found.weights * np.isfinite(spreads), found.weights / spreads
        true_sizes = np.maximum(likelihood.prior - found.strays, 1e-12)
        noise = float(found.strays @ (1 - true_sizes / true_sizes.sum()))
        return cls(weights, found.offsets - weights @ centres, shares / (shares.sum() or 1), found.strays, noise, doubt)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Blend":
        weights, offsets, shares, strays, noise, doubt = (arrays[f"blend.{field.name}"] for field in fields(cls))
        return cls(weights, offsets, shares, strays, noise.item(), doubt.item())

    @property
    def arrays(self) -> Arrays:
        return {f"blend.{name}": np.atleast_1d(value) for name, value in vars(self).items()}

    def only(self, kept: np.ndarray) -> "Blend":
        """Without opinions of weight 0."""
        return replace(self, weights=self.weights[kept], shares=self.shares[kept])

    def probabilities(self, opinions: Floats, tilt: Floats | float = 0.0) -> Floats:
        """[rows, classes] for the true class. `tilt` is added to the logits."""
        return softmax(np.einsum("m,mrc->rc", self.weights, opinions) + self.offsets + tilt, axis=1)

    def class_sizes(self, opinions: Floats, stands_for: Floats) -> Floats:
        """Of the true classes. Wrong labels swell the counts of rare ones."""
        return stands_for @ self.probabilities(opinions) + 0.5

    def as_labelled(self, probabilities: Floats, classes: Integers | slice = slice(None)) -> Floats:
        """The probabilities of being labelled as `classes`, from those of being them."""
        return (1 - self.strays.sum()) * probabilities + self.strays[classes]


class _Found(NamedTuple):
    weights: Floats
    offsets: Floats
    strays: Floats


class _Likelihood:
    """Over log Σ r, β, the offset by size, each class's own offset, and the weights."""

    def __init__(self, scores: Floats, labels: Integers, counts: Floats) -> None:
        n_opinions, self.n_classes, self.n_rows = scores.shape
        self.scores, self.labels, self.counts = scores.reshape(n_opinions, -1), labels, counts
        self.given = labels * self.n_rows + np.arange(self.n_rows)
        self.prior = np.bincount(labels, counts, self.n_classes) / self.n_rows
        self.log_prior = np.log(self.prior)
        self.sizes = (self.log_prior - self.log_prior.mean()) / (self.log_prior.std() + 0.1)
        self.filling = self.n_classes * self.prior.min()
        self.least_straying = LEAST_STRAYING * self.filling
        deviations = [np.inf, PREFERENCE_DEVIATION, SIZE_DEVIATION, *[OWN_DEVIATION] * self.n_classes]
        self.precisions = np.array(deviations + [WEIGHT_DEVIATION] * n_opinions) ** -2.0
        self.usual = np.array([0.0] * len(deviations) + [1 / n_opinions] * n_opinions)

    def maximise(self, noisy: bool) -> tuple[_Found, float]:
        """Also the penalised negative log-likelihood."""
        most = MOST_STRAYING if noisy else self.least_straying
        start = np.concatenate([[np.log(min(self.filling / 2, most))], self.usual[1:]])
        bounds = [(np.log(self.least_straying), np.log(most)), (0, 1), *[(-np.inf, np.inf)] * (1 + self.n_classes)]
        bounds += [(0, np.inf)] * len(self.scores)
        options = {"ftol": 1e-7, "maxiter": 150, "maxcor": 20}
        found = minimize(self._loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return self._parts(found.x), found.fun

    def _parts(self, at: Floats) -> _Found:
        own, weights = at[3 : 3 + self.n_classes], at[3 + self.n_classes :]
        preferences = self.prior ** at[1]
        return _Found(weights, at[2] * self.sizes + own, np.exp(at[0]) * preferences / preferences.sum())

    def _loss(self, at: Floats) -> tuple[float, Floats]:
        weights, offsets, strays = self._parts(at)
        cells = (weights.astype(np.float32) @ self.scores).reshape(self.n_classes, -1)
        cells += offsets.astype(np.float32)[:, None]
        cells -= cells.max(axis=0)
        np.exp(np.maximum(cells, -40, out=cells), out=cells)
        cells /= cells.sum(axis=0)
        true, straying = cells.take(self.given).astype(np.float64), strays.sum()
        labelled = (1 - straying) * true + strays.take(self.labels)
        per_chance = self.counts / labelled
        trust = ((1 - straying) * true * per_chance).astype(np.float32)
        cells *= trust  # from here on, the gradient of the logits
        cells.ravel()[self.given] -= trust
        by_offset = cells.sum(axis=1, dtype=np.float64)
        by_log_stray = strays * (true @ per_chance - np.bincount(self.labels, per_chance, self.n_classes))
        by_preference = by_log_stray @ (self.log_prior - strays @ self.log_prior / straying)
        gradient = [[by_log_stray.sum(), by_preference, by_offset @ self.sizes], by_offset, self.scores @ cells.ravel()]
        pull = self.precisions * (at - self.usual)
        return pull @ (at - self.usual) / 2 - self.counts @ np.log(labelled), np.concatenate(gradient) + pull
