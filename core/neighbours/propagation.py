"""Spreading values along a graph's edges, on numpy arrays: the normalised adjacency matrix, and PageRank."""

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.task import View
from imbfw.core.ops.smoothing import EdgeOperator


def symmetric_weights(indptr: Integers, indices: Integers, totals: Floats | Integers) -> Floats:
    """1 / √(total_i total_j) for each entry (i, j) of a CSR pattern whose rows are the first of its columns."""
    root = (1 / np.sqrt(totals)).astype(np.float32)
    weights = np.repeat(root[: len(indptr) - 1], np.diff(indptr))
    weights *= root[indices]
    return weights


def normalised(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Â = D^-½ (A + I) D^-½ (Kipf and Welling, 2017)."""
    matrix = adjacency + sparse.eye_array(adjacency.shape[0], dtype=np.float32, format="csr")
    matrix.data *= symmetric_weights(matrix.indptr, matrix.indices, matrix.sum(axis=1))
    return matrix


def operator(matrix: sparse.csr_array) -> EdgeOperator:
    return EdgeOperator(matrix.indptr, matrix.indices, matrix.data, matrix.shape[1])


def averaging(view: View) -> EdgeOperator:
    """Â of the view's graph."""
    return view.cached("averaging", lambda: operator(normalised(view.edges.matrix())))


def summing(view: View) -> EdgeOperator:
    """A: a node gets the sum over its neighbours, without its own value."""
    return view.cached("summing", lambda: operator(view.edges.matrix()))


def pagerank(edges: EdgeOperator, values: Floats, restart: float, steps: int) -> Floats:
    """Personalised PageRank (Gasteiger et al., 2019): H ← (1 − restart) Â H + restart · values, from H = values."""
    spread, returning = values, np.float32(restart) * values if restart else None
    for _ in range(steps):
        spread = edges @ spread
        if returning is not None:
            spread *= np.float32(1 - restart)
            spread += returning
    return spread
