from typing import Literal

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.plugins.voters.distance import DistanceVoter

AntiHubVote = Literal["incoming", "outgoing", "label", "local", "local_fuzzy"]

LOCAL_NEIGHBOURS = 10
OWN_SHARE = 0.51  # of a fuzzy vote, what always goes to the row's own label


class _FuzzyVoter(DistanceVoter):
    smoothing: float = Field(default=0.001, gt=0)
    """λ, which is added to every count."""

    def _shares(self, counts: Floats) -> Floats:
        smoothed = counts + self.smoothing
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    def _local(self, train: Occurrences) -> Floats:
        return self._shares(train.lookup.at(LOCAL_NEIGHBOURS).total(train.own) + train.own)

    def _local_fuzzy(self, train: Occurrences) -> Floats:
        return train.add_under_own_label((1 - OWN_SHARE) * self._local(train), OWN_SHARE)


class HFNN(_FuzzyVoter):
    """h-FNN (Tomašev et al., 2011): a neighbour votes for the classes whose neighbour it has been.

    Its vote for class c is (N⁺_c + λ) / (N + 1 + Cλ). Anti-hubs have too few occurrences to go by.
    """

    threshold: int = Field(default=0, ge=0)
    """θ: a row with at most this many occurrences is an anti-hub."""
    anti_hub_vote: AntiHubVote = "incoming"
    """An anti-hub votes by its class's column or row of the class-to-class matrix, its label, or its 10 nearest."""

    @property
    def longest_list(self) -> int:
        return LOCAL_NEIGHBOURS if self.anti_hub_vote.startswith("local") else 0

    def votes(self, train: Occurrences) -> Floats:
        votes = train.with_self()
        votes += self.smoothing
        votes /= (train.total_with_self + train.n_classes * self.smoothing)[:, None]
        anti_hubs = np.flatnonzero(train.total <= self.threshold)
        if len(anti_hubs):
            votes[anti_hubs] = self._anti_hub_votes(train, anti_hubs)
        return votes

    def _anti_hub_votes(self, train: Occurrences, rows: Integers) -> Floats:
        match self.anti_hub_vote:
            case "incoming":
                return self._shares(train.class_to_class).T[train.labels[rows]]
            case "outgoing":
                return self._shares(train.class_to_class)[train.labels[rows]]
            case "label":
                return self._shares(train.own[rows])
            case "local":
                return self._local(train)[rows]
            case "local_fuzzy":
                return self._local_fuzzy(train)[rows]


class DwhFNN(HFNN):
    """dwh-FNN (Tomašev et al., 2011): h-FNN weighed by distance, in which anti-hubs vote for their label."""

    distance_weighted: bool = True
    """Weigh each vote by the neighbour's distance."""
    anti_hub_vote: AntiHubVote = "label"
    """An anti-hub votes by its class's column or row of the class-to-class matrix, its label, or its 10 nearest."""


class FNN(_FuzzyVoter):
    """Fuzzy kNN (Keller et al., 1985): a neighbour gives 0.51 to its label and 0.49 to those of its own 10 nearest."""

    distance_weighted: bool = True
    """Weigh each vote by the neighbour's distance."""

    @property
    def longest_list(self) -> int:
        return LOCAL_NEIGHBOURS

    def votes(self, train: Occurrences) -> Floats:
        return self._local_fuzzy(train)
