"""A user's own data, from files or from memory."""

from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.component import InputFile
from imbfw.core.components.dataset import Dataset
from imbfw.core.data.dataset import Data
from imbfw.core.reading.load import read_graph, read_table
from imbfw.core.reading.objects import graph_of, table_of
from imbfw.core.reading.settings import Reading
from imbfw.plugins.datasets.tabular import Tabular


class _Own(Reading, Dataset):
    path: InputFile | None = None
    """The file."""
    x: Any = None
    """In Python, in place of a file: the features as an array, a sparse matrix, a tensor or a data frame."""
    y: Any = None
    """In Python: a label for each row, unless a data frame holds them. Among numbers, -1 means unlabelled."""

    def resolved(self) -> dict[str, Any]:
        """What is in memory is only named: the data's checksum stands for it."""
        objects = {key: value for key, value in self if key in ("x", "y", "graph") and value is not None}
        names = {key: f"<{type(value).__name__}>" for key, value in objects.items()}
        return super(_Own, self.model_copy(update=names)).resolved()

    def files(self) -> tuple[Path, Path | None, dict[str, Any]] | None:
        given = {key: getattr(self, key) for key in self.model_fields_set - {"name"}}
        path, nodes, edges = (given.pop(key, None) for key in ("path", "nodes", "edges"))
        return (
            (nodes or path, edges, given) if (nodes or path) and given.keys() <= Reading.model_fields.keys() else None
        )

    def _check_one_source(self, *keys: str) -> None:
        given = [key for key in keys if getattr(self, key) is not None]
        if len(given) != 1:
            found = f"has both `{given[0]}` and `{given[1]}`" if given else "names no data"
            raise ImbfwError(f"{found}. Give one of {', '.join(f'`{key}`' for key in keys)} (the last in Python only).")
        if given != [keys[-1]] and (self.x is not None or self.y is not None):
            raise ImbfwError(f"`x` and `y` are for data in memory. With `{given[0]}`, name the classes with `label`.")


class Table(Tabular, _Own):
    """Your own table: CSV and its like, JSON Lines, ARFF, KEEL or libsvm, packed or not; xlsx, Parquet, npz or .mat."""

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        self._check_one_source("path", "x")
        return self

    def whole(self) -> Data:
        return read_table(self.path, self) if self.path else table_of(self.x, self.y, self)


class Graph(_Own):
    """Your own graph: a table of nodes and a list of edges, or as `path` one npz, .mat or LINQS .content file."""

    nodes: InputFile | None = None
    """A table with a row for each node, in any format that `table` reads. It need have no features."""
    edges: InputFile | None = None
    """A table with the ids of each edge's ends: in the columns that its header names so, or else the first two."""
    graph: Any = None
    """In Python: a PyG Data, a networkx graph, a frame of edges, an adjacency matrix or a (2, E) array."""

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        self._check_one_source("nodes", "path", "graph")
        if self.graph is not None and self.edges is not None:
            raise ImbfwError("has both `graph` and `edges`. Give one of them.")
        return self

    def load(self) -> Data:
        path = self.nodes or self.path
        return read_graph(path, self.edges, self) if path else graph_of(self.graph, self.x, self.y, self)
