"""The corrected resampled t-test (Nadeau and Bengio, 2003)."""

import math

import numpy as np
from numpy.typing import ArrayLike

LEVEL = 0.05


def corrected_t_test(differences: ArrayLike, test_to_train: float) -> tuple[float, float]:
    """t and the two-sided p of paired differences, over splits whose training parts overlap.

    t = mean / √((1 / J + n_test / n_train) · variance), with J − 1 degrees of freedom.
    """
    from scipy.special import stdtr

    # Equal scores that were summed in another order differ in their last bits, which is no evidence of anything.
    differences = np.round(np.asarray(differences, np.float64), 12)
    mean, variance = float(differences.mean()), float(differences.var(ddof=1))
    if not np.ptp(differences):
        return (math.copysign(math.inf, mean), 0.0) if mean else (0.0, 1.0)
    t = mean / math.sqrt((1 / len(differences) + test_to_train) * variance)
    return t, float(2 * stdtr(len(differences) - 1, -abs(t)))
