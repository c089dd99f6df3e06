from typing import ClassVar

import numpy as np
from pydantic import Field

from imbfw.core import ops
from imbfw.core.base.arrays import Arrays, dense
from imbfw.core.base.seeds import generator
from imbfw.core.ensemble.expert import Examples
from imbfw.plugins.experts.head import Head, stored

WIDTH, BATCH, RATE, DECAY = 128, 256, 0.01, 5e-4
FEWEST_STEPS, MOST_STEPS, EPOCHS = 100, 4000, 60


class Network(Head):
    """One hidden layer, trained with Balanced Softmax for a fixed number of steps."""

    words: ClassVar[str] = "a network"
    piloted: ClassVar[bool] = False

    dropout: float = Field(default=0.5, ge=0, lt=1)
    """Of each layer's input."""

    def fit(self, train: Examples) -> Arrays:
        import torch

        from imbfw.core.training.trainer import as_weights, repeatable
        from imbfw.plugins.backbones.stack import glorot
        from imbfw.plugins.losses.cross_entropy import cross_entropy

        rng, x, device = generator(train.seed, repr(self)), train.x, train.rows.context.device
        shapes = [(x.shape[1], WIDTH), (WIDTH, train.n_classes)]
        weights = as_weights(stored([(glorot(rng, *shape), np.zeros(shape[1])) for shape in shapes]), device)
        optimiser = ops.Adam([one.requires_grad_() for one in weights.values()], weight_decay=DECAY)
        # Drawing by the root of a class's size shows rare classes in most batches without repeating them endlessly.
        odds = train.weights / train.weights.sum()
        log_prior = weights["1.bias"].new_tensor(np.log(np.bincount(train.labels, odds)))
        steps = int(np.clip(EPOCHS * len(train) // BATCH, FEWEST_STEPS, MOST_STEPS))
        with repeatable(), torch.enable_grad():
            for step, drawn in enumerate(rng.choice(len(train), (steps, BATCH), p=odds)):
                optimiser.lr, seed = RATE * (1 - step / steps), int(rng.integers(2**62))
                values = torch.from_numpy(dense(x[drawn])).to(device, torch.float32)
                for depth in range(2):
                    layer = weights[f"{depth}.weight"], weights[f"{depth}.bias"]
                    values = ops.linear(values, *layer, relu=depth > 0, dropout=self.dropout, seed=seed + depth)
                cross_entropy(values + log_prior, torch.from_numpy(train.labels[drawn]).to(device)).mean().backward()
                optimiser.step()
        return {name: weight.numpy(force=True)[None] for name, weight in weights.items()}
