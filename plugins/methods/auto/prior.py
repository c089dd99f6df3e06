"""How far to lean towards the rare classes."""

import numpy as np

from imbfw.core.base.arrays import Floats
from imbfw.core.ensemble.stacker import Stacker

EXPONENTS = np.linspace(0, 1, 11)
USUAL = 0.5
PULL = 0.06  # the expectation is rough, so moving from the usual to 0 or 1 must promise 1.5 points


def best_exponent(stacker: Stacker, held_out: Floats, stands_for: Floats) -> float:
    """The τ for which predicting argmax p / prior^τ has the best expected macro-F1.

    Expectations are taken under the out-of-sample probabilities themselves. Counting hits among the labels instead
    would let a few rows of a rare class, or wrong labels, decide.
    """
    probabilities, sizes = stacker.probabilities(held_out), stacker.class_sizes(held_out, stands_for)
    readings = [(1 - stacker.overlap, probabilities), (stacker.overlap, stacker.as_labelled(probabilities))]

    def expected(exponent: float) -> float:
        predicted = (probabilities * sizes**-exponent).argmax(axis=1)
        score = sum(chance * _macro_f1(predicted, truth, stands_for) for chance, truth in readings)
        return score - PULL * (exponent - USUAL) ** 2

    return round(float(max(EXPONENTS, key=expected)), 1)


def _macro_f1(predicted: np.ndarray, truth: Floats, stands_for: Floats) -> float:
    actual = stands_for @ truth + 0.5
    hits = np.bincount(predicted, stands_for * truth[np.arange(len(truth)), predicted], len(actual))
    return float(np.mean(2 * hits / (actual + np.bincount(predicted, stands_for, len(actual)))))
