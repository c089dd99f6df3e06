import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from imbfw.core.ensemble.stacker import Stacker, _Likelihood


def drawn(n_rows, offsets, sharpness, noise=0.0):
    """A true output, a useless one, and labels."""
    rng, n_classes = np.random.default_rng(0), len(offsets)
    scores = rng.normal(size=(2, n_rows, n_classes)).astype("f")
    labels = (sharpness * scores[0] + offsets + rng.gumbel(size=(n_rows, n_classes))).argmax(axis=1)
    labels = (labels + (rng.random(n_rows) < noise) * rng.integers(1, n_classes, n_rows)) % n_classes
    return scores, labels, np.ones(n_rows)


@pytest.mark.parametrize("noise", [0.0, 0.1, 0.3])
def test_recovers_the_weights_and_the_noise(noise):
    scores, labels, ones = drawn(4000, [1, 0, 0, -2], 4, noise)
    stacker = Stacker.fit(scores, labels, ones)

    assert stacker.noise == pytest.approx(noise, abs=0.025)
    assert stacker.shares[0] > 0.95
    assert abs(stacker.probabilities(scores) - softmax(4 * scores[0] + [1, 0, 0, -2], axis=1)).mean() < 0.02


def test_labels_that_nothing_predicts_are_not_called_noise():
    stacker = Stacker.fit(*drawn(2000, [1, 0], 0))
    assert stacker.noise * (1 - stacker.overlap) < 0.1


def test_a_very_rare_class_is_not_explained_as_noise():
    scores, labels, ones = drawn(40_000, [10, 0], 2)
    stacker = Stacker.fit(scores, labels, ones)

    assert 5 < labels.sum() < 100
    assert stacker.class_sizes(scores, ones)[1] == pytest.approx(labels.sum(), rel=0.3)


def test_gradient_matches_differences():
    scores, labels, _ = drawn(50, [1, 0, -1], 2, 0.2)
    loss = _Likelihood(scores.transpose(0, 2, 1).copy(), labels, 1 + labels / 2, 0.7)._loss
    at = np.array([-1.5, 0.4, 0.3, 0.1, -0.2, 0.3, 1.0, 0.5])

    assert loss(at)[1] == pytest.approx(approx_fprime(at, lambda x: loss(x)[0], 1e-3), abs=0.05)


def test_a_class_that_no_row_has_stays_possible():
    scores, labels, ones = drawn(300, [1, 0, -30], 2)

    assert Stacker.fit(scores, labels, ones).probabilities(scores)[:, 2].min() > 0


def test_left_out_probabilities_do_not_flatter_many_weak_outputs():
    labels, ones = (np.arange(1000) < 60) * 1, np.ones(1000)
    scores = np.random.default_rng(0).normal(0.3 * np.eye(2)[labels] * (np.arange(30) < 8)[:, None, None]).astype("f")
    stacker = Stacker.fit(scores, labels, ones)
    new_labels = np.tile(labels, 10)
    new = np.random.default_rng(1).normal(0.3 * np.eye(2)[new_labels] * (np.arange(30) < 8)[:, None, None])

    flattered, left_out = (
        roc_auc_score(labels, found[:, 1])
        for found in (stacker.probabilities(scores), stacker.left_out(scores, labels, ones))
    )
    true = roc_auc_score(new_labels, stacker.probabilities(new)[:, 1])

    assert left_out < flattered - 0.03
    assert abs(left_out - true) < abs(flattered - true)
