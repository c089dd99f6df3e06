"""Makes any method's probabilities true, with the stacker.

Its outputs here are log(p + ε) for a few ε. A small ε keeps the order of tiny probabilities, and a large one forgives a
vote of 0. The weights are never negative, so with two classes the rows keep their ranking.
"""

import numpy as np
from scipy.special import chdtri

from imbfw.core.base.arrays import Floats, blocks
from imbfw.core.data.held_out import HeldOut
from imbfw.core.ensemble.stacker import Stacker

FLOORS = np.array([1e-12, 1e-4, 1e-2, 0.3])
FEWEST_ROWS = 30
SIGNIFICANCE = 0.05
VALUES_AT_ONCE = 2**20


def calibration(held_out: HeldOut) -> tuple[Stacker | None, Floats]:
    """The map, and the held-out probabilities under it. There is none unless it fits better than chance would allow."""
    given, labels = held_out.probabilities, held_out.labels
    if len(held_out) < FEWEST_ROWS or not held_out.shares.all():
        return None, given
    scores = _scores(given)
    stacker = Stacker.fit(scores, labels, held_out.weights, noisy=False)
    found, own = _mapped(stacker, given), (np.arange(len(labels)), labels)
    counts = held_out.weights * held_out.weights.sum() / np.square(held_out.weights).sum()
    before = np.maximum(given[own], FLOORS[0])
    odds = found[own] / before
    gain = counts @ np.log(odds)
    return (stacker, found) if 2 * gain > chdtri(held_out.n_classes + 1, SIGNIFICANCE) else (None, given)


def calibrated(stacker: Stacker | None, probabilities: Floats) -> Floats:
    return probabilities if stacker is None else _mapped(stacker, probabilities)


def _mapped(stacker: Stacker, probabilities: Floats) -> Floats:
    found = np.empty(probabilities.shape)
    for some in blocks(len(probabilities), probabilities.shape[1], VALUES_AT_ONCE):
        found[some] = stacker.as_labelled(stacker.probabilities(_scores(probabilities[some])))
    return found


def _scores(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, 0) + FLOORS[:, None, None])
