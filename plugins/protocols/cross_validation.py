from collections.abc import Iterator

import numpy as np
from pydantic import Field

from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.protocol import Protocol
from imbfw.core.data.dataset import Data, Split


class CrossValidation(Protocol):
    """Stratified folds, each the test part once. There is no validation part.

    With a `time`, they roll forward: of `folds` + 1 periods, each but the first is tested after training on all before.
    """

    folds: int = Field(default=10, ge=2)
    """The number of folds. A class may be smaller than this."""

    def splits(self, data: Data, rng: np.random.Generator) -> Iterator[Split]:
        rows = data.labelled
        if len(rows) < self.folds:
            raise ImbfwError(f"{len(rows)} labelled rows cannot fill {self.folds} folds. Lower protocol.folds.")
        if data.groups is not None and (count := len(np.unique(data.groups[rows]))) < self.folds:
            raise ImbfwError(f"{count} groups cannot fill {self.folds} folds. Lower protocol.folds.")
        for kept, left in self.splitter(data).folds(self.folds, rng):
            # A rare class may be absent from the first periods, which then have nothing to teach.
            if data.time is None or np.ptp(data.labels[rows[kept]]):
                yield Split(rows[kept], rows[:0], rows[left])
