from abc import abstractmethod
from typing import ClassVar

from imbfw.core.components.component import NamedComponent
from imbfw.core.data.dataset import Data


class Dataset(NamedComponent):
    """A source of a table or a graph."""

    kind: ClassVar[str] = "dataset"

    @abstractmethod
    def load(self) -> Data:
        """The same data at every call; `imbfw.Data.from_arrays(x, y, edge_index)` is the short way to build it.

        Raise `imbfw.ImbfwError` for anything that the user can put right.
        """
