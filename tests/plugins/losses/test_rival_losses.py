"""Each against its formula, written out with dense matrices and loops."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import log_softmax, rel_entr, softmax

from imbfw.core.training.batch import Output, StepState
from imbfw.plugins import TAM, BalancedSoftmax, ClassBalanced, DoubleBalancing, PCSoftmax, ReNode

RNG = np.random.default_rng(0)
LABELS = np.array([0, 0, 0, 0, 1, 1, 2, *[-1] * 13])
OWN, SIZES = LABELS[:7], np.array([4, 2, 1])
LOGITS = 2 * RNG.normal(size=(20, 3))
EDGES = RNG.integers(20, size=(35, 2))


@pytest.fixture
def batch(training_batch):
    def network(batch):
        return Output(torch.tensor(LOGITS[batch.target_rows], dtype=torch.float32), lambda: None)

    real = training_batch(LABELS, EDGES, epoch=6)
    return replace(real, step=StepState(network, real))


def terms(loss, batch):
    return loss.terms(batch.step.network(batch), batch).numpy()


def cross_entropy(logits, labels=OWN):
    return -log_softmax(logits, axis=1)[np.arange(len(labels)), labels]


def with_loops(batch):
    return batch.train.view.graph.matrix().toarray() + np.eye(20)


def test_class_balanced(batch):
    weights = 0.1 / (1 - 0.9**SIZES)

    expected = (3 * weights / weights.sum())[OWN] * cross_entropy(LOGITS)

    np.testing.assert_allclose(terms(ClassBalanced(beta=0.9), batch), expected, rtol=1e-4)


def test_balanced_softmax_shifts_training_and_pc_softmax_shifts_prediction(batch):
    zeros, sizes = torch.zeros(1, 3), torch.tensor([4.0, 2, 1])

    np.testing.assert_allclose(terms(BalancedSoftmax(), batch), cross_entropy(LOGITS + np.log(SIZES)), rtol=1e-4)
    np.testing.assert_allclose(terms(PCSoftmax(), batch), cross_entropy(LOGITS), rtol=1e-4)
    torch.testing.assert_close(BalancedSoftmax().adjust(zeros, sizes), zeros)
    torch.testing.assert_close(TAM(base="pc-softmax").adjust(zeros, sizes), -sizes.log()[None])


def test_renode(batch):
    degrees = with_loops(batch).sum(axis=1)
    pagerank = 0.15 * np.linalg.inv(np.eye(20) - 0.85 * with_loops(batch) / np.sqrt(np.outer(degrees, degrees)))
    mass = (pagerank @ pagerank @ ((LABELS[:, None] == np.arange(3)) / SIZES))[:7]
    ranks = (mass.sum(axis=1) - mass[np.arange(7), OWN]).argsort().argsort()

    expected = (0.5 + (1 + np.cos(np.pi * ranks / 6)) / 2) * (SIZES.mean() / SIZES)[OWN] * cross_entropy(LOGITS)

    np.testing.assert_allclose(terms(ReNode(), batch), expected, rtol=1e-4)


def test_tam(batch):
    def divergence(p, q):
        return (rel_entr(p, (p + q) / 2).sum() + rel_entr(q, (p + q) / 2).sum()) / 2

    r = 0.4 * SIZES / 7 + 0.6
    q = np.vstack([np.eye(3)[OWN], softmax(1.2 * (1 + r - r.max()) * LOGITS[7:], axis=1)])
    d = (with_loops(batch) @ q / with_loops(batch).sum(axis=1, keepdims=True))[:7]
    m = np.array([d[label == OWN].mean(axis=0) for label in range(3)]).clip(min=1e-6)
    d, logits = d.clip(min=1e-6), LOGITS[:7].copy()
    for v, y in enumerate(OWN):
        for k in {0, 1, 2} - {y}:
            between = max(divergence(m[y], m[k]), 1e-6) ** 2
            b = (divergence(d[v], m[y]) ** 2 + between - divergence(d[v], m[k]) ** 2) / (2 * between)
            logits[v, k] += 2.5 * np.log(min(1, d[v, y] / m[y, y] * m[y, k] / d[v, k])) - 0.5 * b
    loss = TAM(base="cross-entropy")

    np.testing.assert_allclose(terms(loss, batch), cross_entropy(logits), atol=1e-4)
    np.testing.assert_allclose(terms(loss, replace(batch, epoch=5)), cross_entropy(LOGITS), atol=1e-4)
    picked = np.array([6, 6, 1])
    np.testing.assert_allclose(terms(loss, replace(batch, targets=picked)), cross_entropy(logits)[picked], atol=1e-4)


def test_double_balancing(batch):
    confidence = softmax(LOGITS[7:], axis=1).max(axis=1)
    sure = LOGITS[7:][confidence >= confidence.mean()]
    guessed = sure.argmax(axis=1)
    with np.errstate(divide="ignore"):
        self_training = cross_entropy(sure + np.log(np.bincount(guessed, minlength=3)), guessed).mean()

    expected = cross_entropy(LOGITS) + 2 * self_training

    np.testing.assert_allclose(terms(DoubleBalancing(base="cross-entropy", weight=2), batch), expected, rtol=1e-4)
