from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Matrix, blocks, ratio
from imbfw.core.ensemble.expert import Examples
from imbfw.core.neighbours.propagation import operator
from imbfw.plugins.experts.head import Head, stored

STEPS = 20
LINE_STEPS = 3
CLASSES_AT_ONCE = 96
LEAST_RATIO = 0.25
BIAS = 0.2  # the scale of the bias, which takes no penalty


class LinearSVM(Head):
    """A linear support vector machine for each class against the rest, made for sparse rows such as n-grams.

    Each minimises ½ Σ (w_j / s_j)² + C Σ max(0, 1 − y (x·w + b))², where s scales the columns.
    """

    words: ClassVar[str] = "a linear SVM"

    machines: tuple[tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(ge=0, le=4)]], ...] = Field(
        default=((0.5, 0.0),), min_length=1
    )
    """An output for each pair: C, for rows of a mean squared length of 1; and a power. s is that power of the column's
    log-count ratio for the class (Wang and Manning, 2012)."""
    balance: float = Field(default=0.5, ge=0, le=1)
    """0 weighs all rows alike, and 1 all classes."""

    def fit(self, train: Examples) -> Arrays:
        x = sparse.csr_array(train.x, dtype=np.float32)
        members = train.one_hot[:, int(train.n_classes == 2) :]
        costs = train.balanced(self.balance).astype(np.float32)[:, None]
        found = [self._fitted(x, members[:, some], costs) for some in blocks(members.shape[1], 1, CLASSES_AT_ONCE)]
        weights, biases = (np.concatenate(pieces, axis=-1) for pieces in zip(*found, strict=True))
        if train.n_classes == 2:
            weights, biases = (np.concatenate([-one, one], axis=-1) for one in (weights, biases))
        return stored([(weights, biases)])

    def _fitted(self, x: Matrix, members: Floats, costs: Floats) -> list[Floats]:
        """The weights [outputs, columns, classes] and the biases [outputs, classes]."""
        ratios = _log_count_ratios(x, members)
        variances = np.hstack([ratios ** (2 * power) for _, power in self.machines])
        variances = ratio(variances, np.bincount(x.indices, x.data**2, x.shape[1]) @ variances / len(members))
        variances *= np.repeat([cost for cost, _ in self.machines], members.shape[1])
        found = _minimise(x, np.tile(2 * members - 1, len(self.machines)), costs, variances.astype(np.float32))
        return [np.stack(np.split(one, len(self.machines), axis=-1)) for one in found]


def _log_count_ratios(x: Matrix, members: Floats) -> Floats:
    """[columns, classes]: how much more or less often a class's rows hold each column than the others do."""
    held = sparse.csr_array((np.ones_like(x.data), x.indices, x.indptr), x.shape)
    own = (held.T @ sparse.csr_array(members)).toarray()
    others = np.bincount(x.indices, minlength=x.shape[1])[:, None] - own
    odds = members.sum(axis=0) / (1 - members).sum(axis=0)
    own, others = own + np.maximum(odds, 1), others + np.maximum(1 / odds, 1)  # a row of the smaller side each
    return (abs(np.log(own / own.sum(axis=0) * others.sum(axis=0) / others)) + LEAST_RATIO).astype(np.float32)


def _minimise(x: Matrix, signs: Floats, costs: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The weights and biases of all machines at once, by conjugate gradients (Polak and Ribière).

    One pass over the rows serves them all, where LIBLINEAR makes a pass for each class.
    """
    forward, backward, scales = operator(x), operator(x.T.tocsr()), np.sqrt(variances)
    mean = (costs[:, 0] @ x / costs.sum()).astype(np.float32)  # centring takes out the steepest direction
    biases = (costs * signs).sum(axis=0) / costs.sum()
    weights, direction, before = (np.zeros_like(scales) for _ in range(3))
    slack, bias_direction, bias_before, size = 1 - signs * biases, *np.zeros((3, len(biases)), np.float32)
    for _ in range(STEPS):
        pull = 2 * costs * signs * np.maximum(slack, 0)
        bias_descent = pull.sum(axis=0)
        descent = backward @ pull
        descent -= np.outer(mean, bias_descent)
        descent *= scales
        descent -= weights
        bias_descent *= BIAS
        overlap = _dots(descent, before) + bias_descent * bias_before
        size, last_size = _dots(descent, descent) + bias_descent**2, size
        kept = np.maximum(size - overlap, 0) * ratio(last_size > 0, last_size).astype(np.float32)
        direction *= kept
        direction += descent
        bias_direction, before, bias_before = bias_descent + kept * bias_direction, descent, bias_descent
        moved = direction * scales
        change = signs * (forward @ moved + (BIAS * bias_direction - mean @ moved))
        step = _line_search(slack, change, costs, _dots(weights, direction), _dots(direction, direction))
        weights += step * direction
        biases += step * BIAS * bias_direction
        slack -= step * change
    weights *= scales
    return weights, biases - mean @ weights


def _line_search(slack: Floats, change: Floats, costs: Floats, along: Floats, length: Floats) -> Floats:
    """By Newton's method, since the loss is piecewise quadratic in the step."""
    step = np.zeros_like(length)
    for _ in range(LINE_STEPS):
        left = slack - step * change
        active = 2 * costs * change * (left > 0)
        step += ratio(_dots(active, left) - along - step * length, _dots(active, change) + length)
    return step


def _dots(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->j", first, second)
