from abc import abstractmethod
from collections.abc import Iterable
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from imbfw.core.components.component import Component
from imbfw.core.data.dataset import Data, Split
from imbfw.core.data.neighbourhood import Neighbourhood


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

    @abstractmethod
    def splits(self, data: Data, rng: np.random.Generator) -> Iterable[Split]:
        """The folds of one repeat. Each holds disjoint parts of `data.labelled`."""

    def edges(self, graph: Neighbourhood, data: Data, split: Split) -> Neighbourhood:
        """The graph that methods see under this split. By default, unchanged."""
        return graph
