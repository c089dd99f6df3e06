from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pydantic import Field

from imbfw.core.components.protocol import Protocol
from imbfw.core.data.dataset import Data, Split
from imbfw.plugins.protocols.given import Given
from imbfw.plugins.protocols.quotas import HALVES, by_class, firsts, halved_rest, joined, pools, whole


class Step(Protocol):
    """Step imbalance (Song et al., 2022): the last half of the classes keep few of their training labels.

    It starts from the split that comes with the data. Without one, `per_class` rows of each class train, and the rest
    of the class is halved into validation and test.
    """

    ratio: float = Field(default=10.0, ge=1)
    """The labels of the largest class over those of a minority class, which keeps at least one."""
    per_class: int = Field(default=20, ge=1)
    """The labels of a majority class, where the data comes with no split."""

    def splits(self, data: Data, rng: np.random.Generator) -> Iterator[Split]:
        if data.split is not None:
            (split,) = Given().splits(data, rng)
        else:
            pool = pools(data, HALVES, rng)
            classes = by_class(data, pool.train if pool else data.labelled, rng)
            quotas = np.full(len(classes), self.per_class)
            split = replace(pool, train=firsts(classes, quotas)) if pool else halved_rest(classes, quotas)
        classes = by_class(data, split.train, rng)
        kept = whole(np.array(max(map(len, classes)) / self.ratio))
        majority = (len(classes) + 1) // 2
        yield replace(split, train=joined(classes[:majority] + [rows[:kept] for rows in classes[majority:]]))
