"""Why classes are missed, and which labels may be wrong."""

from os import PathLike
from pathlib import Path
from typing import Any

from imbfw.core.audit.result import Audit
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.dataset import Dataset
from imbfw.core.data.dataset import Data

__all__ = ["Audit", "audit"]


def audit(data: Any, y: Any = None, *, edges: Any = None, experts: Any = None, seed: int = 0, **settings: Any) -> Audit:
    """Audit a table or a graph, as `imbfw audit` does.

    `data` is a file, a data set, a data frame, an array, or a PyG or networkx graph. `y` holds the labels that `data`
    itself lacks. `edges` is a file beside a file, and otherwise an adjacency matrix or a (2, E) array. `settings` are
    those of `table`, such as `label` and `id`. `experts` are those that judge the labels, as for the method `auto`.
    """
    name = Path(data).name if isinstance(data, str | PathLike) else getattr(data, "title", None)
    return Audit.of(_read(data, y, edges, settings), name if isinstance(name, str) else "the data", seed, experts)


def _read(data: Any, y: Any, edges: Any, settings: dict[str, Any]) -> Data:
    from imbfw.core.reading import objects
    from imbfw.core.reading.load import read_data
    from imbfw.core.reading.settings import Reading

    if isinstance(data, Dataset | Data):
        if y is not None or edges is not None or settings:
            raise ImbfwError("a data set brings its own labels, edges and settings. Give them there.")
        return data.load() if isinstance(data, Dataset) else data
    from_file = isinstance(data, str | PathLike)
    if edges is not None and isinstance(edges, str | PathLike) != from_file:
        raise ImbfwError("give the nodes and the edges both as files, or both in memory.")
    if from_file:
        if y is not None:
            raise ImbfwError('a file holds its own labels. Name their column with label="...".')
        return read_data(data, edges, **settings)
    if edges is not None:
        return objects.graph_of(edges, data, y, Reading(**settings))
    if objects.is_graph(data):
        return objects.graph_of(data, None, y, Reading(**settings))
    return objects.table_of(data, y, Reading(**settings))
