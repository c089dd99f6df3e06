import numpy as np
from pydantic import Field
from scipy import special
from torch import Tensor

from imbfw.core.base.arrays import Floats, Integers, ratio
from imbfw.core.data.task import Part
from imbfw.core.training.batch import Batch, Output
from imbfw.core.training.loss import Loss, Wrapper
from imbfw.plugins.losses.priors import BalancedSoftmax

FLOOR = 1e-6
VALUES_AT_ONCE = 4_000_000


class TAM(Wrapper):
    """Topology-aware margins (Song et al., 2022): a node among another class's nodes is pushed less against that class.

    d_v is the mean class distribution of v and its neighbours: labels where they are visible, and else predictions.
    m_c is the mean of d over class c. The base loss gets z_vk + α log min(1, d_vy m_yk / (m_yy d_vk)) − β b_vk, where
    b_vk is how far d_v lies from m_y towards m_k, by Jensen–Shannon divergence.
    """

    base: Loss = BalancedSoftmax()
    """The loss that gets the margins."""
    alpha: float = Field(default=2.5, ge=0)
    """α, the weight of the margin for unusual neighbours."""
    beta: float = Field(default=0.5, ge=0)
    """β, the weight of the margin for lying towards another class."""
    phi: float = Field(default=1.2, gt=0)
    """The inverse temperature of the largest class's predictions; that of smaller classes is lower."""
    warmup: int = Field(default=5, ge=0)
    """The epochs before the margins set in; in mini-batches, the steps."""

    def terms(self, output: Output, batch: Batch) -> Tensor:
        if batch.steps <= self.warmup:
            return self.base.terms(output, batch)
        margins = self.margins(self._neighbour_classes(batch), batch.train.visible_labels[batch.subgraph.outputs])
        logits = output.logits + batch.of_targets(batch.tensor(margins))
        return self.base.terms(Output(logits, lambda: output.hidden), batch)

    def margins(self, around: Floats, labels: Integers) -> Floats:
        """[nodes, classes], from each node's d. There is none against a class that the nodes lack."""
        nodes, n_classes = np.arange(len(labels)), around.shape[1]
        sizes = np.bincount(labels, minlength=n_classes)
        sums = np.zeros((n_classes, n_classes))
        np.add.at(sums, labels, around)
        around, usual = around.clip(min=FLOOR), ratio(sums, sizes[:, None]).clip(min=FLOOR)
        excess = np.log(around / usual[labels])
        unusual = np.minimum(excess[nodes, labels, None] - excess, 0)
        to_class = _divergence(around, usual) ** 2
        between = _divergence(usual, usual).clip(min=FLOOR)[labels] ** 2
        towards = (to_class[nodes, labels, None] + between - to_class) / (2 * between)
        margins = self.alpha * unusual - self.beta * towards
        margins[nodes, labels] = 0
        return margins * (sizes > 0)

    def _neighbour_classes(self, batch: Batch) -> Floats:
        (nodes, adjacency), real = batch.subgraph.surroundings, batch.real.train
        labels = batch.train.visible_labels[nodes]
        hidden = labels < 0
        classes = (labels[:, None] == np.arange(real.n_classes)).astype(np.float32)
        if hidden.any():
            shares = 0.4 * real.class_sizes / len(real)
            sharpness = self.phi * (1 + shares - shares.max())
            classes[hidden] = special.softmax(_logits(batch, nodes[hidden]) * sharpness, axis=1)
        return adjacency.average(batch.tensor(classes)).cpu().numpy().astype(np.float64)


def _logits(batch: Batch, rows: Integers) -> Floats:
    """Through the training nodes' own surroundings where they hold all the rows, since that subgraph is kept."""
    if batch.real.is_full:
        around = batch.real.subgraph.surroundings[0]
        places = batch.real.kept("places around", lambda: Part(batch.real.train.view, around)).positions[rows]
        if places.min() >= 0:
            return batch.beliefs(around, noisy=True).cpu().numpy()[places]
    return batch.beliefs(rows, noisy=True).cpu().numpy()


def _divergence(rows: Floats, others: Floats) -> Floats:
    """Jensen–Shannon, between each of `rows` and each of `others`."""

    def entropy(shares: Floats) -> Floats:
        return -np.einsum("...k,...k->...", shares, np.log(shares))

    chunks = np.array_split(rows, 1 + len(rows) * others.size // VALUES_AT_ONCE)
    of_mean = np.concatenate([entropy((chunk[:, None] + others) / 2) for chunk in chunks])
    return of_mean - (entropy(rows)[:, None] + entropy(others)) / 2
