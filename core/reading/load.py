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
    data = _read(path, edges, settings)
    if data.graph is None:
        raise ImbfwError(f'{path} holds no edges. Give a file of them as `edges`, or add an array "edge_index".')
    return data


def read_data(path: AnyPath, edges: AnyPath | None = None, **settings: Any) -> Data:
    """A graph if there are edges: given, within an .npz or .mat, or beside a LINQS .content. Otherwise a table."""
    return _read(Path(path), edges, Reading(**settings))


def _read(path: Path, edges: AnyPath | None, settings: Reading) -> Data:
    whole = read_sheet(path, settings, every_row=edges is not None and settings.label_file is None)
    sheet = read_sheet(path, settings) if whole.empty_rows else whole
    data = data_of(sheet, settings, edges_for(path, edges, sheet, settings))
    if data.ids is None and whole.empty_rows and whole.empty_rows[0] < len(sheet):
        raise ImbfwError(
            f"{path}, {whole.place(whole.empty_rows[0])}: the row is empty, and the edges name nodes by position, "
            "so it matters whether it is one. Remove it, or give the nodes a column of ids."
        )
    return data
