"""Feature scaling, fitted on training rows and kept as plain arrays."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import MOSTLY_ZERO, Arrays, Floats, Matrix, blocks, compact, dense, stored_values
from imbfw.core.base.errors import ImbfwError

Scale = Literal["none", "minmax", "standard", "tfidf", "row-sum"]
type Distance = tuple[Scale, Literal["euclidean", "manhattan", "cosine"]]

VALUES_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Scaling:
    """Columns become (x − offset) / divisor. Mostly-zero columns of sparse data get no offset, and so stay sparse.

    `tfidf` first damps counts to log(1 + x), and ends with rows of length 1. `row-sum` makes each row sum to 1.
    """

    scale: str
    offset: Floats
    divisor: Floats

    @classmethod
    def fit(cls, scale: str, train: Matrix, *, with_text: bool = False) -> "Scaling":
        """Features `with_text` keep their columns' weights, which balance the text against the rest."""
        n_rows, n_columns = train.shape
        offset, divisor = np.zeros(n_columns), np.ones(n_columns)
        if with_text or scale in ("none", "row-sum"):
            return cls(scale, offset, divisor)
        filled = dense((train != 0).sum(axis=0)).ravel()
        if scale == "tfidf":
            return cls(scale, offset, 1 / (1 + np.log((1 + n_rows) / (1 + filled))))
        low, high = (dense(bound).ravel().astype(np.float64) for bound in (train.min(axis=0), train.max(axis=0)))
        offset, divisor = (low, high - low) if scale == "minmax" else _mean_and_deviation(train, filled)
        if sparse.issparse(train):
            offset = np.where(filled < MOSTLY_ZERO * n_rows, 0.0, offset)
        return cls(scale, offset, np.where((high > low) & (divisor > 0), divisor, 1.0))

    @classmethod
    def from_arrays(cls, scale: str, arrays: Arrays) -> "Scaling":
        return cls(scale, arrays["scaling.offset"], arrays["scaling.divisor"])

    @property
    def arrays(self) -> Arrays:
        return {"scaling.offset": self.offset, "scaling.divisor": self.divisor}

    def apply(self, features: Matrix) -> Matrix:
        """A float64 copy, as sparse as it came; `none` gives the features themselves."""
        if self.scale == "none":
            return features
        scaled = features.astype(np.float64)
        if sparse.issparse(scaled) and self.offset.any():
            ones = sparse.csr_array(np.ones((scaled.shape[0], 1)))
            scaled = scaled - ones @ sparse.csr_array(self.offset[None])
        elif not sparse.issparse(scaled):
            scaled -= self.offset
        values = scaled.data if sparse.issparse(scaled) else scaled
        if self.scale == "tfidf":
            np.copysign(np.log1p(np.abs(values)), values, out=values)
        values /= self.divisor[scaled.indices] if sparse.issparse(scaled) else self.divisor
        if self.scale in ("tfidf", "row-sum"):
            lengths = np.sqrt((scaled * scaled).sum(axis=1)) if self.scale == "tfidf" else abs(scaled).sum(axis=1)
            lengths[lengths == 0] = 1
            values /= np.repeat(lengths, np.diff(scaled.indptr)) if sparse.issparse(scaled) else lengths[:, None]
        return scaled

    def as_float32(self, features: Matrix) -> Matrix:
        """`apply`, for a network, with no float64 copy of large features."""
        if features.shape[1] != len(self.offset):
            raise ImbfwError(f"the method was fitted on {len(self.offset)} features, and got {features.shape[1]}.")
        if sparse.issparse(features):
            return compact(self.apply(features).astype(np.float32))
        scaled = np.empty(features.shape, np.float32)
        for rows in blocks(len(features), features.shape[1], VALUES_AT_ONCE):
            scaled[rows] = self.apply(features[rows])
        return scaled


def _mean_and_deviation(train: Matrix, filled: Floats) -> tuple[Floats, Floats]:
    if not sparse.issparse(train):
        mean = train.mean(axis=0, dtype=np.float64)
        runs = blocks(len(train), train.shape[1], VALUES_AT_ONCE)
        squares: Floats = sum((((train[rows] - mean) ** 2).sum(axis=0) for rows in runs), np.zeros(len(mean)))
        return mean, np.sqrt(squares / len(train))
    n_rows, n_columns = train.shape
    mean = np.bincount(train.indices, train.data, n_columns) / n_rows
    squares = np.bincount(train.indices, (train.data - mean[train.indices]) ** 2, n_columns)
    return mean, np.sqrt((squares + (n_rows - filled) * mean**2) / n_rows)


def looks_like_counts(features: Matrix) -> bool:
    """Counts and word weights are non-negative, mostly zero, and spread over many columns of one unit."""
    values = stored_values(features)
    if not 0 < np.count_nonzero(values) < MOSTLY_ZERO * features.shape[0] * features.shape[1] or values.min() < 0:
        return False
    mass = features.sum(axis=0)
    # In a table of indicators and measurements, a few columns hold most of the mass.
    return bool(np.sort(mass)[-10:].sum() < 0.5 * mass.sum())


def suited_scale(features: Matrix, for_counts: Scale = "tfidf", *, with_text: bool = False) -> Scale:
    """What `scale = "auto"` stands for. A method from a paper passes that paper's choice for counts."""
    return "none" if with_text else for_counts if looks_like_counts(features) else "standard"


def suited_distances(features: Matrix, *, with_text: bool = False) -> list[Distance]:
    """The scalings and metrics that are worth trying, that of `suited_scale` first."""
    if with_text:
        return [("none", "cosine")]
    if looks_like_counts(features):
        return [("tfidf", "cosine"), ("none", "cosine"), ("none", "euclidean")]
    return [("standard", "euclidean"), ("minmax", "manhattan"), ("none", "euclidean"), ("none", "cosine")]
