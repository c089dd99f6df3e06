from collections.abc import Iterator

import numpy as np

from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.protocol import Protocol
from imbfw.core.data.dataset import UNLABELLED, Data, Split


class Given(Protocol):
    """The split that comes with the data: a published one, or a `split` column. Repeats differ in seed alone."""

    def splits(self, data: Data, rng: np.random.Generator) -> Iterator[Split]:
        if data.split is None:
            raise ImbfwError('it comes with no split. Name a `split` column, or use the protocol "holdout".')
        yield Split(*(rows[data.labels[rows] != UNLABELLED] for rows in vars(data.split).values()))
