"""The scalings under which experts see the features, and the rule for which of them suit a table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Matrix, dense
from imbfw.core.data.scaling import Scaling, looks_like_counts

type Kind = Literal["tfidf", "hellinger", "minmax", "centred", "standard", "rank"]

WORDS: dict[Kind, str] = {
    "tfidf": "tf-idf weights",
    "hellinger": "square roots of row shares",
    "minmax": "columns scaled by their range",
    "centred": "unscaled columns",
    "standard": "standardised columns",
    "rank": "ranks within columns",
}
SPARSE = ("tfidf", "hellinger", "minmax")
_SCALES = {"tfidf": "tfidf", "hellinger": "row-sum", "minmax": "minmax", "centred": "standard", "standard": "standard"}
MOST_COLUMNS_TO_FILL = 1000  # narrower sparse tables, unless they hold counts, are treated as dense
ONE_UNIT = 3.5  # columns share a unit if the widest spread is within this factor of the median
FEWEST_ALIKE = 20  # fewer columns may be that alike by chance
QUANTILES = 65
SOFT_LIMIT = 3.0  # in deviations; beyond it, values grow as their logarithm
FAR = 1e6  # keeps the squares of stray values within float32


def suitable(features: Matrix) -> tuple[Kind, ...]:
    """The first is the plainest choice, and any second one sees the table differently."""
    if looks_like_counts(features):
        return ("tfidf", "hellinger")
    if sparse.issparse(features) and features.shape[1] > MOST_COLUMNS_TO_FILL:
        return ("minmax",)
    spreads = dense(features).std(axis=0, dtype=np.float64)
    spreads = spreads[spreads > 0]
    one_unit = len(spreads) >= FEWEST_ALIKE and spreads.max() < ONE_UNIT * np.median(spreads)
    return ("centred" if one_unit else "standard", "rank")


@dataclass(frozen=True, eq=False)
class Representation:
    kind: Kind
    arrays: Arrays

    @classmethod
    def fit(cls, kind: Kind, train: Matrix) -> "Representation":
        train = _stored_for(kind, train)
        if kind == "rank":
            knots = np.sort(train, axis=0)[np.linspace(0, len(train) - 1, QUANTILES).round().astype(int)]
            # Equal knots share their mean place, so that a tie has one rank.
            levels = sum((knots > knot) + (knots == knot) / 2 for knot in knots) / QUANTILES - 0.5
            return cls(kind, {"knots": knots.T.astype(np.float64, order="C"), "levels": np.array(levels).T.copy()})
        scaling = Scaling.fit(_SCALES[kind], train)
        if kind == "centred":
            scaling.divisor[:] = (
                np.median(scaling.divisor[varied]) if (varied := np.ptp(train, axis=0) > 0).any() else 1
            )
        elif kind == "standard":
            # Divided by its deviation, the indicator of a rare category would outweigh every other column.
            low, high = train.min(axis=0), train.max(axis=0)
            indicators = ((train == low) | (train == high)).all(axis=0) & (high > low)
            scaling.divisor[indicators] = (high - low)[indicators] / 2
        return cls(kind, scaling.arrays)

    def apply(self, features: Matrix) -> Matrix:
        """In float32, and sparse or dense by the kind alone."""
        features = _stored_for(self.kind, features)
        if self.kind == "rank":
            columns = zip(features.T, self.arrays["knots"], self.arrays["levels"], strict=True)
            return np.array([np.interp(*column) for column in columns], np.float32).T.copy()
        scaled = Scaling.from_arrays(_SCALES[self.kind], self.arrays).apply(features)
        values: Floats = scaled.data if sparse.issparse(scaled) else scaled
        if self.kind == "hellinger":
            np.copysign(np.sqrt(abs(values)), values, out=values)
        elif self.kind == "standard":
            np.multiply(np.arcsinh(values / SOFT_LIMIT), SOFT_LIMIT, out=values)
        np.clip(values, -FAR, FAR, out=values)
        return scaled.astype(np.float32)


def _stored_for(kind: Kind, features: Matrix) -> Matrix:
    return sparse.csr_array(features) if kind in SPARSE else dense(features)
