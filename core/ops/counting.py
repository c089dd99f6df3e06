"""Counting labels along neighbour lists. Every stored entry counts, repeats and self-loops too."""

import numpy as np

from imbfw import _native
from imbfw.core.base.errors import ImbfwError
from imbfw.core.ops import cuda
from imbfw.core.ops.arrays import Array, in_kind, integers, whole_number


def occurrence_counts(indices: Array, labels: Array, n_classes: int, n_rows: int | None = None) -> Array:
    """[rows, classes] int64: how often each row is a neighbour of each class.

    `indices` is [owners, k] and `labels` has each owner's class; an owner labelled -1 is passed over. Give `n_rows`
    when the owners are queries and not the rows being counted.
    """
    classes = whole_number(n_classes, "n_classes", 1)
    rows = None if n_rows is None else whole_number(n_rows, "n_rows", 0)
    if cuda.holds(indices) and (found := cuda.occurrence_counts(indices, labels, classes, rows)) is not None:
        return found
    lists, owners = integers(indices, "indices", 2), integers(labels, "labels", 1)
    if len(owners) != len(lists):
        raise ImbfwError(f"labels must have one entry for each of the {len(lists)} rows of indices, got {len(owners)}.")
    counts = np.empty((len(lists) if rows is None else rows, classes), np.int64)
    _native.occurrence_counts(lists, owners.astype(np.int64, copy=False), counts)
    return in_kind(counts, indices)


def label_histogram(indptr: Array, indices: Array, labels: Array, n_classes: int) -> Array:
    """[rows, classes] int64: the classes of each row's neighbours in a CSR graph. The label -1 is passed over."""
    classes = whole_number(n_classes, "n_classes", 1)
    if cuda.holds(indices) and (found := cuda.label_histogram(indptr, indices, labels, classes)) is not None:
        return found
    starts = integers(indptr, "indptr", 1).astype(np.int64, copy=False)
    known = integers(labels, "labels", 1).astype(np.int64, copy=False)
    counts = np.empty((max(len(starts) - 1, 0), classes), np.int64)
    _native.label_histogram(starts, integers(indices, "indices", 1), known, counts)
    return in_kind(counts, indices)
