from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from imbfw.core.components.component import Component

if TYPE_CHECKING:
    from imbfw.core.training.batch import Batch


class Augmenter(Component):
    """Changes a full batch before each training step. Validation and prediction see the graph as it is."""

    kind: ClassVar[str] = "augmenter"

    @abstractmethod
    def augment(self, batch: Batch) -> Batch:
        """Usually `batch.extended(Addition(...))`.

        `batch.real` is the batch as it was before any augmenter, and `batch.beliefs(rows)` what the network now makes
        of any of its nodes. Keep what must outlast the step in `batch.real.kept`.
        """
