from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Matrix, ratio
from imbfw.core.ensemble.expert import Examples
from imbfw.plugins.experts.head import Head, stored

STEPS = 25
SHARPNESS = 5.0  # makes logits of predictions that lie between 0 and 1


class Ridge(Head):
    """Ridge regression on the labels, which takes more rows than a kernel can."""

    words: ClassVar[str] = "ridge regression"
    piloted: ClassVar[bool] = False  # it is there for the rows that the others cannot take, which a pilot cannot show

    penalties: tuple[Annotated[float, Field(gt=0)], ...] = ()
    """An output for each, in units of the columns' mean variance. By default one: a row's mean squared length."""
    balance: float = Field(default=0.5, ge=0, le=1)
    """0 weighs all rows alike, and 1 all classes."""

    def fit(self, train: Examples) -> Arrays:
        x, learnt = train.x, {}
        weights = train.balanced(self.balance).astype(np.float32)[:, None]
        if sparse.issparse(x):  # which centring would fill
            learnt["used"] = np.unique(x.indices)
            x, mean = x[:, learnt["used"]], np.zeros(len(learnt["used"]), np.float32)
        else:
            x = x - (mean := weights[:, 0] @ x / len(train))
        targets = train.one_hot - weights[:, 0] @ train.one_hot / len(train)
        squares = weights[:, 0] @ (x * x)
        penalties = [one * squares.mean() for one in self.penalties] or [squares.sum() / len(train)]
        found = SHARPNESS * solve(x, weights, targets, np.array(penalties, np.float32)).astype(np.float64)
        return learnt | stored([(found, -mean @ found)])


def solve(x: Matrix, weights: Floats, targets: Floats, penalties: Floats) -> Floats:
    """[penalties, columns, classes], by conjugate gradients. All step together, which scipy's `cg` cannot do."""
    residual = np.tile(x.T @ (weights * targets), len(penalties))
    penalty = np.repeat(penalties, targets.shape[1])
    gram = None if sparse.issparse(x) or x.shape[1] > STEPS * len(penalty) * 4 else x.T @ (weights * x)
    coefficients, direction, size = np.zeros_like(residual), residual.copy(), (residual**2).sum(axis=0)
    for _ in range(STEPS):
        moved = (x.T @ (weights * (x @ direction)) if gram is None else gram @ direction) + penalty * direction
        step = ratio(size, (direction * moved).sum(axis=0))
        coefficients += step * direction
        residual -= step * moved
        size, before = (residual**2).sum(axis=0), size
        direction = residual + ratio(size, before) * direction
    return np.stack(np.hsplit(coefficients, len(penalties)))
