from collections.abc import Iterator

import numpy as np
from pydantic import Field

from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.protocol import Protocol
from imbfw.core.data.dataset import Data, Split
from imbfw.core.data.stratify import stratified_folds


class CrossValidation(Protocol):
    """Stratified folds, each the test part once. There is no validation part."""

    folds: int = Field(default=10, ge=2)
    """The number of folds. A class may be smaller than this."""

    def splits(self, data: Data, rng: np.random.Generator) -> Iterator[Split]:
        rows = data.labelled
        if len(rows) < self.folds:
            raise ImbfwError(f"{len(rows)} labelled rows cannot fill {self.folds} folds. Lower protocol.folds.")
        assigned = stratified_folds(data.labels[rows], self.folds, rng)
        for fold in range(self.folds):
            yield Split(rows[assigned != fold], rows[:0], rows[assigned == fold])
