from typing import ClassVar

import numpy as np
from pydantic import Field

from imbfw.core import ops
from imbfw.core.base.arrays import Arrays, dense
from imbfw.core.base.seeds import generator
from imbfw.core.ensemble.expert import Examples
from imbfw.plugins.experts.head import Head, stored

STEPS, RATE = 50, 0.04
SCARCE = 3  # the class size at which the labels' weights vary as in a Bayesian bootstrap


class Infomax(Head):
    """Cosine classifiers by transductive information maximisation (Boudiaf et al., 2020), for very few labels.

    The logits are τ cos(row, class vector). Training minimises class-balanced cross-entropy, plus λ times the mean
    entropy of all rows' predictions less the entropy of their mean.

    One odd label can send a scarce class to the wrong cluster. So each classifier weighs the labels at random, and
    the more unevenly the fewer a class has; some then escape it.
    """

    words: ClassVar[str] = "information maximisation"
    piloted: ClassVar[bool] = False

    most_rows: int = Field(default=3000, ge=2)
    """The most labelled rows to train on, and the most others."""
    settings: tuple[tuple[float, float], ...] = Field(
        default=((0.3, 4.0), (1.0, 4.0), (0.3, 8.0), (1.0, 8.0), (3.0, 8.0)), min_length=1
    )
    """An output for each pair of λ and τ."""

    def fit(self, train: Examples) -> Arrays:
        import torch
        from torch.nn.functional import normalize

        from imbfw.core.training.trainer import repeatable

        rng, everyone = generator(train.seed, repr(self)), train.rows.everyone
        # A table's other rows are those to be predicted, and each must be predicted without the rest.
        pool = train.rows if everyone.view.graph is None else everyone
        unlabelled = pool.take(rng.permutation(len(pool))[: self.most_rows])[self.input]
        trust = rng.gamma(train.class_sizes[train.labels] / SCARCE, size=(len(self.settings), 1, len(train))) + 1e-6
        shares = train.one_hot.T * train.weights * trust
        shares /= shares.sum(axis=2, keepdims=True) * train.n_classes
        labelled, others, targets, (strength, sharpness) = (
            torch.tensor(dense(array), dtype=torch.float32, device=train.rows.context.device)
            for array in (train.x, unlabelled, shares, np.transpose(self.settings))
        )
        with repeatable(), torch.enable_grad():
            vectors = normalize(targets @ labelled, dim=2).requires_grad_()
            optimiser = ops.Adam([vectors], RATE)
            for _ in range(STEPS):
                scaled = normalize(vectors, dim=2) * sharpness[:, None, None]
                log_chances = (scaled.flatten(0, 1) @ others.T).unflatten(0, scaled.shape[:2]).log_softmax(dim=1)
                chances = log_chances.exp()
                means = chances.mean(dim=2)
                information = (chances * log_chances).mean(dim=2).sum(dim=1) - torch.xlogy(means, means).sum(dim=1)
                fit = (scaled.flatten(0, 1) @ labelled.T).unflatten(0, scaled.shape[:2]).log_softmax(dim=1) * targets
                (-fit.sum() - strength @ information).backward()
                optimiser.step()
            weights = (normalize(vectors, dim=2) * sharpness[:, None, None]).mT.contiguous().numpy(force=True)
        return stored([(weights, np.zeros((len(weights), train.n_classes), np.float32))])
