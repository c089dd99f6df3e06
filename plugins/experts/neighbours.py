from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Arrays, Floats, Matrix, ratio
from imbfw.core.data.task import Part, View
from imbfw.core.ensemble.expert import FOLDS, CrossFitted, Examples, Member
from imbfw.core.ensemble.representation import Representation, Rows
from imbfw.core.neighbours.lookup import Lookup, Queries
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.space import Space
from imbfw.core.neighbours.voter import Voter
from imbfw.plugins.representations.columns import suitable_metric
from imbfw.plugins.voters.bayesian import NHBNN
from imbfw.plugins.voters.fuzzy import HFNN
from imbfw.plugins.voters.majority import Majority

LIST_LENGTHS = (30, 12, 5, 2)
CANDIDATES = 64  # the nearest rows that the reduction ranks anew
AVERAGED = 2  # of each voter's searches
VOTERS = (Majority(), HFNN(anti_hub_vote="label"), NHBNN(threshold=0, alpha=1, smoothing=0.25))


class NeighbourVotes(CrossFitted):
    """Votes of the nearest rows, with an output for each voter.

    Each voter is tried out of fold with several k, with and without hubness reduction (NICDM), and its best are
    averaged. One search serves all of that.
    """

    words: ClassVar[str] = "neighbour votes"

    most_rows: int = Field(default=30_000, ge=2)
    """The most rows to train on."""
    voters: tuple[Voter, ...] = ()
    """Any registered voters; by default `majority`, `h-fnn` and `nhbnn`."""
    metric: Literal["euclidean", "manhattan"] = "euclidean"
    """The distance."""
    hubness: bool = True
    """Without it there is no reduction, and by default no voter but `majority`."""

    def variants(self, offered: Sequence[Representation], rows: Rows) -> list[Self]:
        return [self.on(one, metric=suitable_metric(one, rows)) for one in offered]

    def cross_fit(self, train: Examples) -> Member:
        view = View(train.x, None, np.arange(len(train)))
        # A fold that leaves fewer than two rows has no lists to learn from, and its rows get no vote.
        apart = [(Part(view, kept), Part(view, left)) for kept, left in train.splits(FOLDS) if len(kept) > 1]
        spaces = [Space.fit(self._search, kept) for kept, _ in apart]
        best: list[list[tuple[float, bool, int, Floats]]] = [[] for _ in self._voters]
        for reduced in (True, False) if self.hubness else (False,):
            for k in dict.fromkeys(min(k, len(train) - 1) for k in LIST_LENGTHS):
                scores = np.zeros((len(self._voters), len(train), train.n_classes), np.float32)
                for (kept, left), space in zip(apart, spaces, strict=True):
                    known, asking = _occurrences(space, reduced, k, train, kept), _lookup(space, reduced, left).at(k)
                    scores[:, left.rows] = [_scores(voter, voter.learn(known), asking) for voter in self._voters]
                for tried, own in zip(best, scores, strict=True):
                    tried.append((train.correlation(own), reduced, k, own))
                    tried[:] = sorted(tried, key=lambda one: -one[0])[:AVERAGED]
        everyone = Part.whole(view)
        space = Space.fit(self._search, everyone)
        searches = [(index, reduced, k) for index, tried in enumerate(best) for _, reduced, k, _ in tried]
        learnt = {**space.arrays, "searches": np.array(searches)}
        for at, (index, reduced, k) in enumerate(searches):
            votes = self._voters[index].learn(_occurrences(space, reduced, k, train, everyone))
            learnt |= {f"voter.{at}.{name}": _narrowed(array) for name, array in votes.items()}
        return Member(self, learnt, np.array([np.mean([one[3] for one in tried], axis=0) for tried in best]))

    def scores(self, learnt: Arrays, x: Matrix) -> Floats:
        space, asking = Space.from_arrays(self._search, learnt), Part.whole(View(x, None, np.arange(x.shape[0])))
        by_voter: list[list[Floats]] = [[] for _ in self._voters]
        for at, (index, reduced, k) in enumerate(learnt["searches"].tolist()):
            queries = _lookup(space, reduced, asking).at(k)
            by_voter[index].append(_scores(self._voters[index], dict(_under(f"voter.{at}.", learnt)), queries))
        return np.array([np.mean(found, axis=0) for found in by_voter])

    @property
    def _voters(self) -> tuple[Voter, ...]:
        return self.voters or VOTERS[: None if self.hubness else 1]

    @property
    def _search(self) -> NeighbourSearch:
        reduced = {"reduction": "nicdm", "candidates": CANDIDATES} if self.hubness else {}
        return NeighbourSearch.model_validate({"metric": self.metric, "n_neighbors": LIST_LENGTHS[0], **reduced})


def _lookup(space: Space, reduced: int, part: Part) -> Lookup:
    return space.lookup(part) if reduced else space.plain_lookup(part)


def _occurrences(space: Space, reduced: int, k: int, train: Examples, part: Part) -> Occurrences:
    weights = None if train.sample_weights is None else train.sample_weights[part.rows] / train.sample_weights.mean()
    lists = (space.own if reduced else space.plain_own).at(k)
    return Occurrences(lists, train.labels[part.rows], train.n_classes, weights)


def _scores(voter: Voter, learnt: Arrays, queries: Queries) -> Floats:
    """Near to the log-odds that the stacker adds up: the root of a class's share, or a product's mean logarithm."""
    if isinstance(voter, NHBNN):
        return queries.total(learnt["votes"]) / queries.k
    scores = np.asarray(voter.scores(learnt, queries))
    return np.sqrt(ratio(scores, scores.sum(axis=1, keepdims=True)))


def _narrowed(array: Any) -> Any:
    return array.astype(np.float32) if array.dtype == np.float64 else array


def _under(prefix: str, arrays: Arrays) -> Iterator[tuple[str, Any]]:
    return ((name.removeprefix(prefix), array) for name, array in arrays.items() if name.startswith(prefix))
