"""To scikit-learn, a row of weight 2 is that row given twice. There are two ways to make that so.

Each gives the rows to train on, or None for all as they are, and their weights, or None for equal ones.
"""

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Floats, Integers, Matrix

MOST_GROWTH = 10  # how many times longer repeats may make a table
ROWS_LOOKED_AT, FEWEST_DISTINCT = 200, 8

type WeightedRows = tuple[Integers | None, Floats | None]


def without_zeros(weights: Floats | None) -> WeightedRows:
    if weights is None:
        return None, None
    rows = np.flatnonzero(weights)
    return None if len(rows) == len(weights) else rows, weights[rows] if np.ptp(weights[rows]) else None


def as_repeats(weights: Floats | None) -> WeightedRows:
    """For a neighbour search, in which each copy of a row takes a place in the lists."""
    if weights is None or (weights % 1).any() or weights.sum() > MOST_GROWTH * np.count_nonzero(weights):
        return without_zeros(weights)
    return np.repeat(np.arange(len(weights)), weights.astype(np.int64)), None


def copies_as_weights(features: Matrix, labels: Integers, weights: Floats | None) -> WeightedRows:
    """For a method that judges itself on held-out rows, which a copy among the training rows would give away.

    Weighted rows come in an order of their own, so that random choices do not depend on where the copies stood.
    """
    rows = np.arange(len(labels)) if weights is None else np.flatnonzero(weights)
    if sparse.issparse(features) or not _are_measured(features[rows[:: -(-len(rows) // ROWS_LOOKED_AT)]]):
        return without_zeros(weights)
    keys = _as_bytes(np.column_stack([features[rows], labels[rows].astype(features.dtype)]))
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    totals = np.bincount(groups, None if weights is None else weights[rows]).astype(np.float64)
    if np.ptp(totals):
        return rows[firsts], totals
    return None if len(firsts) == len(labels) else np.sort(rows[firsts]), None


def _are_measured(features: Floats) -> bool:
    """Whether equal rows must be copies: two columns of fractions each tell all the other rows apart.

    Among counts and categories, rows are equal by chance, and each is evidence of its own.
    """
    distinct = np.sort(features[np.unique(_as_bytes(features), return_index=True)[1]], axis=0)
    telling = (np.diff(distinct, axis=0) > 0).all(axis=0) & (distinct % 1 > 0).any(axis=0)
    return len(distinct) >= FEWEST_DISTINCT and bool(np.count_nonzero(telling) > 1)


def _as_bytes(rows: Floats) -> Floats:
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
