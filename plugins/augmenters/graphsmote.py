from dataclasses import replace

import numpy as np
import torch
from pydantic import Field
from scipy import sparse
from torch import Tensor

from imbfw.core import ops
from imbfw.core.base.arrays import Integers
from imbfw.core.training.addition import Addition, Mixup
from imbfw.core.training.augmenter import Augmenter
from imbfw.core.training.batch import Batch
from imbfw.plugins.augmenters.draws import mixed
from imbfw.plugins.backbones.stack import glorot

LEARNING_RATE, WEIGHT_DECAY = 1e-3, 5e-4


class GraphSMOTE(Augmenter):
    """GraphSMOTE (Zhao et al., 2021), variant T: SMOTE among hidden rows, with edges from a learnt predictor.

    Each node of a class below the mean size yields one between itself and its nearest classmate, at the last layer's
    input. That node links, both ways, to those neighbours of its parents that score σ(W h · W h′) ≥ ½. W learns from
    the training nodes' edges and as many random pairs around them.
    """

    balance: bool = False
    """Whether to make as many passes as bring a class near the mean size, and not just one."""
    edge_weight: float = Field(default=1e-6, ge=0)
    """The weight of the edge predictor's squared error, summed over the graph's edges and as many other pairs."""

    def augment(self, batch: Batch) -> Batch:
        train, (near, _) = batch.real.train, batch.real.subgraph.surroundings
        sizes = train.class_sizes
        minority = np.flatnonzero(sizes < sizes.mean())
        if not len(minority):
            return batch
        hidden = batch.probe(near, noisy=True).hidden.relu()
        if not hidden.isfinite().all():
            return batch  # the trainer reports the loss
        passes = int(sizes.mean()) // sizes if self.balance else np.ones_like(sizes)
        mixup = _pairs(hidden.detach().cpu().numpy(), train.labels, minority, passes, batch.rng)
        points = hidden @ self._projection(batch, hidden.shape[1])
        edges = batch.real.kept("edges around training", lambda: _edges(batch))

        owners, places = mixed(edges, mixup.starts, mixup.ends, np.full(len(mixup.shares), 0.5)).tocoo().coords
        known = points.detach().cpu().numpy()
        made = mixed(known, mixup.ends, mixup.starts, mixup.shares)
        linked = np.einsum("ij,ij->i", made[owners], known[places]) >= 0
        features = mixed(train.view.features, train.rows[mixup.ends], train.rows[mixup.starts], mixup.shares)
        addition = Addition(
            features, train.labels[mixup.starts], owners[linked], near[places[linked]], mutual=True, mixup=mixup
        )
        penalty = self.edge_weight * len(train.view.edges.indices) * _edge_error(points, edges, batch)
        return replace(batch.extended(addition), penalty=penalty if batch.penalty is None else batch.penalty + penalty)

    def _projection(self, batch: Batch, width: int) -> Tensor:
        """W, updated by the gradient that the last step left. Prediction does not need it, so it is not saved."""

        def fresh() -> tuple[Tensor, ops.Adam]:
            weight = batch.tensor(glorot(batch.rng, width, width)).requires_grad_()
            return weight, ops.Adam([weight], LEARNING_RATE, WEIGHT_DECAY)

        weight, optimiser = batch.real.kept(("edge predictor", id(self)), fresh)
        optimiser.step()
        return weight


def _pairs(
    hidden: np.ndarray, labels: Integers, minority: Integers, passes: Integers, rng: np.random.Generator
) -> Mixup:
    pieces = []
    for label in minority:
        members = np.flatnonzero(labels == label)
        nearest = members[ops.knn(hidden[members], 1)[1][:, 0]] if len(members) > 2 else members[::-1]
        pieces += [(members, nearest, np.full(len(members), share)) for share in rng.random(passes[label])]
    return Mixup(*map(np.concatenate, zip(*pieces, strict=True)))


def _edges(batch: Batch) -> sparse.csr_array:
    """[training nodes, those and their neighbours]."""
    return batch.real.train.view.edges.matrix()[batch.real.train.rows][:, batch.real.subgraph.surroundings[0]]


def _edge_error(points: Tensor, edges: sparse.csr_array, batch: Batch) -> Tensor:
    """The mean squared error on edges plus that on other pairs."""
    owners, ends = edges.tocoo().coords
    others = batch.rng.integers(len(points), size=len(owners))
    own, linked, unlinked = (points.index_select(0, batch.tensor(rows)) for rows in (owners, ends, others))
    errors = torch.sigmoid(-(own * linked).sum(dim=1)) ** 2 + torch.sigmoid((own * unlinked).sum(dim=1)) ** 2
    return errors.sum() / max(1, len(owners))
