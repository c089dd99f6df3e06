"""The ways in for files: a table, a graph, and a file that may be either."""

from os import PathLike
from pathlib import Path
from typing import Any

from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import Data
from imbfw.core.reading.assemble import data_of
from imbfw.core.reading.edges import edges_for
from imbfw.core.reading.formats import read_sheet
from imbfw.core.reading.settings import Reading

AnyPath = str | PathLike[str]


def read_table(path: Path, settings: Reading) -> Data:
    return data_of(read_sheet(path, settings), settings)


def read_graph(path: Path, edges: Path | None, settings: Reading) -> Data:
    sheet = read_sheet(path, settings)
    if (found := edges_for(path, edges, sheet, settings)) is None:
        raise ImbfwError(f'{path} holds no edges. Give a file of them as `edges`, or add an array "edge_index".')
    return data_of(sheet, settings, found)


def read_data(path: AnyPath, edges: AnyPath | None = None, **settings: Any) -> Data:
    """A graph if there are edges: given, within an .npz or .mat, or beside a LINQS .content. Otherwise a table."""
    path, reading = Path(path), Reading(**settings)
    sheet = read_sheet(path, reading)
    return data_of(sheet, reading, edges_for(path, edges, sheet, reading))
