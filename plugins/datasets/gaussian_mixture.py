import numpy as np
from pydantic import NonNegativeInt

from imbfw.core.data.dataset import Data
from imbfw.plugins.datasets.tabular import Tabular

DIMENSIONS = 100
CLASSES = 10


class GaussianMixture(Tabular):
    """Ten overlapping Gaussians of 20 to 300 rows in 100 dimensions, rich in bad hubs (Tomašev and Mladenić, 2013).

    Each class derives from an earlier one, p: μ = μ_p ± σ_p / 2 and σ = g σ_p, with g uniform in [0.75, 1.5].
    """

    seed: NonNegativeInt = 0
    """Which mixture to draw."""

    def whole(self) -> Data:
        rng = np.random.default_rng(self.seed)
        means, deviations = np.zeros((2, CLASSES, DIMENSIONS))
        deviations[0] = np.maximum(0.1, rng.normal(4, 1, DIMENSIONS))
        for child in range(1, CLASSES):
            parent = rng.integers(child)
            means[child] = means[parent] + 0.5 * rng.choice([-1, 1], DIMENSIONS) * deviations[parent]
            deviations[child] = rng.uniform(0.75, 1.5, DIMENSIONS) * deviations[parent]
        labels = np.repeat(np.arange(CLASSES), rng.integers(20, 300, CLASSES))
        noise = rng.standard_normal((len(labels), DIMENSIONS))
        return Data.from_arrays(means[labels] + deviations[labels] * noise, labels)
