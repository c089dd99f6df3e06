"""Random divisions of rows that keep each class's share."""

from collections.abc import Sequence

import numpy as np

from imbfw.core.base.arrays import Integers


def shuffled_by_class(labels: Integers, rng: np.random.Generator) -> list[Integers]:
    """The positions of each class that occurs, in random order."""
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def stratified_parts(labels: Integers, shares: Sequence[float], rng: np.random.Generator) -> list[Integers]:
    """Sorted positions for each share. Every class has a row in the first part, and its second row in the last."""
    bounds = np.cumsum(shares)[:-1]
    owed = np.zeros(len(bounds))  # rounding is carried from class to class, so that the totals come out right
    pieces = []
    for members in shuffled_by_class(labels, rng):
        exact = bounds * len(members) + owed
        cuts = np.maximum.accumulate(np.clip(np.round(exact), 1, max(1, len(members) - 1)))
        owed = np.clip(exact - cuts, -1, 1)
        pieces.append(np.split(members, cuts.astype(np.int64)))
    return [np.sort(np.concatenate(part)) for part in zip(*pieces, strict=True)]


def stratified_folds(labels: Integers, folds: int, rng: np.random.Generator) -> Integers:
    """A fold for each row. Classes are dealt out in turn, so one smaller than `folds` is merely absent from some."""
    assigned = np.empty(len(labels), np.int64)
    assigned[np.concatenate(shuffled_by_class(labels, rng))] = np.arange(len(labels)) % folds
    return assigned
