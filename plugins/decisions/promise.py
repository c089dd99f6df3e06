"""What held-out rows can promise of new ones.

A promise is about a rate of errors. After e errors in n held-out rows, the true rate is taken as Beta(e + 1, n − e),
which is exact for a threshold set at a row's score. The new rows are a sample too, so their errors are binomial.
"""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Floats
from imbfw.core.base.seeds import generator
from imbfw.core.components.decision import Decision
from imbfw.core.data.held_out import HeldOut

DRAWS = 4000
ROUNDING = 1e-9


@lru_cache(maxsize=2**14)
def worst_rate(errors: float, count: float, new: float, confidence: float, odds: float = 1.0) -> float:
    """The rate of errors that about `new` rows stay within, with this confidence. An error weighs `odds` other rows."""
    if errors >= count - ROUNDING:
        return 1.0
    rng = generator(0, "promise")
    rates = rng.beta(errors + 1, count - errors, DRAWS)
    sizes = np.maximum(rng.poisson(new, DRAWS), 1)
    found = rng.binomial(sizes, odds * rates / (odds * rates + 1 - rates)) / sizes
    return float(np.quantile(found, confidence, method="higher"))


@dataclass(frozen=True, eq=False)
class Evidence:
    """The held-out rows of one class. Unequal weights make them worth fewer (Kish, 1965)."""

    rows: np.ndarray
    weights: Floats
    new: float
    """How many new rows of the class to expect."""
    confidence: float
    unit: float = field(init=False)
    """The weight that counts as one row."""

    def __post_init__(self) -> None:
        unit = float(np.square(self.weights).sum() / self.weights.sum()) if len(self.weights) else 1.0
        object.__setattr__(self, "unit", unit)

    @property
    def count(self) -> float:
        return float(self.weights.sum() / self.unit)

    def errors(self, wrong: np.ndarray) -> float:
        """How many, from a mask over its rows."""
        return float(self.weights[wrong].sum() / self.unit)

    def worst_rate(self, errors: float) -> float:
        count = round(self.count, 6)
        return worst_rate(round(errors, 6), count, self.new * count / max(len(self.weights), 1), self.confidence)

    def errors_allowed(self, rate: float) -> int:
        """The most with which they back this rate, or -1."""
        return bisect_right(range(int(self.count) + 1), rate + ROUNDING, key=self.worst_rate) - 1

    def limit(self, values: Floats, errors: int) -> float:
        """The lowest of its rows' values that no more than this many of them exceed."""
        order = np.argsort(-values)
        beyond = np.searchsorted(np.cumsum(self.weights[order]) / self.unit, errors + 1e-6)
        return float(values[order[beyond]]) if beyond < len(values) else -np.inf


class Promise(Decision):
    confidence: float = Field(default=0.85, ge=0.5, le=0.99)
    """How often the promise is to hold on the new rows."""
    rows: int | None = Field(default=None, ge=1)
    """How many new rows it is to hold on. By default a run's test rows, or half as many as a model was fitted on."""

    def evidence(self, held_out: HeldOut, label: int) -> Evidence:
        rows = np.flatnonzero(held_out.labels == label)
        new = (self.rows or held_out.new_rows) * float(held_out.shares[label])
        return Evidence(rows, held_out.weights[rows], new, self.confidence)


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"
