"""Counting that several sections share."""

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.evaluation.results import Results


def outcomes(results: Results, dataset: str, method: str) -> tuple[Integers, NDArray[np.bool_]]:
    """The test rows of all units, and whether each was predicted right."""
    units = results.units_of(dataset, method)
    rows = np.concatenate([unit.rows for unit in units])
    return rows, np.concatenate([unit.predicted for unit in units]) == results.data[dataset].labels[rows]


def group_means(groups: Integers, values: NDArray, n_groups: int) -> Floats:
    counts = np.bincount(groups, minlength=n_groups)
    return np.bincount(groups, values, n_groups) / np.where(counts, counts, np.nan)
