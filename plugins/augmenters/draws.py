"""The random draws and mixtures that the augmenters share."""

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Floats, Integers, Matrix
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.data.task import LabelledPart


def mixed(matrix: Matrix, firsts: Integers, seconds: Integers, shares: Floats) -> Matrix:
    """Rows that hold the given share of one row of a matrix, and the rest of another."""
    weights, rows = np.column_stack([shares, 1 - shares]).astype(np.float32), np.column_stack([firsts, seconds])
    indptr = np.arange(0, rows.size + 1, 2, dtype=np.int32)
    parts = (weights.ravel(), rows.ravel().astype(np.int32), indptr)
    return sparse.csr_array(parts, (len(rows), matrix.shape[0])) @ matrix


def draw_between(odds: Floats, starts: Integers, stops: Integers, rng: np.random.Generator) -> Integers:
    """A position in each range of `odds`, in proportion to them."""
    cumulative = np.zeros(odds.size + 1)
    np.cumsum(odds, dtype=np.float64, out=cumulative[1:])
    found = cumulative.searchsorted(rng.uniform(cumulative[starts], cumulative[stops]), side="right") - 1
    return found.clip(starts, stops - 1)


def draw_columns(odds: Floats, rows: Integers, rng: np.random.Generator) -> Integers:
    """For each of `rows`, a column in proportion to that row of `odds`."""
    width = odds.shape[1]
    return draw_between(odds.ravel(), rows * width, (rows + 1) * width, rng) % width


def draw_members(train: LabelledPart, classes: Integers, odds: Floats, rng: np.random.Generator) -> Integers:
    """A position in the training part for each of `classes`, in proportion to `odds` within the class."""
    order = train.cached("by class", lambda: np.argsort(train.labels, kind="stable"))
    stops = train.class_sizes.cumsum()[classes]
    return order[draw_between(odds[order], stops - train.class_sizes[classes], stops, rng)]


def draw_edges(
    odds: sparse.csr_array, sources: Integers, graph: Neighbourhood, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """Owners and neighbours, drawn without replacement by each row's odds.

    A row gets the degree of a random node, and no more than that of its source.
    """
    degrees = np.minimum(graph.degrees[sources], graph.degrees[rng.integers(len(graph), size=len(sources))])
    owners = np.repeat(np.arange(len(sources)), np.diff(odds.indptr))
    order = np.lexsort((rng.exponential(size=len(owners)) / odds.data.clip(min=1e-30), owners))
    kept = np.arange(len(owners)) - odds.indptr[owners] < degrees[owners]
    return owners[kept], odds.indices[order[kept]].astype(np.int64)
