"""Rows that look like hubs for no geometric reason: all-zero rows, and copies, whose ties all go to the first."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Integers, compact


def zero_rows(x: Any) -> Integers:
    """The rows in which every feature is 0."""
    x = compact(x)
    return np.flatnonzero(np.diff(x.indptr) == 0 if sparse.issparse(x) else ~x.any(axis=1))


def repeated_rows(x: Any) -> list[Integers]:
    """The groups of identical rows, largest first. All-zero rows are left to `zero_rows`."""
    x = compact(x)
    if sparse.issparse(x):
        rows = (x.indices[start:end].tobytes() + x.data[start:end].tobytes() for start, end in pairwise(x.indptr))
    else:
        rows = ((row + 0.0).tobytes() for row in x)  # the sum turns −0 into 0
    # 64-bit hashes stand in for the rows, which would double the memory.
    _, first, group, sizes = np.unique(
        np.fromiter(map(hash, rows), np.int64), return_index=True, return_inverse=True, return_counts=True
    )
    sizes[group[zero_rows(x)]] = 0
    repeats = np.flatnonzero(sizes[group] > 1)
    repeats = repeats[np.lexsort((first[group[repeats]], -sizes[group[repeats]]))]
    return np.split(repeats, np.flatnonzero(np.diff(group[repeats])) + 1) if len(repeats) else []
