from dataclasses import replace

import numpy as np
import torch
from pydantic import Field
from scipy import sparse, special
from torch import Tensor

from imbfw.core.base.arrays import Floats, Integers, Matrix
from imbfw.core.data.task import LabelledPart
from imbfw.core.training.addition import Addition
from imbfw.core.training.augmenter import Augmenter
from imbfw.core.training.batch import Batch
from imbfw.plugins.augmenters.draws import draw_columns, draw_edges, draw_members, mixed

VALUES_AT_ONCE = 4_000_000


class GraphENS(Augmenter):
    """GraphENS (Park et al., 2022): fills every class up to the largest with blends of two ego networks.

    A source of the class gives the label, and any training node is the target. The more the network tells their
    surroundings apart, the more neighbours come from the source, and the more of the target's most telling features
    are left out of the mixture. Edges run only into the new node.
    """

    masked: float = Field(default=0.01, ge=0, le=1)
    """The largest share of the features that keep the source's value."""
    temperature: float = Field(default=2.0, gt=0)
    """Softens the predictions that source and target are compared by."""
    warmup: int = Field(default=1, ge=1)
    """The epochs in which a new node takes its source's neighbours and a plain mixture. The papers use 5 with TAM."""

    def augment(self, batch: Batch) -> Batch:
        train, rng = batch.real.train, batch.rng
        sizes = train.class_sizes
        labels = np.repeat(np.arange(train.n_classes), sizes.max() - sizes)
        if not len(labels):
            return batch
        sources = draw_members(train, labels, np.ones(len(train)), rng)
        targets = draw_columns((np.log(sizes) / sizes)[None, train.labels], np.zeros_like(labels), rng)
        shares = rng.beta(2, 2, len(labels))
        features = mixed(train.view.features, train.rows[sources], train.rows[targets], shares)
        spread = train.cached("even neighbour odds", lambda: _even_odds(train))
        gradients: list[tuple[Tensor, Tensor]] = batch.real.kept(("gradients", id(self)), list)
        if batch.epoch <= self.warmup:
            owners, neighbours = spread[sources].tocoo().coords
        else:
            gaps = self._divergence(batch, sources, targets)
            odds = mixed(spread, sources, targets, special.expit(gaps))
            owners, neighbours = draw_edges(odds, train.rows[sources], train.view.edges, rng)
            features = features + self._masking(train, sources, targets, 1 - shares, gaps, gradients, rng)
        gradients.clear()
        extended = batch.extended(Addition(features, labels, owners, neighbours))
        return replace(extended, on_gradient=lambda given, weight: gradients.append((given[: len(train)], weight)))

    def _divergence(self, batch: Batch, sources: Integers, targets: Integers) -> Floats:
        nodes, adjacency = batch.real.subgraph.surroundings
        logits = adjacency.average(batch.beliefs(nodes, noisy=True))
        logs = (logits / self.temperature).log_softmax(dim=1).cpu().numpy().astype(np.float64)
        return (np.exp(logs[sources]) * (logs[sources] - logs[targets])).sum(axis=1)

    def _masking(
        self,
        train: LabelledPart,
        sources: Integers,
        targets: Integers,
        taken: Floats,
        gaps: Floats,
        gradients: list[tuple[Tensor, Tensor]],
        rng: np.random.Generator,
    ) -> Matrix:
        """What undoes the share `taken` from the target, on features drawn by the gradient of the loss there."""
        width = train.view.features.shape[1]
        counts = (special.expit(gaps / 3) * int(self.masked * width)).astype(np.int64).clip(min=int(self.masked > 0))
        owners = np.repeat(np.arange(len(targets)), counts)
        distinct, places = np.unique(targets, return_inverse=True)
        columns, places, at_once = np.empty(len(owners), np.int64), places[owners], 1 + VALUES_AT_ONCE // width
        for first in range(0, len(distinct), at_once):
            rows = distinct[first : first + at_once]
            saliency = torch.zeros(len(rows), width)
            for given, weight in gradients:
                saliency += (given[rows] @ weight.T).cpu()
            within = (first <= places) & (places < first + at_once)
            columns[within] = draw_columns(saliency.abs_().add_(1e-10).numpy(), places[within] - first, rng)
        owners, columns = np.divmod(np.unique(owners * width + columns), width)
        features = train.view.features
        undone = features[train.rows[sources[owners]], columns] - features[train.rows[targets[owners]], columns]
        indptr = owners.searchsorted(np.arange(len(targets) + 1))
        return sparse.csr_array(((undone * taken[owners]).astype(np.float32), columns, indptr), (len(targets), width))


def _even_odds(train: LabelledPart) -> sparse.csr_array:
    """[training nodes, nodes]: each row shares 1 among the node's neighbours."""
    graph = train.view.edges
    return graph.matrix((1 / graph.degrees[graph.owners]).astype(np.float32))[train.rows]
