"""Edges as a file or an object holds them, and their way to `Edges`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from imbfw.core.base import limits
from imbfw.core.base.arrays import dense
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.edges import Edges
from imbfw.core.reading.direction import oriented
from imbfw.core.reading.edge_columns import EdgeTable, with_columns
from imbfw.core.reading.kinds import DATES, kind_of_time
from imbfw.core.reading.layout import position_of
from imbfw.core.reading.matching import EdgeList, Pairs
from imbfw.core.reading.matrices import pairs_and_weights
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, Text
from imbfw.core.reading.source import quoted

MOST_KEYS = 1000


@dataclass(frozen=True, eq=False)
class EdgeSource:
    ends: Any
    """An `EdgeList`, `Pairs`, an adjacency matrix or positions."""
    table: EdgeTable | None = None
    directed: bool | None = None
    """Where the source itself tells."""

    def read(
        self,
        nodes: Sheet,
        roles: dict[str, int],
        ids: NDArray[Any] | None,
        settings: Reading,
        fitted: dict[str, Any] | None = None,
    ) -> tuple[Edges, dict[str, Any], str]:
        """The edges, how they were read as JSON values, and what a user should know. `fitted` is an earlier how."""
        ends, table, note, known = self.ends, self.table, "", None
        if isinstance(ends, EdgeList | Pairs):
            ends, note, start, known = ends.positions(nodes, roles.get("id"), settings)
            table = table and (_from_row(table, start) if table.ends else table)
        pairs, weights = pairs_and_weights(nodes.source, ends, len(nodes)) if known is None else (ends, None)
        table = table or (None if weights is None else table_of_weights(weights))
        if table and pairs.size and len(table.sheet) - table.start != pairs.shape[1]:
            raise ImbfwError(
                f"{table.sheet.source}: there are {pairs.shape[1]:,} edges, and attributes for {len(table.sheet):,}."
            )
        label = nodes.names[roles["label"]] if nodes.names and "label" in roles else None
        edges, how, facts = with_columns(Edges(pairs.astype(np.int32, copy=False)), table, settings, label, fitted)
        if fitted is None and settings.time is not None and edges.time is not None:
            _check_same_clock(nodes, position_of(nodes, settings.time, "time"), edges, settings)
        edges = edges if known is None else edges[np.flatnonzero(known)]
        before = fitted["directed"] if fitted else None
        told = [one for one in (settings.directed, before and self.directed, before, self.directed) if one is not None]
        edges, reason = oriented(edges, told[0] if told else None, ids)
        how["directed"] = edges.directed
        kind = "directed" if edges.directed else "undirected"
        cause = f", since {reason} (else set directed = true)" if reason and not told else ""
        count = edges.ends.shape[1]
        kept = "; ".join([f"Kept {count:,} {kind} edge{'s' * (count != 1)}{cause}", *facts])
        return edges, how, f"{note} {kept}.".lstrip()


def _check_same_clock(nodes: Sheet, position: int, edges: Edges, settings: Reading) -> None:
    """A split in time compares the two."""
    if (kind_of_time(nodes, position, settings) in DATES) != (edges.time_column.kind == "date"):
        raise ImbfwError(
            f"of the nodes' {nodes.title(position)} and the edges' {quoted(edges.time_column.name)}, one holds dates "
            "and the other numbers, so it is unknown which edges are later. Write both alike, or set `edge_time`."
        )


def _from_row(table: EdgeTable, start: int) -> EdgeTable:
    """The row above the first edge holds the names, unless it is a title."""
    sheet = table.sheet
    if start and sheet.names is None and table.others:
        above = [sheet.text(position).arrow[start - 1].as_py() for position in range(sheet.width)]
        sheet.names = above if all(above[end] for end in table.ends) else None
    return replace(table, start=start)


def table_of_arrays(source: str, arrays: dict[str, Any], count: int) -> EdgeTable | None:
    """From arrays with a value or a vector for each of `count` edges."""
    numbers: list[Any] = [np.empty((count, 0), np.float32)]
    names: list[str] = []
    texts: dict[int, Text] = {}
    for name, array in arrays.items() if count else ():
        if sparse.issparse(array):
            limits.check_shape(source, *array.shape, dense=True)
        array = dense(array.T if array.ndim == 2 and array.shape == (1, count) else array)
        if not array.ndim or len(array) != count:
            raise ImbfwError(f'{source}: there are {count:,} edges, and "{name}" has the shape {array.shape}.')
        block = array.reshape(count, -1)
        titles = [name] if block.shape[1] == 1 else [f"{name}[{index}]" for index in range(block.shape[1])]
        if block.dtype.kind in "biuf":
            numbers.append(block)
        else:
            texts |= {len(names) + index: Text.of_array(column) for index, column in enumerate(block.T)}
        names += titles
    return EdgeTable(Sheet(source, np.hstack(numbers), texts, names)) if names else None


def table_of_weights(weights: NDArray[Any]) -> EdgeTable | None:
    """From the entries of an adjacency matrix, unless they only mark the edges."""
    return table_of_arrays("the edges", {"weight": weights}, len(weights)) if (weights != 1).any() else None


def table_of_records(source: str, records: list[dict[Any, Any]], settings: Reading) -> EdgeTable | None:
    """From a dictionary for each edge, as networkx has them."""
    keys = list(dict.fromkeys(key for record in records for key in record))
    if not keys:
        return None
    from imbfw.core.reading.frames import sheet_of_columns

    limits.check_count(source, len(keys), MOST_KEYS, "attributes")
    columns = [[record.get(key) for record in records] for key in keys]
    return EdgeTable(sheet_of_columns(source, list(map(str, keys)), columns, Reading(missing=settings.missing)))
