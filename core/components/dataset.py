from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar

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

    def files(self) -> tuple[Path, Path | None, dict[str, Any]] | None:
        """If it is just what a table and perhaps a file of edges hold: those, and the reading settings that were given.

        A model then reads them as it read its own.
        """
        return None
