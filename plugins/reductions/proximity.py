import numpy as np
from scipy.special import log_ndtr

from imbfw.core.base.arrays import Arrays, Floats, Integers
from imbfw.core.neighbours.lookup import Lookup, joined, smallest
from imbfw.core.neighbours.ranking import Ranked, rank_listed, rank_rescaled
from imbfw.core.neighbours.reduction import Reduction, ReferenceSet, least_denominator


class MutualProximity(Reduction):
    """1 − S((d − μ_q)/σ_q) S((d − μ_x)/σ_x): S is the normal survival function, and μ, σ describe a row's distances."""

    def describe(self, lookup: Lookup, train: ReferenceSet) -> Arrays:
        if train.candidates:
            distances = lookup.nearest(train.candidates).distances
            return {"mean": distances.mean(axis=1), "deviation": distances.std(axis=1)}
        mean, deviation = np.empty(lookup.n_rows), np.empty(lookup.n_rows)
        for rows in lookup.batches():
            block = lookup.fill_own(lookup.block(rows), rows, 0)
            mean[rows] = block.sum(axis=1) / lookup.longest
            block -= mean[rows, None]
            deviation[rows] = np.linalg.norm(lookup.fill_own(block, rows, 0), axis=1) / np.sqrt(lookup.longest)
        return {"mean": mean, "deviation": deviation}

    def rank(self, lookup: Lookup, described: Arrays, k: int, train: ReferenceSet) -> Ranked:
        learnt, least = train.learnt, least_denominator(train.learnt["mean"])

        def z(statistics: Arrays, distances: Floats, at: Integers | slice) -> Floats:
            mean, deviation = statistics["mean"][at], statistics["deviation"][at]
            deviation = np.maximum(deviation, least)
            return (distances - mean) / deviation

        def surprise(distances: Floats, rows: Integers, columns: Integers) -> Floats:
            return -log_ndtr(-z(described, distances, rows)) - log_ndtr(-z(learnt, distances, columns))

        def least_surprise(distances: Floats, rows: Integers, group: Integers) -> Floats:
            """The group's lowest z-score is concave in the distance, so its chords lie below it."""
            knots = np.unique(np.quantile(distances, np.linspace(0, 1, 17)))
            lowest = np.interp(distances, knots, z(learnt, knots[:, None], group).min(axis=1))
            rounding = 1e-9 * (1 + abs(lowest))
            return -log_ndtr(-z(described, distances, rows)) - log_ndtr(rounding - lowest)

        if train.candidates:
            ranked = rank_listed(*lookup.nearest(train.candidates), surprise, lookup, k)
        else:
            near = np.median(learnt["mean"] - 2.5 * learnt["deviation"], keepdims=True)
            ranked = rank_rescaled(lookup, k, surprise, -z(learnt, near, slice(None)), least_surprise)
        return ranked._replace(scores=-np.expm1(-ranked.scores))


class EmpiricalMutualProximity(Reduction):
    """1 − the share of training rows that are further than d from both q and x. It can take cubic time."""

    most_rows = 5000
    takes_candidates = False

    def describe(self, lookup: Lookup, train: ReferenceSet) -> Arrays:
        return {}

    def rank(self, lookup: Lookup, described: Arrays, k: int, train: ReferenceSet) -> Ranked:
        everyone, pieces = np.arange(lookup.n_candidates), []
        among = train.cached("distances", lambda: train.lookup.fill_own(train.lookup.block(everyone), everyone, 0))
        for rows in lookup.batches():
            block = among[rows] if lookup.is_training else lookup.block(rows)
            further = np.array([_further_from_both(distances, among, k + lookup.is_training) for distances in block])
            pieces.append(smallest(lookup.fill_own(1 - further / lookup.n_candidates, rows), k))
        scores, indices = joined(pieces)
        return Ranked(scores, indices, scores)


def _further_from_both(distances: Floats, among_training: Floats, k: int) -> Floats:
    """The counts of those that can be among the k highest, and −inf for the others."""
    order = np.argsort(distances)
    further_from_query = len(order) - np.searchsorted(distances[order], distances[order], side="right")
    counts = np.full(len(order), -np.inf)
    step = max(k, 32)
    for start in range(0, len(order), step):
        if start and further_from_query[start] < np.partition(counts[order[:start]], -k)[-k]:
            break
        some = order[start : start + step]
        beyond = np.minimum(among_training[some], distances) > distances[some, None]
        counts[some] = np.count_nonzero(beyond, axis=1)
    return counts
