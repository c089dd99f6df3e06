from collections.abc import Callable
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from imbfw.core.base.arrays import Arrays, Floats, Matrix
from imbfw.core.committee.experts.base import Expert, Lesson, Trained
from imbfw.core.data.task import Part, View
from imbfw.core.neighbours.lookup import Lookup
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.space import Space

type Rule = Literal["majority", "fuzzy", "bayesian"]

LIST_LENGTHS = (2, 5, 12, 30)
CANDIDATES = 64  # the nearest rows that the reduction ranks anew
AVERAGED = 2  # settings of each rule

# A neighbour's vote for a class, from N⁺ of that class, N + 1, and whether the class is its own.
_VOTES: dict[Rule, Callable[[Floats, Floats, Floats], Floats]] = {
    "majority": lambda count, total, own: own,
    "fuzzy": lambda count, total, own: count / total,
    "bayesian": lambda count, total, own: np.log(count + 0.25),
}


class Ballot(NamedTuple):
    rule: Rule
    reduced: bool
    k: int


class NeighbourVotes(Expert):
    """Votes of the nearest rows: by their labels, and by their occurrences as in h-FNN and NHBNN.

    A row is among the occurrences of each of its neighbours, so it is taken out of them before they vote on it. One
    search serves every k, with and without hubness reduction (NICDM). Each rule's best settings are averaged.
    """

    name: ClassVar[str] = "neighbours"
    words: ClassVar[str] = "neighbour votes"
    most_rows: ClassVar[int] = 30_000

    metric: Literal["euclidean", "manhattan"] = "euclidean"
    hubness: bool = True
    """Without it there is neither reduction nor any use of occurrences."""
    ballots: tuple[Ballot, ...] = ()

    def fit(self, lesson: Lesson) -> Trained:
        train = _part(lesson.rows)
        space = Space.fit(self._search("nicdm"), train)
        lookups = {True: space.own, False: Space.fit(self._search("none"), train).own}
        lengths = sorted({min(k, len(lesson) - 1) for k in LIST_LENGTHS}, reverse=True)
        rules: list[Rule] = list(_VOTES) if self.hubness else ["majority"]
        best: dict[Rule, list[tuple[float, Ballot, Floats, Floats]]] = {rule: [] for rule in rules}
        for reduced in (True, False) if self.hubness else (False,):
            for k in lengths:
                occurrences = Occurrences(lookups[reduced].at(k), lesson.labels, lesson.n_classes)
                for rule in rules:
                    votes, scores = leave_one_out(rule, occurrences, lookups[reduced], k)
                    found = (lesson.merit(scores), Ballot(rule, reduced, k), votes, scores)
                    best[rule] = sorted([*best[rule], found], key=lambda one: -one[0])[:AVERAGED]
        _, ballots, all_votes, all_scores = zip(*(one for rule in rules for one in best[rule]), strict=True)
        learnt = {**space.arrays, "votes": np.array(all_votes, np.float32)}
        return Trained(self.model_copy(update={"ballots": ballots}), learnt, _by_rule(ballots, list(all_scores)))

    def scores(self, learnt: Arrays, rows: Matrix) -> Floats:
        space, asking = Space.from_arrays(self._search("nicdm"), learnt), _part(rows)
        lookups = {True: space.lookup(asking), False: space.plain_lookup(asking)}
        lookups[True].nearest(max(LIST_LENGTHS))
        scores = [
            _spread_out(rule, lookups[reduced].at(k).total(votes) / k)
            for (rule, reduced, k), votes in zip(self.ballots, learnt["votes"], strict=True)
        ]
        return _by_rule(self.ballots, scores)

    def _search(self, reduction: Literal["none", "nicdm"]) -> NeighbourSearch:
        return NeighbourSearch(metric=self.metric, reduction=reduction, candidates=CANDIDATES)


def leave_one_out(rule: Rule, train: Occurrences, lookup: Lookup, k: int) -> tuple[Floats, Floats]:
    """Each training row's vote, and its scores with its own label taken out of its neighbours' counts."""
    vote, counts, totals = _VOTES[rule], train.by_class + train.own, train.total[:, None] + 1.0
    without_one = np.maximum(totals - 1, 1)
    scores = lookup.at(k).total(vote(counts, without_one, train.own))
    lists, labels = lookup.nearest(k).indices, train.labels[:, None]
    for_own = vote(counts[lists, labels] - 1, without_one[lists, 0], train.own[lists, labels])
    scores[np.arange(len(lists)), train.labels] = for_own.sum(axis=1)
    return vote(counts, totals, train.own), _spread_out(rule, scores / k)


def _spread_out(rule: Rule, mean_votes: Floats) -> Floats:
    """Shares become their square roots, which are nearer to the log-odds that the blend adds up."""
    return mean_votes if rule == "bayesian" else np.sqrt(mean_votes)


def _by_rule(ballots: tuple[Ballot, ...], scores: list[Floats]) -> Floats:
    rules = np.array([ballot.rule for ballot in ballots])
    return np.array([np.mean([scores[at] for at in np.flatnonzero(rules == r)], axis=0) for r in dict.fromkeys(rules)])


def _part(rows: Matrix) -> Part:
    return Part.whole(View(rows, None, np.arange(rows.shape[0])))
