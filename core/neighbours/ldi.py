"""The label difference index (Wang et al., 2022): how far a node's neighbours are from all sharing its class."""

import numpy as np
from numpy.typing import ArrayLike

from imbfw.core import ops
from imbfw.core.base.arrays import Floats, Integers, ratio
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.neighbourhood import Neighbourhood, Reach
from imbfw.core.data.task import LabelledPart

ENTRIES_AT_ONCE = 20_000_000  # bounds the memory that neighbourhoods of several hops take
WORD = 64
VISIT_COST = 3  # of an edge in a search, beside one in a sweep


def ldi(graph: Neighbourhood, labels: ArrayLike, hops: int = 1) -> Floats:
    """‖p − onehot(y)‖ / √2 for each node, where p is the class distribution of the nodes within `hops` steps.

    Only the given labels count: -1 hides one, and that node gets NaN. A node with no labelled neighbour gets the
    mean of its class, or the overall mean if its whole class is like that, or 0 if all are.
    """
    labels = np.asarray(labels)
    if labels.shape != (len(graph),) or labels.dtype.kind not in "iu" or labels.min(initial=0) < -1:
        raise ImbfwError(f"LDI needs one integer label, or -1, for each of the {len(graph)} nodes.")
    if hops < 1:
        raise ImbfwError(f"hops must be at least 1, got {hops}.")
    rows = np.flatnonzero(labels >= 0)
    own, n_classes = labels[rows], int(labels.max(initial=0)) + 1
    counts = _neighbour_labels(graph, labels, rows, n_classes, hops)
    informed = counts.any(axis=1)
    gaps = ratio(counts, counts.sum(axis=1, keepdims=True))
    gaps[np.arange(len(rows)), own] -= 1
    found = np.linalg.norm(gaps, axis=1) / np.sqrt(2)

    sizes = np.bincount(own[informed], minlength=n_classes)
    class_means = ratio(np.bincount(own[informed], found[informed], n_classes), sizes)
    class_means[sizes == 0] = found[informed].mean() if informed.any() else 0
    values = np.full(len(labels), np.nan)
    values[rows] = np.where(informed, found, class_means[own])
    return values


def training_ldi(train: LabelledPart, hops: int) -> Floats:
    """The LDI of each training row, from training labels alone."""
    return train.cached(("ldi", hops), lambda: ldi(train.view.edges, train.visible_labels, hops)[train.rows])


def _neighbour_labels(graph: Neighbourhood, labels: Integers, rows: Integers, n_classes: int, hops: int) -> Integers:
    if hops == 1 or not len(rows):
        return graph.label_histogram(labels, n_classes)[rows]
    own = labels[rows]
    edges, walks, visits = graph.matrix(), np.ones(len(graph), np.float32), np.zeros(len(rows))
    for hop in range(1, hops + 1):
        walks = np.minimum(walks + edges @ walks, len(graph.indices))  # about the edges that a search from there reads
        visits += walks[rows] * (len(rows) / len(graph) if hop == hops else 1)
    sweeps = hops * np.ceil(np.bincount(own) / WORD).sum()
    if sweeps * len(graph.indices) < VISIT_COST * visits.sum():
        counts = _by_sweeps(graph, own, rows, n_classes, hops)
    else:
        counts = _by_searches(graph, own, rows, n_classes, hops, visits)
    counts[np.arange(len(rows)), own] -= 1
    return counts


def _by_searches(
    graph: Neighbourhood, own: Integers, rows: Integers, n_classes: int, hops: int, visits: Floats
) -> Integers:
    """A search from each labelled node, for neighbourhoods that are small beside the graph. A node counts itself."""
    reach = Reach(graph, hops, rows)
    chunks = np.split(rows, np.flatnonzero(np.diff(visits.cumsum() // max(ENTRIES_AT_ONCE, len(graph)))) + 1)
    found = map(reach.of, chunks)
    return np.concatenate([ops.label_histogram(one.indptr, one.indices, own, n_classes) for one in found])


def _by_sweeps(graph: Neighbourhood, own: Integers, rows: Integers, n_classes: int, hops: int) -> Integers:
    """The same counts where neighbourhoods overlap widely: 64 nodes of a class spread at once as the bits of a word."""
    counts = np.zeros((len(rows), n_classes), np.int64)
    linked = np.flatnonzero(graph.degrees)
    for label in range(n_classes):
        members = rows[own == label]
        for first in range(0, len(members), WORD):
            sources, bits = members[first : first + WORD], np.zeros(len(graph), np.uint64)
            bits[sources] = np.uint64(1) << np.arange(len(sources), dtype=np.uint64)
            for _ in range(hops):
                bits[linked] |= np.bitwise_or.reduceat(bits.take(graph.indices), graph.indptr[linked])
            counts[:, label] += np.bitwise_count(bits[rows])
    return counts
