"""Small classifiers on a representation. Each is a list of (weight, bias) layers with ReLU between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from imbfw.core import ops
from imbfw.core.base.arrays import Integers
from imbfw.core.data.stratify import shuffled_by_class
from imbfw.plugins.backbones.stack import glorot
from imbfw.plugins.losses.cross_entropy import cross_entropy

type Head = list[tuple[Tensor, Tensor]]

INFOMAX_ROWS, INFOMAX_STEPS, INFOMAX_RATE = 3000, 50, 0.04
SCARCE = 3  # the class size at which the labels' weights vary as in a Bayesian bootstrap
NETWORK_WIDTH, NETWORK_BATCH, NETWORK_RATE, NETWORK_DECAY = 128, 256, 0.01, 5e-4
FEWEST_STEPS, MOST_STEPS, NETWORK_EPOCHS = 100, 4000, 60
CONFIDENT_SHARE, RIDGE_ROWS, RIDGE_SHARPNESS = 0.6, 20_000, 5.0


class Examples(NamedTuple):
    """Rows of a representation, with their labels."""

    rows: Integers
    labels: Integers
    n_classes: int

    @property
    def class_sizes(self) -> Integers:
        return np.bincount(self.labels, minlength=self.n_classes)

    def capped(self, total: int, rng: np.random.Generator) -> "Examples":
        """Large classes thinned to an equal share of `total`."""
        if len(self.rows) <= total:
            return self
        share = -(-total // self.n_classes)
        kept = np.concatenate([members[:share] for members in shuffled_by_class(self.labels, rng)])
        return Examples(self.rows[kept], self.labels[kept], self.n_classes)


def logits(head: Head, values: Tensor, dropout: float = 0.0, seed: int = 0) -> Tensor:
    for index, (weight, bias) in enumerate(head):
        values = ops.linear(values, weight, bias, relu=index > 0, dropout=dropout, seed=seed + index)
    return values


def infomax(
    values: Tensor, train: Examples, settings: Sequence[tuple[float, ...]], rng: np.random.Generator
) -> list[Head]:
    """Cosine classifiers by transductive information maximisation (Boudiaf et al., 2020), one for each (λ, τ).

    The logits are τ cos(row, class vector). Training minimises class-balanced cross-entropy, plus λ times the mean
    entropy of all nodes' predictions less the entropy of their mean.

    One odd label can send a scarce class to the wrong cluster. So each classifier weighs the labels at random, and
    the more unevenly the fewer a class has; some then escape it.
    """
    train = train.capped(INFOMAX_ROWS, rng)
    labelled, others = values[train.rows], values[rng.permutation(len(values))[:INFOMAX_ROWS]]
    shapes = train.class_sizes[train.labels] / SCARCE
    trust = values.new_tensor(rng.gamma(shapes, size=(len(settings), 1, len(labelled)))) + 1e-6
    targets = _class_shares(train, values.device).T * trust
    targets /= targets.sum(dim=2, keepdim=True) * train.n_classes
    strength, sharpness = torch.tensor(settings, device=values.device).T
    vectors = normalize(targets @ labelled, dim=2).requires_grad_()
    optimiser = ops.Adam([vectors], INFOMAX_RATE)
    for _ in range(INFOMAX_STEPS):
        scaled = normalize(vectors, dim=2) * sharpness[:, None, None]
        log_chances = (scaled.flatten(0, 1) @ others.T).unflatten(0, scaled.shape[:2]).log_softmax(dim=1)
        chances = log_chances.exp()
        shares = chances.mean(dim=2)
        information = (chances * log_chances).mean(dim=2).sum(dim=1) - (shares * shares.log()).sum(dim=1)
        fit = (scaled.flatten(0, 1) @ labelled.T).unflatten(0, scaled.shape[:2]).log_softmax(dim=1) * targets
        (-fit.sum() - strength @ information).backward()
        optimiser.step()
    scaled = normalize(vectors.detach(), dim=2) * sharpness[:, None, None]
    return [[(weight.T.contiguous(), weight.new_zeros(train.n_classes))] for weight in scaled]


def network(values: Tensor, train: Examples, dropout: float, rng: np.random.Generator) -> Head:
    """One hidden layer, trained with Balanced Softmax, so that its logits take all classes to be equally likely."""
    shapes = [(values.shape[1], NETWORK_WIDTH), (NETWORK_WIDTH, train.n_classes)]
    head = [(values.new_tensor(glorot(rng, *shape)), values.new_zeros(shape[1])) for shape in shapes]
    optimiser = ops.Adam([part.requires_grad_() for layer in head for part in layer], weight_decay=NETWORK_DECAY)
    # Drawing by the root of a class's size shows rare classes in most batches without repeating them endlessly.
    odds = train.class_sizes[train.labels] ** -0.5
    log_prior = values.new_tensor(np.log(np.bincount(train.labels, odds)))
    steps = int(np.clip(NETWORK_EPOCHS * len(odds) // NETWORK_BATCH, FEWEST_STEPS, MOST_STEPS))
    for step, drawn in enumerate(rng.choice(len(odds), (steps, NETWORK_BATCH), p=odds / odds.sum())):
        optimiser.lr = NETWORK_RATE * (1 - step / steps)
        found = logits(head, values[train.rows[drawn]], dropout, int(rng.integers(2**62)))
        cross_entropy(found + log_prior, torch.from_numpy(train.labels[drawn]).to(values.device)).mean().backward()
        optimiser.step()
    return [(weight.detach(), bias.detach()) for weight, bias in head]


def confident(probabilities: Tensor, train: Examples) -> Examples:
    """The labelled rows, and the surest of those predicted as each class."""
    top, labels = (found.cpu().numpy() for found in probabilities.topk(min(2, train.n_classes), dim=1))
    order = np.argsort(top[:, -1] - top[:, 0], kind="stable")
    order = order[~np.isin(order, train.rows)]
    by_class = [order[labels[order, 0] == label] for label in range(train.n_classes)]
    rows = np.concatenate([members[: round(CONFIDENT_SHARE * len(members))] for members in by_class])
    return Examples(np.append(train.rows, rows), np.append(train.labels, labels[rows, 0]), train.n_classes)


def ridge(values: Tensor, train: Examples, penalties: Sequence[float], rng: np.random.Generator) -> list[Head]:
    """Class-balanced least squares, for each penalty as a multiple of the columns' mean variance."""
    train = train.capped(RIDGE_ROWS, rng)
    shares = _class_shares(train, values.device)
    weights, rows = shares.sum(dim=1), values[train.rows]
    mean = weights @ rows
    rows = rows - mean
    covariance = ((rows.T * weights) @ rows).double()
    unit = torch.eye(len(mean), device=values.device) * covariance.diagonal().mean().clamp_min(1e-12)
    solutions = [torch.linalg.solve(covariance + penalty * unit, (rows.T @ shares).double()) for penalty in penalties]
    scaled = [(RIDGE_SHARPNESS * solution).float().contiguous() for solution in solutions]
    return [[(weight, -mean @ weight)] for weight in scaled]


def _class_shares(train: Examples, device: torch.device) -> Tensor:
    """[rows, classes]: one-hot labels, scaled so that the classes weigh alike and all sum to 1."""
    labels = one_hot(torch.from_numpy(train.labels), train.n_classes).to(device, torch.float32)
    return labels / (labels.sum(dim=0) * train.n_classes)
