"""A list of edges whose first two columns hold the ids of nodes."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from imbfw.core.base.arrays import Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.reading import archives
from imbfw.core.reading.formats import read_sheet
from imbfw.core.reading.kinds import has_id_name
from imbfw.core.reading.matrices import EDGES, named
from imbfw.core.reading.numbers import is_number
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, Text
from imbfw.core.reading.source import plain_name, quoted, reading, sibling

SAMPLED_EDGES = 1000


def edges_for(nodes: Path, given: str | PathLike[str] | None, sheet: Sheet, settings: Reading) -> Any:
    """Those given, or else those beside a LINQS .content file, or else any that the nodes' own file holds."""
    if given is None and plain_name(nodes).suffix.lower() == ".content":
        given = sibling(nodes, ".cites")
    return sheet.edges if given is None else read_edges(Path(given), settings)


def read_edges(path: Path, settings: Reading) -> Any:
    """An `EdgeList`, or from an archive of arrays the positions or the adjacency matrix that it holds."""
    if path.suffix.lower() in archives.SUFFIXES:
        arrays = archives.read_archive(path)
        edges = next(iter(arrays.values())) if len(arrays) == 1 else named(arrays, EDGES)
        if edges is None:
            raise ImbfwError(f'{path} needs the edges as an array "edge_index" of the shape (2, E).')
        if edges.dtype.kind in "US" and edges.ndim == 2 and 2 in edges.shape:
            first, second = edges if len(edges) == 2 else edges.T
            return EdgeList(path, Text.of_array(first), Text.of_array(second))
        return edges
    with reading(path, "a list of edges"):
        if path.stat().st_size < 5 and not path.read_bytes().strip():
            return np.empty((2, 0), np.int64)
    # Only the nodes can tell a header from an edge, so any header is read as a row for now.
    sheet = read_sheet(path, Reading(header=False, encoding=settings.encoding))
    if sheet.width < 2 or sheet.matrix:
        raise ImbfwError(f"{path} must have two columns, with the ids of each edge's ends.")
    first = _row_number_columns(sheet)
    return EdgeList(path, sheet.text(first), sheet.text(first + 1))


def find_id_column(sheet: Sheet, edges: Any, taken: set[int]) -> int | None:
    """The column that a list of edges refers to, or else one called "id" that tells the rows apart."""
    if isinstance(edges, EdgeList):
        return edges.id_column(sheet, taken)
    names = [] if sheet.matrix else sheet.names or []
    called = (position for position, name in enumerate(names) if name.lower() == "id" and position not in taken)
    return next((position for position in called if sheet.text(position).n_distinct == len(sheet)), None)


def _row_number_columns(sheet: Sheet) -> int:
    """1 where the first column has no heading and the next two have, as a data frame's index is saved."""
    if sheet.names:
        return int(sheet.width > 2 and 0 in sheet.unused)
    if sheet.width < 3 or not {1, 2} <= sheet.texts.keys():
        return 0
    heads = [sheet.text(position).arrow[0].as_py() for position in range(3)]
    return int(not heads[0] and all(heads[1:]))


@dataclass(frozen=True, eq=False)
class EdgeList:
    path: Path
    first: Text
    second: Text

    def id_column(self, nodes: Sheet, taken: set[int]) -> int | None:
        """The column of a node table that the edges refer to; None if they refer to its rows' positions."""
        import pyarrow as pa
        import pyarrow.compute as pc

        rows = np.linspace(0, len(self.first.arrow) - 1, SAMPLED_EDGES).astype(int)
        ends = {name for end in (self.first, self.second) for name in end.arrow.take(rows).to_pylist()} - {""}
        as_positions = sum(end.isdecimal() and len(end) < 12 and int(end) < len(nodes) for end in ends)
        named_so = [position for position in range(nodes.width) if has_id_name(nodes, position)]
        best, most = None, 0
        for position in dict.fromkeys([] if nodes.matrix else [*named_so, 0, *nodes.texts]):
            if position not in taken and most < len(ends) and 2 * (ids := nodes.text(position)).n_distinct > len(nodes):
                matched = pc.sum(pc.is_in(ids.arrow, pa.array(ends, pa.string()))).as_py()
                # The ids that are left of 0, 1, 2, ... once some nodes are removed fit no better than positions.
                like_ids = position in named_so or ids.n_distinct == len(nodes)
                if matched > most and matched >= as_positions / (2 if like_ids else 1):
                    best, most = position, matched
        if best is None and not as_positions and not nodes.matrix:  # there are no edges to go by
            return next((position for position in named_so if position not in taken), None)
        return best

    def positions(self, nodes: Sheet, id_column: int | None) -> tuple[Integers, str]:
        """(2, E) positions among the nodes, and a sentence on the edges that name other ids."""
        import pyarrow as pa

        ids = pa.array(np.arange(len(nodes))).cast("string") if id_column is None else nodes.text(id_column).arrow
        ends = self.first.arrow, self.second.arrow
        pairs = np.stack([_positions_in(ids, end) for end in ends])

        def spelled(edge: int) -> list[str]:
            return [end[edge].as_py() for end in ends]

        start = 0
        while start < pairs.shape[1] and pairs[:, start].max() < 0 and not all(map(is_number, spelled(start))):
            start += 1
            if all(spelled(start - 1)):  # the header, below any titles
                break
        known = pairs.min(axis=0) >= 0
        unknown = start + np.flatnonzero(~known[start:])
        if not len(unknown):
            return pairs[:, start:], ""
        example = quoted(spelled(unknown[0])[pairs[:, unknown[0]].argmin()])
        if not known.any():
            raise ImbfwError(
                f"{self.path}: no edge joins two known nodes. It names ids such as {example}, and the nodes have ids "
                f"such as {quoted(ids[0].as_py())}. Set `id` to the column that the edges refer to."
            )
        count = (
            "1 edge names an unknown id and is"
            if len(unknown) == 1
            else f"{len(unknown):,} edges name an unknown id and are"
        )
        return pairs[:, known], f"{count} left out, such as {example}."


def _positions_in(ids: Any, names: Any) -> Integers:
    """-1 for a name that is no id. Ids that are small numbers are looked up in a table, which needs no hashing."""
    import pyarrow.compute as pc

    numbers = _whole_numbers(ids) if _whole_numbers(ids[:1])[0] >= 0 else np.array([-1])
    if numbers.min() < 0 or numbers.max() > 16 * len(ids):
        return np.asarray(pc.index_in(names, ids).fill_null(-1))
    table = np.full(numbers.max() + 2, -1, np.int32)
    table[numbers] = np.arange(len(ids))
    return table[np.minimum(_whole_numbers(names), len(table) - 1)]


def _whole_numbers(names: Any) -> Integers:
    """-1 for any that is not the plain spelling of a whole number, such as "007"."""
    import pyarrow.compute as pc

    lengths = np.asarray(pc.binary_length(names))
    padded = np.asarray(pc.starts_with(names, "0")) & (lengths > 1)
    plain = np.asarray(pc.ascii_is_decimal(names)) & (lengths < 19) & ~padded
    return np.asarray(pc.if_else(plain, names, "-1").cast("int64"))
