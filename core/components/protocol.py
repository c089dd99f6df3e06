from abc import abstractmethod
from collections.abc import Iterable
from typing import ClassVar, Literal
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Integers
from imbfw.core.components.component import Component
from imbfw.core.data.columns import Cells
from imbfw.core.data.copies import find_copies, merged
from imbfw.core.data.dataset import Data, Split
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.data.splitting import Splitter

_copies: WeakKeyDictionary[Data, Integers | None] = WeakKeyDictionary()  # each repeat asks again


class Protocol(Component):
    """How data is split. The runner applies the settings below to whatever splits a subclass gives."""

    kind: ClassVar[str] = "protocol"

    repeats: int = Field(default=1, ge=1, le=10_000)
    """How often to split and train afresh."""
    setting: Literal["transductive", "inductive", "inductive-full"] = "transductive"
    """Which nodes a part sees: all; its own; or its own in training and all in validation and test."""
    mislabel: float = Field(default=0.0, ge=0, le=1)
    """The chance that a training or validation label is flipped to another class."""
    misalign: bool = False
    """Permute the nodes under the edges, so that edges carry no information."""
    copies: Literal["together", "ignore"] = "together"
    """Keep the copies of a row on one side of each split; or split as if there were none, as the papers do."""

    @abstractmethod
    def splits(self, data: Data, rng: np.random.Generator) -> Iterable[Split]:
        """The folds of one repeat. Each holds disjoint parts of `data.labelled`.

        Parts that mix the data's times or groups are refused. `splitter` makes ones that do not.
        """

    def splitter(self, data: Data) -> Splitter:
        """Divides positions in `data.labelled` by class, time, groups and copies."""
        rows, groups = data.labelled, merged(data.groups, self.copies_in(data))
        time = None if data.time is None else data.time[rows]
        return Splitter(data.labels[rows], time, None if groups is None else groups[rows])

    def copies_in(self, data: Data) -> Integers | None:
        """For each row, the first that it is a copy of; None if there are no copies to keep together."""
        if self.copies == "ignore" or data.structural_features:
            return None
        if data not in _copies:
            _copies[data] = find_copies(Cells(data.features, data.columns))
        return _copies[data]

    def edges(self, graph: Neighbourhood, data: Data, split: Split) -> Neighbourhood:
        """The graph that methods see under this split. By default, unchanged."""
        return graph
