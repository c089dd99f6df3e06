"""Measures of hubness. `counts` are the k-occurrences N: for each row, the number of neighbour lists that it is in."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imbfw.core.base.arrays import Floats, Integers, ratio
from imbfw.core.base.errors import ImbfwError
from imbfw.core.neighbours.occurrences import Occurrences

POINT_TYPES = ("safe", "borderline", "rare", "outlier")
TYPE_NEIGHBOURS = 5


def skewness(counts: ArrayLike) -> float:
    """mean((N − μ)³) / σ³. Up to about 1.3 hubness is low, and from about 3.5 it is high."""
    values = _counts(counts)
    return float(np.mean((values - values.mean()) ** 3) / values.std() ** 3) if np.ptp(values) else 0.0


def robin_hood(counts: ArrayLike) -> float:
    """Σ |N − μ| / (2 Σ N): the share of occurrences that would have to move for all rows to have as many."""
    values = _counts(counts)
    return float(abs(values - values.mean()).sum() / (2 * values.sum() or 1))


def atkinson(counts: ArrayLike, aversion: float = 0.5) -> float:
    """1 − mean(N^(1−e))^(1/(1−e)) / μ, with e the `aversion`; for e = 1, 1 − the geometric mean / μ."""
    values = _counts(counts)
    if not aversion >= 0:
        raise ImbfwError(f"aversion must be 0 or more, got {aversion}.")
    if not values.any():
        return 0.0
    if aversion >= 1 and not values.all():
        return 1.0
    relative, power = values / values.mean(), 1 - aversion
    return float(1 - (np.mean(relative**power) ** (1 / power) if power else np.exp(np.log(relative).mean())))


def gini(counts: ArrayLike) -> float:
    """Σ (2r − n − 1) N_(r) / (n Σ N), over the counts in rising order."""
    values = np.sort(_counts(counts))
    n_rows = len(values)
    return float((np.arange(1 - n_rows, n_rows, 2) * values).sum() / (n_rows * values.sum() or 1))


def anti_hub_occurrence(counts: ArrayLike) -> float:
    """The share of rows that are nobody's neighbour."""
    return float(np.mean(_counts(counts) == 0))


def hub_occurrence(counts: ArrayLike) -> float:
    """The share of all occurrences that goes to rows with at least twice the mean."""
    values = _counts(counts)
    return float(values[values >= 2 * values.mean()].sum() / (values.sum() or 1))


def hubs(counts: ArrayLike) -> Integers:
    """The rows more than two deviations above the mean, highest first. Given bad occurrences, the bad hubs."""
    values = _counts(counts)
    rows = np.flatnonzero(values > values.mean() + 2 * values.std())
    return rows[np.argsort(-values[rows], kind="stable")]


def bad_hubs(occurrences: Occurrences) -> Integers:
    """The rows whose bad occurrences are more than two deviations above the mean, highest first."""
    return hubs(occurrences.bad)


def anti_hubs(counts: ArrayLike) -> Integers:
    """The rows of fewest occurrences, as many as there are hubs, ties to the lower index."""
    return np.argsort(_counts(counts), kind="stable")[: len(hubs(counts))]


def orphans(counts: ArrayLike) -> Integers:
    """The rows that are nobody's neighbour."""
    return np.flatnonzero(_counts(counts) == 0)


def bad_occurrence_rate(occurrences: Occurrences) -> float:
    """BN_k: the share of occurrences in which the two labels differ."""
    return float(occurrences.bad.sum() / (occurrences.by_class.sum() or 1))


def class_bad_hubness(occurrences: Occurrences) -> Floats:
    """For each class, the mean number of bad occurrences of its rows."""
    labels, n_classes = occurrences.labels, occurrences.n_classes
    return ratio(np.bincount(labels, occurrences.bad, n_classes), np.bincount(labels, minlength=n_classes))


def class_to_class(occurrences: Occurrences) -> Floats:
    """[a, b]: the share of class a's occurrences that fall in the lists of class b; zeros if it never occurs."""
    return ratio(occurrences.class_to_class, occurrences.class_to_class.sum(axis=1, keepdims=True))


def relative_imbalance(labels: ArrayLike) -> float:
    """RImb = sqrt(Σ (π_c − 1/C)² · C / (C − 1)): 0 for equal classes, and 1 if one class has everything."""
    sizes = np.unique(np.asarray(labels), return_counts=True)[1]
    if len(sizes) < 2:
        return 1.0
    return float(np.sqrt(((sizes / sizes.sum() - 1 / len(sizes)) ** 2).sum() * len(sizes) / (len(sizes) - 1)))


def point_types(occurrences: Occurrences) -> NDArray[np.str_]:
    """By how many of a row's 5 nearest share its label, whatever k is: 4–5 safe, 2–3 borderline, 1 rare, 0 outlier."""
    nearest = occurrences.lookup.nearest(TYPE_NEIGHBOURS).indices
    agreeing = np.count_nonzero(occurrences.labels[nearest] == occurrences.labels[:, None], axis=1)
    return np.array(POINT_TYPES)[[3, 2, 1, 1, 0, 0]][agreeing]


def summary(occurrences: Occurrences) -> dict[str, float]:
    """Every measure that is one number, under the name of its function."""
    of_counts = (skewness, robin_hood, atkinson, gini, anti_hub_occurrence, hub_occurrence)
    return {
        **{measure.__name__: measure(occurrences.total) for measure in of_counts},
        "bad_occurrence_rate": bad_occurrence_rate(occurrences),
        "largest_occurrence": int(occurrences.total.max()),
        "relative_imbalance": relative_imbalance(occurrences.labels),
    }


def _counts(counts: ArrayLike | Occurrences) -> Floats:
    values = np.asarray(counts.total if isinstance(counts, Occurrences) else counts, np.float64)
    if values.ndim != 1 or not len(values) or not 0 <= values.min() <= values.max() < np.inf:
        raise ImbfwError(f"counts must be one finite, non-negative number for each row, got the shape {values.shape}.")
    return values
