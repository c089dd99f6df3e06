from abc import abstractmethod
from typing import ClassVar

import numpy as np

from imbfw.core.base.arrays import Floats
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.component import Component
from imbfw.core.data.task import LabelledPart


class Sampler(Component):
    """Says how much each training row matters. A method draws rows by the weights or multiplies by them."""

    kind: ClassVar[str] = "sampler"

    @abstractmethod
    def weights(self, train: LabelledPart) -> Floats:
        """One finite, non-negative weight for each entry of `train.labels`, on any scale.

        `train.rows` are the rows' positions in `train.view`, which has the `features` and the `graph`.
        """

    def checked_weights(self, train: LabelledPart) -> Floats:
        """`weights`, checked and scaled to a mean of 1."""
        weights = np.asarray(self.weights(train), np.float64)
        if weights.shape != (len(train),) or not np.isfinite(weights).all() or weights.min() < 0 or not weights.any():
            raise ImbfwError(
                f'the sampler "{self.use}" must give {len(train)} finite, non-negative weights that are not all 0.'
            )
        return weights / weights.mean()
