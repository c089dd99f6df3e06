"""Divisions of rows that respect time and groups. Without either, they are the stratified draws of `stratify`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.stratify import shuffled_by_class, stratified_folds, stratified_parts

if TYPE_CHECKING:
    from imbfw.core.data.task import LabelledPart

type KeptAndLeft = tuple[Integers, Integers]

BUNDLES = 200  # a class's groups are placed in at most this many steps
LEAST_UNSEEN = 0.2  # the share of a later period's rows that must be of groups that no earlier part holds


def inner_splits(part: "LabelledPart", count: int, rng: np.random.Generator) -> list[KeptAndLeft]:
    """At most `count` pairs of positions in `part`, as `Splitter.folds` gives them. `kept` may lack a class."""
    return list(part.splitter.folds(count, rng))


@dataclass(frozen=True, eq=False)
class Splitter:
    """Divides rows, which it names by sorted positions.

    No group lies in two parts. With `time`, each part is later than the one before, labels play no role, and a row
    without a time is in none.
    """

    labels: Integers
    time: Floats | None = None
    groups: Integers | None = None

    def parts(self, shares: Sequence[float], rng: np.random.Generator) -> list[Integers]:
        """A part for each share. Some may be empty."""
        if self.time is not None:
            return self.separated(_periods(self.time, shares), rng)
        if self.groups is None:
            return stratified_parts(self.labels, shares, rng)
        assigned = _assign_groups(self.labels, self.groups, shares, rng)
        return [np.flatnonzero(assigned == part) for part in range(len(shares))]

    def folds(self, count: int, rng: np.random.Generator) -> Iterator[KeptAndLeft]:
        """At most `count` pairs of rows to train on and rows to score, neither empty. No row is scored twice.

        With `time` they roll forward: of `count` + 1 periods, each but the first is scored from all before it.
        """
        if self.time is not None:
            periods = _periods(self.time, [1 / (count + 1)] * (count + 1))
            pairs = (
                self.separated([np.sort(np.concatenate(periods[:fold])), periods[fold]], rng)
                for fold in range(1, count + 1)
            )
        else:
            if self.groups is None:
                assigned = stratified_folds(self.labels, count, rng)
            else:
                assigned = _assign_groups(self.labels, self.groups, [1 / count] * count, rng)
            pairs = ([np.flatnonzero(assigned != fold), np.flatnonzero(assigned == fold)] for fold in range(count))
        return ((kept, left) for kept, left in pairs if len(kept) and len(left))

    def separated(self, periods: Sequence[Integers], rng: np.random.Generator) -> list[Integers]:
        """Each group's rows in one of the consecutive `periods` alone: as a rule, its first.

        Where groups last, that would leave nothing to test. A later period then takes some, at random, from the first.
        """
        if self.groups is None:
            return list(periods)
        names, groups = np.unique(self.groups, return_inverse=True)
        sizes = np.array([np.bincount(groups[rows], minlength=len(names)) for rows in periods])
        owners = (sizes > 0).argmax(axis=0)
        for period in range(len(periods) - 1, 0, -1):
            lacking = LEAST_UNSEEN * len(periods[period]) - sizes[period, owners == period].sum()
            first = (owners == 0) & (sizes[0] > 0)
            offered = rng.permutation(np.flatnonzero(first & (sizes[period] > 0)))[: first.sum() - 1]
            owners[offered[np.cumsum(sizes[period, offered]) - sizes[period, offered] < lacking]] = period
        return [rows[owners[groups[rows]] == period] for period, rows in enumerate(periods)]

    def with_every_class(self, kept: Integers, left: Integers) -> KeptAndLeft:
        """The pair, with `left` cut down until a row of each class can be kept. It may end up empty."""
        lacking = np.flatnonzero(np.isin(self.labels, self.labels[kept], invert=True))
        if not len(lacking):
            return kept, left
        time, groups = self.time, np.arange(len(self.labels)) if self.groups is None else self.groups
        lacking = lacking if time is None else lacking[np.argsort(time[lacking], kind="stable")]
        needed = lacking[np.unique(self.labels[lacking], return_index=True)[1]]
        left = left[np.isin(groups[left], groups[needed], invert=True)]
        allowed = np.ones(len(groups), bool)
        if time is not None:
            left = left[time[left] > time[needed].max()]
            allowed = time < time[left].min(initial=np.inf)
        return np.flatnonzero(allowed & np.isin(groups, groups[left], invert=True)), left


def _periods(time: Floats, shares: Sequence[float]) -> list[Integers]:
    """Consecutive periods, as near to the shares as equal times allow. None is empty for want of a nearer cut."""
    order = np.argsort(time, kind="stable")[: np.count_nonzero(~np.isnan(time))]
    bounds = np.r_[0, np.flatnonzero(np.diff(time[order])) + 1, len(order)]
    last, wanted = len(bounds) - 1, np.flatnonzero(shares)
    if last < len(wanted):  # too few distinct times: training and the latest parts have one each
        wanted = np.r_[wanted[:1], wanted[len(wanted) - last + 1 :]]
    cuts = [0]
    for part, end in enumerate(np.cumsum(shares) * len(order)):
        nearest = int(np.abs(bounds - end).argmin())
        room = last - int(np.count_nonzero(wanted > part))
        cuts.append(min(max(nearest, cuts[-1] + 1), room) if part in wanted else cuts[-1])
    return [np.sort(order[start:stop]) for start, stop in pairwise(bounds[cuts])]


def _assign_groups(labels: Integers, groups: Integers, shares: Sequence[float], rng: np.random.Generator) -> Integers:
    """A part for each row, the same throughout a group, that keeps each class's shares as far as groups allow.

    A group counts towards its rarest class. From the rarest class on, large groups first, each goes to the part that
    is shortest of that class. Of unequal shares, the first gets a class's first group and the last its second.
    """
    groups, sizes = np.unique(groups, return_inverse=True)[1], np.bincount(labels)
    ranks = np.argsort(np.argsort(sizes, kind="stable"))[labels]
    rarest = np.full(groups.max() + 1, len(sizes))
    np.minimum.at(rarest, groups, ranks)
    weights, totals = np.bincount(groups, ranks == rarest[groups]), np.bincount(groups)
    by_rank = np.split(groups[np.argsort(ranks, kind="stable")], np.cumsum(np.sort(sizes)))
    parts = np.flatnonzero(shares)
    quotas, filled = np.asarray(shares)[parts], np.zeros(len(parts))
    assigned = np.full(len(rarest), -1)
    for members in shuffled_by_class(rarest, rng):
        rank = int(rarest[members[0]])
        placed = assigned.take(by_rank[rank])
        held = np.bincount(placed + 1, minlength=len(parts) + 1)[1:].astype(float)
        bundles = np.arange(len(members)) % BUNDLES
        weight, total = np.bincount(bundles, weights[members]), np.bincount(bundles, totals[members])
        chosen = np.empty(len(weight), np.int64)
        for bundle in np.argsort(-weight * rng.uniform(0.25, 1, len(weight))):  # so that repeats differ
            part = np.lexsort((filled / quotas, (held + weight[bundle] / 2) / quotas))[0]
            if np.ptp(quotas) and not (held[0] and held[-1]):
                part = len(parts) - 1 if held[0] else 0
            chosen[bundle] = part
            held[part] += weight[bundle]
            filled[part] += total[bundle]
        assigned[members] = chosen[bundles]
    return parts[assigned[groups]]
