from collections.abc import Iterator

import numpy as np
from pydantic import Field

from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.protocol import Protocol
from imbfw.core.data.dataset import Data, Split
from imbfw.core.data.stratify import stratified_parts
from imbfw.plugins.protocols.quotas import pools


class DRGCNSplit(Protocol):
    """DR-GCN's split (Shi et al., 2020): few labels at the natural class shares, and a random validation part."""

    train: float = Field(default=0.03, gt=0, lt=1)
    """The share of the labelled rows that train."""
    validation: float = Field(default=0.1, ge=0, lt=1)
    """The share that validates, drawn without regard to class. The rest test."""

    def splits(self, data: Data, rng: np.random.Generator) -> Iterator[Split]:
        if (test_share := 1 - self.train - self.validation) <= 0:
            raise ImbfwError("the protocol leaves no test rows. Lower protocol.train or protocol.validation.")
        if pool := pools(data, (self.train, self.validation, test_share), rng):
            yield pool
            return
        rows = data.labelled
        train, rest = stratified_parts(data.labels[rows], (self.train, 1 - self.train), rng)
        validation, test = np.split(rng.permutation(rest), [round(self.validation * len(rows))])
        yield Split(rows[train], rows[np.sort(validation)], rows[np.sort(test)])
