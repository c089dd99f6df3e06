from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.linalg import get_lapack_funcs

from imbfw.core import ops
from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix, blocks, dense, pack, unpack
from imbfw.core.ensemble.expert import FOLDS, CrossFitted, Examples, Member
from imbfw.core.ensemble.representation import Representation, Rows
from imbfw.core.ops.threads import in_threads
from imbfw.plugins.representations.columns import suitable_metric

SHARPNESSES = (1 / 16, 1 / 4, 1.0, 4.0, 16.0)
PENALTIES = tuple(5.0**power for power in range(-4, 4))
START = (2, 3)  # positions in the two ladders
STEPS = ((0, -1), (0, 1), (-1, -1), (1, 1), (-1, 0), (1, 0))  # a flatter kernel needs a lighter penalty
LEAST_GAIN = 1.0005
INTERCEPT = 0.1
LEAST_PENALTY_PER_ROW = 4e-6  # below it, rounding in float32 outweighs the penalty
BLOCK = 2**21


class KernelRidge(CrossFitted):
    """Ridge regression on the labels with the kernel exp(−γ d / mean d), d the squared or the Manhattan distance.

    With A = K + λ/w and α = A⁻¹Y, the model fitted without row i predicts Y_i − α_i / (A⁻¹)_ii for it, so one
    factorisation leaves every row out, and likewise every group or, with times, the latest rows.
    γ and λ climb their ladders for as long as those predictions improve.
    """

    words: ClassVar[str] = "kernel ridge"

    most_rows: int = Field(default=10_240, ge=2)
    """The most rows to train on. Time grows as their cube."""

    metric: Literal["euclidean", "manhattan"] = "euclidean"
    """The distance."""
    sharpness: float | None = Field(default=None, gt=0)
    """γ; chosen by default."""
    penalty: float | None = Field(default=None, gt=0)
    """λ; chosen by default."""

    def variants(self, offered: Sequence[Representation], rows: Rows) -> list[Self]:
        return [self.on(one, metric=suitable_metric(one, rows)) for one in offered]

    def cross_fit(self, train: Examples) -> Member:
        n_rows = len(train)
        distances = np.empty((n_rows, n_rows), np.float32)
        to_training = self._measure(train.x)

        def fill(some: slice) -> None:
            distances[some] = to_training(train.x[some])

        in_threads(fill, blocks(n_rows, n_rows, BLOCK))
        np.fill_diagonal(distances, 0)
        unit = float(distances.mean(dtype=np.float64)) or 1.0
        if self.sharpness and self.penalty:
            sharpness, penalty = self.sharpness, self.penalty
            coefficients, scores = _solve(_kernel(distances, sharpness / unit, out=distances), train, penalty)
        else:
            sharpness, penalty, coefficients, scores = _climb(distances, unit, train, self.sharpness, self.penalty)
        learnt = {**pack("rows", train.x), "coefficients": coefficients, "rate": np.array([sharpness / unit])}
        return Member(self.model_copy(update={"sharpness": sharpness, "penalty": penalty}), learnt, scores[None])

    def scores(self, learnt: Arrays, x: Matrix) -> Floats:
        # In float64, a row's scores do not depend on the rows beside it.
        coefficients = learnt["coefficients"].astype(np.float64)
        to_training = self._measure(unpack("rows", learnt).astype(np.float64))

        def score(some: slice) -> Floats:
            distances = to_training(x[some].astype(np.float64))
            return _kernel(distances, float(learnt["rate"][0]), out=distances) @ coefficients

        return np.concatenate(in_threads(score, blocks(x.shape[0], len(coefficients), BLOCK)))[None]

    def _measure(self, train: Matrix) -> Callable[[Matrix], Floats]:
        if self.metric == "manhattan":
            return lambda rows: ops.distances(train, rows, "manhattan")
        lengths, across = (train * train).sum(axis=1), train.T.tocsr() if sparse.issparse(train) else train.T

        def squared(rows: Matrix) -> Floats:
            block = dense((-2 * rows) @ across)
            block += lengths
            block += (rows * rows).sum(axis=1)[:, None]
            return block

        return squared


def _kernel(distances: Floats, rate: float, out: Floats | None = None) -> Floats:
    kernel = np.multiply(distances, -rate, out=out)
    np.exp(np.clip(kernel, -30, 0, out=kernel), out=kernel)
    kernel += INTERCEPT
    return kernel


def _solve(kernel: Floats, train: Examples, penalty: float) -> tuple[Floats, Floats]:
    """The coefficients and the leave-one-out scores. It overwrites the kernel."""
    kernel.flat[:: len(kernel) + 1] += np.maximum(penalty / train.weights, LEAST_PENALTY_PER_ROW * len(kernel))
    factorise, invert = get_lapack_funcs(("potrf", "trtri"), (kernel,))
    factor, failed = factorise(kernel.T, lower=True, overwrite_a=True)
    if failed:  # distances lost to rounding, as among clusters that lie very far apart: no output
        return np.zeros_like(train.targets), np.zeros_like(train.targets)
    inverse = invert(factor, lower=True, overwrite_c=True)[0]
    coefficients = inverse.T @ (inverse @ train.targets)
    residuals = coefficients / np.einsum("ij,ij->j", inverse, inverse)[:, None]
    if train.rows.view.time is not None:
        residuals = train.targets.copy()  # only the latest rows get a score
    for rows in _left_together(train):
        columns = inverse[rows.min() :, rows].astype(np.float64)
        residuals[rows] = np.linalg.solve(columns.T @ columns, coefficients[rows])
    return coefficients, train.targets - residuals


def _left_together(train: Examples) -> list[Integers]:
    view, positions = train.rows.view, train.rows.positions
    if view.time is not None:
        return [np.delete(np.arange(len(train)), kept) for kept, _ in train.splits(FOLDS)[-1:]]
    if view.groups is None:
        return []
    _, group, sizes = np.unique(view.groups[positions], return_inverse=True, return_counts=True)
    shared = np.flatnonzero(sizes[group] > 1)
    in_order: Integers = shared[np.argsort(group[shared], kind="stable")]
    return np.split(in_order, np.cumsum(sizes[sizes > 1]))[:-1]


def _climb(
    distances: Floats, unit: float, train: Examples, sharpness: float | None, penalty: float | None
) -> tuple[float, float, Floats, Floats]:
    """One that is given stands in for its whole ladder."""
    sharpnesses, penalties = [sharpness or one for one in SHARPNESSES], [penalty or one for one in PENALTIES]
    kernel = lru_cache(2)(lambda sharpness: _kernel(distances, sharpness / unit))

    @cache
    def tried(at: tuple[int, int]) -> tuple[float, Floats, Floats]:
        coefficients, scores = _solve(kernel(sharpnesses[at[0]]).copy(), train, penalties[at[1]])
        return train.correlation(scores), coefficients, scores

    best, steps = START, list(STEPS)
    while True:
        for step in steps:
            near = (best[0] + step[0], best[1] + step[1])
            on_ladders = 0 <= near[0] < len(SHARPNESSES) and 0 <= near[1] < len(PENALTIES)
            if on_ladders and tried(near)[0] > max(tried(best)[0] * LEAST_GAIN, tried(best)[0]):
                best = near
                steps.sort(key=step.__ne__)  # go on in the same direction first
                break
        else:
            return sharpnesses[best[0]], penalties[best[1]], *tried(best)[1:]
