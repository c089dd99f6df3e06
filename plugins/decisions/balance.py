"""Decisions that lean towards the rare classes: the class with the highest p / prior^τ.

Where the method has estimated wrong labels, p and the prior are those of the true classes.
"""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.components.decision import Decision
from imbfw.core.data.held_out import HeldOut
from imbfw.core.data.task import Fitted
from imbfw.core.ensemble.fitting import FEWEST_OF_A_CLASS

EXPONENTS = np.linspace(0, 1, 11)
USUAL = 0.5
PULL = 0.06  # the expectation is rough, so moving from the usual to 0 or 1 must promise 1.5 points


class _OverPrior(Decision):
    counts_errors: ClassVar[bool] = False

    @abstractmethod
    def _exponent(self, held_out: HeldOut, sizes: Floats) -> float: ...

    def fit(self, held_out: HeldOut) -> Fitted:
        sizes = held_out.weights @ held_out.true_probabilities + held_out.weights.min() / 2
        exponent = self._exponent(held_out, sizes)
        arrays = {"factors": sizes**-exponent, "noise_rates": held_out.noise_rates}
        choice = f"A row gets the class whose probability is highest over its share to the power {exponent:g}."
        return Fitted(arrays, {"choice": choice})

    def decide(self, fitted: Fitted, probabilities: Floats) -> Integers:
        return ((probabilities - fitted.arrays["noise_rates"]) * fitted.arrays["factors"]).argmax(axis=1)


class Balanced(_OverPrior):
    """The best expected balanced accuracy: each probability is divided by its class's share."""

    prior_exponent: float = Field(default=1.0, ge=0, le=1)
    """The power of that share. Less leans less towards the rare classes."""

    def _exponent(self, held_out: HeldOut, sizes: Floats) -> float:
        return self.prior_exponent


class MacroF1(_OverPrior):
    """The best expected macro-F1: each probability is divided by a power of its class's share, chosen for that.

    Expectations are taken under the held-out probabilities themselves. Counting hits among the labels instead would
    let a few rows of a rare class, or wrong labels, decide.
    """

    def _exponent(self, held_out: HeldOut, sizes: Floats) -> float:
        if len(held_out) < FEWEST_OF_A_CLASS * held_out.n_classes:  # too few to tell how large the classes are
            return 0.0
        true, overlap = held_out.true_probabilities, held_out.overlap
        readings = [(1 - overlap, true), (overlap, held_out.probabilities)]

        def expected(exponent: float) -> float:
            predicted = (true * sizes**-exponent).argmax(axis=1)
            score = sum(chance * _macro_f1(predicted, truth, held_out.weights) for chance, truth in readings if chance)
            return score - PULL * (exponent - USUAL) ** 2

        return round(float(max(EXPONENTS, key=expected)), 1)


def _macro_f1(predicted: Integers, truth: Floats, weights: Floats) -> float:
    actual = weights @ truth + weights.min() / 2
    hits = np.bincount(predicted, weights * truth[np.arange(len(truth)), predicted], len(actual))
    return float(np.mean(2 * hits / (actual + np.bincount(predicted, weights, len(actual)))))
