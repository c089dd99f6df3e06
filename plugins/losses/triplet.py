import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.components.component import Settings
from imbfw.core.data.neighbourhood import Reach
from imbfw.core.data.task import LabelledPart
from imbfw.core.neighbours.ldi import training_ldi
from imbfw.core.training.batch import Batch, Output
from imbfw.core.training.loss import Loss, Wrapper
from imbfw.plugins.losses.cross_entropy import CrossEntropy

DROPPED_SHARE = 0.1  # the nodes of highest LDI are too untypical of their class to be anchors
MOST_KEPT = 4096  # training nodes, up to which all their pairs are looked up once and kept


class TripletMining(Settings):
    """Hard triplets among the training nodes (Wang et al., 2022).

    Anchors are drawn in proportion to exp(LDI). An anchor's negative is the closest node of another class within
    `hops` steps, and its positive the farthest node of its own class beyond them, by Euclidean distance between hidden
    rows of length 1. The penalty is the mean of margin + d(anchor, positive) − d(anchor, negative), over the
    triplets for which that is above 0.
    """

    margin: float = Field(default=0.2, ge=0)
    """How much farther than the positive a negative should be."""
    hops: int = Field(default=2, ge=1, le=16)
    """The reach of the neighbourhood that negatives come from, and positives do not."""
    anchors: int = Field(default=512, ge=1)
    """The most anchors in a step."""

    def penalty(self, output: Output, batch: Batch) -> Tensor:
        positions, first = np.unique(batch.target_positions, return_index=True)
        points = functional.normalize(output.hidden.index_select(0, batch.tensor(first)), dim=1)
        anchors, positives, negatives = (
            points.index_select(0, batch.tensor(rows)) for rows in self.mine(points.detach(), positions, batch)
        )
        scores = (self.margin + (anchors - positives).norm(dim=1) - (anchors - negatives).norm(dim=1)).relu()
        return scores.sum() / torch.count_nonzero(scores).clamp_min(1)

    def mine(self, points: Tensor, positions: Integers, batch: Batch) -> tuple[Integers, Integers, Integers]:
        """Anchors, positives and negatives, as rows of `points`, which stand for `positions` of the training part."""
        train, labels = batch.train, batch.train.labels[positions]
        anchors = self._draw_anchors(train.cached("anchor odds", lambda: _anchor_odds(batch))[positions], batch.rng)
        is_near = self._near(train, positions[anchors], positions)
        is_own = labels[anchors, None] == labels
        has_negative = (is_near > is_own).any(axis=1)
        anchors, is_near, is_own = anchors[has_negative], is_near[has_negative], is_own[has_negative]
        may_be_positive = is_own > is_near
        similarity = (points[batch.tensor(anchors)] @ points.T).cpu().numpy()
        positives = np.where(may_be_positive, similarity, np.inf).argmin(axis=1)
        negatives = np.where(is_near > is_own, similarity, -np.inf).argmax(axis=1)
        whole = may_be_positive.any(axis=1)
        return anchors[whole], positives[whole], negatives[whole]

    def _near(self, train: LabelledPart, anchors: Integers, positions: Integers) -> NDArray[np.bool_]:
        """[anchors, positions], both of the training part. A node is near itself."""
        reach = train.cached(("reach", self.hops), lambda: Reach(train.view.edges, self.hops, train.rows))
        if len(train) <= MOST_KEPT:
            near = train.cached(("near", self.hops), lambda: reach.of(train.rows).toarray())[anchors]
            return near if len(positions) == len(train) else near[:, positions]
        return reach.of(train.rows[anchors])[:, positions].toarray()

    def _draw_anchors(self, odds: Floats, rng: np.random.Generator) -> Integers:
        eligible = np.flatnonzero(odds)
        if len(eligible) <= self.anchors:
            return eligible
        return rng.choice(eligible, self.anchors, replace=False, p=odds[eligible] / odds.sum())


def _anchor_odds(batch: Batch) -> Floats:
    index = training_ldi(batch.train, hops=1)
    odds = np.exp(index)
    odds[np.argsort(-index, kind="stable")[: int(DROPPED_SHARE * len(index))]] = 0
    return odds


class Triplet(TripletMining, Wrapper):
    """Hard-triplet loss on the hidden values. It trains no output layer, so it is added to a classification loss."""

    base: Loss = CrossEntropy()
    """The classification loss."""

    def terms(self, output: Output, batch: Batch) -> Tensor:
        return self.base.terms(output, batch) + self.penalty(output, batch)
