"""Weighs the experts' held-out scores by how well they predict labels, some of which may be wrong.

The true class has the probabilities p = softmax(Σ w_m s_m + b), with w ≥ 0. Whatever a row is, its label is replaced
by class c at the noise rate r_c, so labels follow (1 − Σ r) p + r. w, b and r are fitted together by the likelihood of
the labels. A label that every expert contradicts then counts as noise, and does not blunt the weights.
"""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from imbfw.core.base.arrays import Arrays, Floats, Integers

# Σ r is at most this, and at least this share of what would fill the rarest class with noise alone.
MOST_NOISE, LEAST_NOISE = 0.7, 0.005
# The deviations of the Gaussian priors:
WEIGHT_DEVIATION, SCARCE_DEVIATION = 0.7, 0.1  # of the weights, about equal ones
SIZE_DEVIATION = 3.0  # of the offset that follows the classes' sizes
OWN_DEVIATION = 0.3  # of each class's own offset
PREFERENCE_DEVIATION = 0.3  # of β in r_c ∝ size^β, from 0 (any class alike) to 1
OVERLAP_ODDS = (-3.0, 1.5)  # log-odds against noise that explains away none and all of the smaller classes
RESTARTS, FLAT = 3, 0.5  # the steepest gradient that passes for a maximum


@dataclass(frozen=True, eq=False)
class Stacker:
    weights: Floats
    offsets: Floats
    shares: Floats
    """Each output's part in the stack; they sum to 1."""
    noise_rates: Floats
    """r."""
    noise: float
    """The share of labels that are wrong."""
    overlap: float
    """The chance that the noise is an illusion: classes that overlap everywhere can look just like wrong labels."""
    mixture: bool = False
    """Whether the outputs are roots of probabilities, and the weights average those probabilities instead."""

    @classmethod
    def fit(
        cls, held_out: Floats, labels: Integers, stands_for: Floats, *, noisy: bool = True, scarce: bool = False
    ) -> "Stacker":
        """`held_out` is [outputs, rows, classes], each row's made without its label. A row counts as `stands_for`.

        `scarce` rows could mislead more than they tell, so they barely move the weights, and set no offsets.
        """
        centres = held_out.mean(axis=1, dtype=np.float64)
        scores = (held_out - centres[:, None].astype(np.float32)).transpose(0, 2, 1).astype(np.float32, order="C")
        scores -= scores.mean(axis=1, keepdims=True)
        spreads = np.array([one.std() for one in scores], np.float64)
        spreads[spreads < 1e-6] = np.inf
        scores /= spreads[:, None, None].astype(np.float32)
        likelihood = _Likelihood(
            scores, labels, stands_for / stands_for.mean(), SCARCE_DEVIATION if scarce else WEIGHT_DEVIATION
        )
        found, loss = likelihood.maximise(noisy and not scarce)
        rates, overlap = found.noise_rates, 0.0
        if rates.sum() > 10 * likelihood.least_noise:
            # The more of the smaller classes it explains away, the more a fit with noise must gain over one without.
            smaller = np.argsort(likelihood.prior)[:-1]
            odds = np.interp(rates[smaller].sum() / likelihood.prior[smaller].sum(), (0, 1), OVERLAP_ODDS)
            overlap = float(expit(odds + loss - likelihood.maximise(False)[1]))
        shares, weights = found.weights * np.isfinite(spreads), found.weights / spreads
        true_sizes = np.maximum(likelihood.prior - rates, 1e-12)
        noise = float(rates @ (1 - true_sizes / true_sizes.sum()))
        offsets = np.zeros(len(rates)) if scarce else found.offsets - weights @ centres
        return cls(weights, offsets, shares / (shares.sum() or 1), rates, noise, overlap)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Stacker":
        weights, offsets, shares, noise_rates, noise, overlap, mixture = (arrays[field.name] for field in fields(cls))
        return cls(weights, offsets, shares, noise_rates, noise.item(), overlap.item(), mixture.item())

    @property
    def arrays(self) -> Arrays:
        return {name: np.atleast_1d(value) for name, value in vars(self).items()}

    def only(self, kept: np.ndarray) -> "Stacker":
        """Without outputs of weight 0."""
        return replace(self, weights=self.weights[kept], shares=self.shares[kept])

    def probabilities(self, scores: Floats) -> Floats:
        """[rows, classes] for the true class."""
        if self.mixture:
            mean = np.einsum("m,mrc->rc", self.weights, np.square(scores, dtype=np.float64)) * np.exp(self.offsets)
            return mean / mean.sum(axis=1, keepdims=True)
        return softmax(np.einsum("m,mrc->rc", self.weights, scores) + self.offsets, axis=1)

    def left_out(self, held_out: Floats, labels: Integers, stands_for: Floats) -> Floats:
        """`probabilities` of the rows that it was fitted on, each as if that row had had no say in the weights.

        Or else they would flatter it, by a lot where a class has few rows for each output. One Newton step takes a
        row's gradient g back out of the weights: w − H⁻¹g.
        """
        rows, counts = np.arange(len(labels)), stands_for / stands_for.mean()
        probabilities = self.probabilities(held_out)
        trust = 1 - self.noise_rates[labels] / self.as_labelled(probabilities[rows, labels], labels)
        # One more output stands for the offset by size, without which the others would seem better known.
        sizes = np.log(np.bincount(labels, counts, held_out.shape[2]) + 0.5)
        outputs = np.concatenate([held_out, np.broadcast_to(sizes, held_out.shape[1:])[None]], dtype=np.float32)
        outputs[:-1] -= outputs[:-1].mean(axis=1, keepdims=True)
        outputs -= outputs.mean(axis=2, keepdims=True)
        spreads = np.array([one.std() for one in outputs])
        prior = np.square(spreads / np.array([WEIGHT_DEVIATION] * len(held_out) + [SIZE_DEVIATION])) + 1e-9
        outputs -= np.einsum("mrc,rc->mr", outputs, probabilities.astype(np.float32))[:, :, None]
        roots = (outputs * np.sqrt(probabilities * (counts * trust)[:, None], dtype=np.float32)).reshape(len(prior), -1)
        steps = np.linalg.solve(roots @ roots.T + np.diag(prior), outputs[:, rows, labels] * counts * trust)
        return softmax(np.log(probabilities + 1e-300) - np.einsum("mr,mrc->rc", steps, outputs), axis=1)

    def class_sizes(self, scores: Floats, stands_for: Floats) -> Floats:
        """Of the true classes. Wrong labels swell the counts of rare ones."""
        return stands_for @ self.probabilities(scores) + 0.5

    def as_labelled(self, probabilities: Floats, classes: Integers | slice = slice(None)) -> Floats:
        """The probabilities of being labelled as `classes`, from those of being them."""
        return (1 - self.noise_rates.sum()) * probabilities + self.noise_rates[classes]


class _Found(NamedTuple):
    weights: Floats
    offsets: Floats
    noise_rates: Floats


class _Likelihood:
    """Over log Σ r, β, the offset by size, each class's own offset, and the weights."""

    def __init__(self, scores: Floats, labels: Integers, counts: Floats, weight_deviation: float) -> None:
        n_outputs, self.n_classes, self.n_rows = scores.shape
        self.scores, self.labels, self.counts = scores.reshape(n_outputs, -1), labels, counts
        self.given = labels * self.n_rows + np.arange(self.n_rows)
        totals = np.bincount(labels, counts, self.n_classes)
        self.prior = np.where(totals > 0, totals, 0.5) / self.n_rows  # a validation part may lack a class
        self.log_prior = np.log(self.prior)
        self.sizes = (self.log_prior - self.log_prior.mean()) / (self.log_prior.std() + 0.1)
        self.filling = self.n_classes * self.prior.min()
        self.least_noise = LEAST_NOISE * self.filling
        deviations = [np.inf, PREFERENCE_DEVIATION, SIZE_DEVIATION, *[OWN_DEVIATION] * self.n_classes]
        self.precisions = np.array(deviations + [weight_deviation] * n_outputs) ** -2.0
        self.usual = np.array([0.0] * len(deviations) + [1 / n_outputs] * n_outputs)

    def maximise(self, noisy: bool) -> tuple[_Found, float]:
        """Also the penalised negative log-likelihood."""
        most = MOST_NOISE if noisy else self.least_noise
        start = np.concatenate([[np.log(min(self.filling / 2, most))], self.usual[1:]])
        bounds = [(np.log(self.least_noise), np.log(most)), (0, 1), *[(-np.inf, np.inf)] * (1 + self.n_classes)]
        bounds += [(0, np.inf)] * len(self.scores)
        options = {"ftol": 1e-7, "maxiter": 150, "maxcor": 20}
        search = partial(minimize, self._loss, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        found = search(start)
        # One short step ends the search, and under a very rare class that can happen far from the maximum.
        for _ in range(RESTARTS):
            if abs(np.where(found.x > np.array(bounds)[:, 0], found.jac, 0)[2:]).max() < FLAT:
                break
            found = search(found.x)
        return self._parts(found.x), found.fun

    def _parts(self, at: Floats) -> _Found:
        own, weights = at[3 : 3 + self.n_classes], at[3 + self.n_classes :]
        preferences = self.prior ** at[1]
        return _Found(weights, at[2] * self.sizes + own, np.exp(at[0]) * preferences / preferences.sum())

    def _loss(self, at: Floats) -> tuple[float, Floats]:
        weights, offsets, noise_rates = self._parts(at)
        cells = (weights.astype(np.float32) @ self.scores).reshape(self.n_classes, -1)
        cells += offsets.astype(np.float32)[:, None]
        cells -= cells.max(axis=0)
        np.exp(np.maximum(cells, -40, out=cells), out=cells)
        cells /= cells.sum(axis=0)
        true, total_rate = cells.take(self.given).astype(np.float64), noise_rates.sum()
        labelled = (1 - total_rate) * true + noise_rates.take(self.labels)
        per_chance = self.counts / labelled
        trust = ((1 - total_rate) * true * per_chance).astype(np.float32)
        cells *= trust  # from here on, the gradient of the logits
        cells.ravel()[self.given] -= trust
        by_offset = cells.sum(axis=1, dtype=np.float64)
        by_log_rate = noise_rates * (true @ per_chance - np.bincount(self.labels, per_chance, self.n_classes))
        by_preference = by_log_rate @ (self.log_prior - noise_rates @ self.log_prior / total_rate)
        gradient = [[by_log_rate.sum(), by_preference, by_offset @ self.sizes], by_offset, self.scores @ cells.ravel()]
        pull = self.precisions * (at - self.usual)
        return pull @ (at - self.usual) / 2 - self.counts @ np.log(labelled), np.concatenate(gradient) + pull
