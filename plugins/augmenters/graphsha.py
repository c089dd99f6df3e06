from typing import Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from imbfw.core.base.arrays import Integers
from imbfw.core.data.task import LabelledPart
from imbfw.core.training.addition import Addition
from imbfw.core.training.augmenter import Augmenter
from imbfw.core.training.batch import Batch
from imbfw.core.training.diffusion import COLUMNS_AT_ONCE, diffuse
from imbfw.plugins.augmenters.draws import draw_columns, draw_edges, draw_members, mixed
from imbfw.plugins.augmenters.graphens import GraphENS

TEMPERATURE = 2.0
TINY = 1e-12


class GraphSHA(Augmenter):
    """GraphSHA (Li et al., 2023): hard minority nodes, with another class's features in the minority's surroundings.

    An anchor is drawn by how unsure the network is of it, and a partner from a class that it is confused with. The new
    node has the anchor's label, nearly the partner's features, and neighbours drawn by the anchor's personalised
    PageRank. Edges run only into it.
    """

    up_to: Literal["mean", "largest"] = "mean"
    """The class size that smaller classes are filled up to."""
    restart: float = Field(default=0.05, ge=0.01, lt=1)
    """PageRank's chance of restarting."""
    candidates: int = Field(default=128, ge=1)
    """How many nodes of the highest PageRank may become neighbours."""
    warmup: int = Field(default=5, ge=1)
    """The epochs that use GraphENS's warm-up instead."""

    def augment(self, batch: Batch) -> Batch:
        if batch.epoch <= self.warmup:
            return batch.real.kept(("warm-up", id(self)), lambda: GraphENS(warmup=self.warmup)).augment(batch)
        train, rng = batch.real.train, batch.rng
        sizes = train.class_sizes
        wanted = ((sizes.mean() if self.up_to == "mean" else sizes.max()) - sizes).astype(np.int64).clip(min=0)
        labels = np.repeat(np.arange(train.n_classes), wanted)
        if not len(labels):
            return batch
        shares = (batch.beliefs(train.rows, noisy=True).double() / TEMPERATURE).softmax(dim=1).cpu().numpy() + TINY
        shares[np.arange(len(train)), train.labels] = 0
        anchors = draw_members(train, labels, shares.sum(axis=1), rng)
        rivals = draw_columns(shares, anchors, rng)
        partners = np.concatenate(
            [draw_members(train, rivals[labels == label], shares[:, label], rng) for label in np.flatnonzero(wanted)]
        )
        features = mixed(train.view.features, train.rows[anchors], train.rows[partners], rng.beta(1, 100, len(labels)))
        minority = np.flatnonzero(wanted[train.labels])
        key = ("pagerank", self.up_to, self.restart, self.candidates)
        odds = train.cached(key, lambda: self._pagerank(train, train.rows[minority]))[minority.searchsorted(anchors)]
        return batch.extended(Addition(features, labels, *draw_edges(odds, train.rows[anchors], train.view.edges, rng)))

    def _pagerank(self, train: LabelledPart, rows: Integers) -> sparse.csr_array:
        """[rows, nodes], with only the largest entries of each row."""
        pieces = []
        for chunk in np.array_split(rows, 1 + len(rows) // COLUMNS_AT_ONCE):
            starts = np.zeros((len(train.view), len(chunk)), np.float32)
            starts[chunk, np.arange(len(chunk))] = 1
            ranks = np.ascontiguousarray(diffuse(train.view, starts, self.restart).T)
            np.put_along_axis(
                ranks, ranks.argpartition(-min(self.candidates, len(starts)))[:, : -self.candidates], 0, 1
            )
            pieces.append(sparse.csr_array(ranks))
        return sparse.vstack(pieces, format="csr")
