"""Scalings of a table's columns, and the rule for which of them suit it."""

from typing import ClassVar

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Matrix, dense, stored_values
from imbfw.core.data.scaling import Scaling, looks_like_counts
from imbfw.core.ensemble.ensemble import MOST_COLUMNS_TO_FILL
from imbfw.core.ensemble.representation import Representation, Rows

ONE_UNIT = 3.5  # columns share a unit if the widest spread is within this factor of the median
FEWEST_ALIKE = 20  # fewer columns may be that alike by chance
MOST_MANHATTAN_COLUMNS = 128
QUANTILES = 65
SOFT_LIMIT = 3.0  # in deviations; beyond it, values grow as their logarithm
FAR = 1e6  # keeps the squares of stray values within float32


def suitable(features: Matrix) -> list[Representation]:
    """The first is the plainest choice, and any second one sees the table differently."""
    if looks_like_counts(features):
        return [Tfidf(), Hellinger()]
    if sparse.issparse(features) and features.shape[1] > MOST_COLUMNS_TO_FILL:
        return [MinMax()]
    spreads = dense(features).std(axis=0, dtype=np.float64)
    spreads = spreads[spreads > 0]
    one_unit = len(spreads) >= FEWEST_ALIKE and spreads.max() < ONE_UNIT * np.median(spreads)
    return [Centred() if one_unit else Standard(), Rank()]


def suitable_metric(representation: Representation, rows: Rows) -> str:
    is_narrow = rows.view.features.shape[1] <= MOST_MANHATTAN_COLUMNS
    return "manhattan" if isinstance(representation, Rank) and is_narrow else "euclidean"


class _Scaled(Representation):
    scale: ClassVar[str] = "standard"

    def fit(self, rows: Rows) -> Arrays:
        features = self._stored(rows)
        scaling = Scaling.fit(self.scale, features)
        self._adjust(scaling.divisor, features)
        return scaling.arrays

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        scaled = Scaling.from_arrays(self.scale, learnt).apply(self._stored(rows))
        self._damp(values := stored_values(scaled))
        np.clip(values, -FAR, FAR, out=values)
        return scaled.astype(np.float32)

    def _adjust(self, divisor: Floats, features: Matrix) -> None:
        """In place."""

    def _damp(self, values: Floats) -> None:
        """In place."""

    def _stored(self, rows: Rows) -> Matrix:
        """Sparse or dense by the scale alone, so that a row comes out alike in any company."""
        return dense(rows.features) if self.scale == "standard" else sparse.csr_array(rows.features)


class Standard(_Scaled):
    """Columns of mean 0 and deviation 1, with far values drawn in."""

    words: ClassVar[str] = "standardised columns"

    def _adjust(self, divisor: Floats, features: Matrix) -> None:
        # Divided by its deviation, the indicator of a rare category would outweigh every other column.
        low, high = features.min(axis=0), features.max(axis=0)
        indicators = ((features == low) | (features == high)).all(axis=0) & (high > low)
        divisor[indicators] = (high - low)[indicators] / 2

    def _damp(self, values: Floats) -> None:
        np.multiply(np.arcsinh(values / SOFT_LIMIT), SOFT_LIMIT, out=values)


class Centred(_Scaled):
    """Columns of mean 0 under one common scale, for those that share a unit, as embeddings and pixels do."""

    words: ClassVar[str] = "unscaled columns"

    def _adjust(self, divisor: Floats, features: Matrix) -> None:
        varied = np.ptp(features, axis=0) > 0
        divisor[:] = np.median(divisor[varied]) if varied.any() else 1


class MinMax(_Scaled):
    """Columns divided by their range. A sparse table stays sparse."""

    scale: ClassVar[str] = "minmax"
    words: ClassVar[str] = "columns scaled by their range"


class Tfidf(_Scaled):
    """Damped counts, weighted by their rarity, in rows of length 1."""

    scale: ClassVar[str] = "tfidf"
    words: ClassVar[str] = "tf-idf weights"


class Hellinger(_Scaled):
    """The square root of each count's share of its row."""

    scale: ClassVar[str] = "row-sum"
    words: ClassVar[str] = "square roots of row shares"

    def _damp(self, values: Floats) -> None:
        np.copysign(np.sqrt(abs(values)), values, out=values)


class Rank(Representation):
    """Each value's place among the training rows' values in its column, from −½ to ½."""

    words: ClassVar[str] = "ranks within columns"

    source: Representation | None = None
    """The columns; by default the features."""

    def fit(self, rows: Rows) -> Arrays:
        knots = np.sort(self._columns(rows), axis=0)[np.linspace(0, len(rows) - 1, QUANTILES).round().astype(int)]
        # Equal knots share their mean place, so that a tie has one rank.
        levels = sum((knots > knot) + (knots == knot) / 2 for knot in knots) / QUANTILES - 0.5
        return {"knots": knots.T.astype(np.float64, order="C"), "levels": np.array(levels).T.copy()}

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        columns = zip(self._columns(rows).T, learnt["knots"], learnt["levels"], strict=True)
        return np.array([np.interp(*column) for column in columns], np.float32).T.copy()

    def _columns(self, rows: Rows) -> Floats:
        return dense(rows.features if self.source is None else rows[self.source])
