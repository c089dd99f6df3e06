"""Tables and graphs that are already in memory. The libraries that made them are never imported here."""

import re
from typing import Any

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import Data, spelled
from imbfw.core.reading.assemble import data_of
from imbfw.core.reading.edge_source import EdgeSource, table_of_arrays, table_of_records, table_of_weights
from imbfw.core.reading.edges import edge_list, edges_of_array
from imbfw.core.reading.header import Expected
from imbfw.core.reading.layout import position_of
from imbfw.core.reading.matching import EdgeList, column_of_ids, has_own_index, positions_in
from imbfw.core.reading.matrices import MASKS, label_column, minus_one_note, sheet_of_arrays
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, Text
from imbfw.core.reading.source import quoted

_NO_ATTRIBUTE = re.compile(r"^[xy]$|index|label|mask")


def table_of(x: Any, y: Any, settings: Reading) -> Data:
    return data_of(_sheet(x, y, {}, settings), settings)


def graph_of(graph: Any, x: Any, y: Any, settings: Reading) -> Data:
    """`x` and `y`, where given, take the place of what the graph itself holds."""
    if _is_networkx(graph) and y is None:
        names = _attribute_names(graph)
        label = settings.label if settings.label is not None else next((k for k in ("label", "y") if k in names), None)
        if x is not None and names and (label is None or label in names):
            y, label = dict(graph.nodes(data=label or names[-1])), None
        settings = settings.model_copy(update={"label": label})
    sheet, edges = _graph_sheet(graph, x, y, settings)
    return data_of(sheet, settings, edges)


def sheet_and_edges(source: Any, settings: Reading, expected: Expected) -> tuple[Sheet, Any]:
    """Of a graph that holds its own features, or of a table, which has no edges. Neither needs labels."""
    if is_graph(source):
        return _graph_sheet(source, None, None, settings, expected)
    return _sheet(source, None, {}, settings, expected), None


def edges_of(edges: Any, settings: Reading) -> EdgeSource:
    """From a table of edges, pairs or an adjacency matrix."""
    if hasattr(edges, "columns") and len(edges):
        from imbfw.core.reading.frames import sheet_of_frame

        is_square = hasattr(edges, "iloc") and len(edges) > 2 and edges.shape[0] == edges.shape[1]
        if is_square and list(map(spelled, edges.index)) == list(map(spelled, edges.columns)):
            if not has_own_index(edges.index):
                return EdgeSource(as_array(edges))
            names, matrix = edges.index.to_numpy(object), edges.to_numpy(np.float64, na_value=0)
            first, second = (Text.of_array(names[end]) for end in matrix.nonzero())
            return EdgeSource(EdgeList("the edges", first, second, 0), table_of_weights(matrix[matrix != 0]))
        if len(edges) != 2 or list(edges.columns) != list(range(len(edges.columns))):  # else a (2, E) array
            sheet = sheet_of_frame(edges, Reading())
            sheet.source = "the edges"
            return edge_list(sheet, settings)
    is_listed = isinstance(edges, list) and len(edges) == 2 and all(isinstance(one, tuple) for one in edges)
    return EdgeSource(edges_of_array("the edges", as_array(edges).T if is_listed else as_array(edges), "either"))


def is_graph(source: Any) -> bool:
    """Whether it is a graph that can hold its own features and labels."""
    return _is_networkx(source) or _is_pyg(source)


def _is_networkx(graph: Any) -> bool:
    return hasattr(type(graph), "nbunch_iter")


def _is_pyg(graph: Any) -> bool:
    return hasattr(type(graph), "edge_attrs")


def _graph_sheet(graph: Any, x: Any, y: Any, settings: Reading, expected: Expected | None = None) -> tuple[Sheet, Any]:
    if _is_networkx(graph):
        return _networkx(graph, x, y, settings, expected)
    if not _is_pyg(graph):
        return _sheet(x, y, {"edges": np.empty((2, 0))}, settings), edges_of(graph, settings)
    if hasattr(graph, "node_types"):
        raise ImbfwError("a graph with several types of node is not read. Call its to_homogeneous().")
    masks = {name: as_array(graph[name]) for name in MASKS if name in graph}
    x, y = graph.x if x is None else x, graph.y if y is None else y
    x = np.empty((graph.num_nodes or 0, 0)) if x is None else x
    edges = _pyg_edges(graph)
    return _sheet(x, y, {**masks, "edges": edges.ends}, settings, expected), edges


def _pyg_edges(graph: Any) -> EdgeSource:
    """Without the labels and masks that tasks on edges have."""
    if "edge_index" not in graph:
        return EdgeSource(as_array(graph["adj_t"]).T if "adj_t" in graph else as_array(getattr(graph, "adj", [])))
    ends = as_array(graph["edge_index"])
    names = [name for name in graph.edge_attrs() if not _NO_ATTRIBUTE.search(name)]
    arrays = {name: as_array(graph[name]) for name in sorted(names) if len(graph[name]) == ends.size // 2}
    return EdgeSource(ends, table_of_arrays("the graph", arrays, ends.size // 2))


def _attribute_names(graph: Any) -> list[Any]:
    return list(dict.fromkeys(key for attributes in graph.nodes.values() for key in attributes))


def _networkx(graph: Any, x: Any, y: Any, settings: Reading, expected: Expected | None) -> tuple[Sheet, Any]:
    """Without `x`, the nodes' attributes are the columns of a table."""
    nodes, rows = Text.of(map(spelled, graph)), None
    if x is None and (keys := _attribute_names(graph)):
        from imbfw.core.reading.frames import sheet_of_columns

        columns = [[attributes.get(key) for attributes in graph.nodes.values()] for key in keys]
        sheet = sheet_of_columns("the graph", list(map(str, keys)), columns, settings, expected)
    else:
        sheet = _sheet(np.empty((len(graph), 0)) if x is None else x, None, {}, settings)
        rows = None if x is None else _rows_of_nodes(nodes, sheet, settings)
    if rows is None:
        if x is not None or not (y is None or isinstance(y, dict) or hasattr(y, "iloc")):
            _check_node_order(graph, len(sheet))
        rows = np.arange(len(graph))
    if hasattr(y, "iloc") and not hasattr(x, "iloc") and (own := _rows_by_index(nodes, y.index)) is not None:
        y = dict(zip(graph, as_array(y).ravel()[own], strict=True))
    if isinstance(y, dict):
        by_row = dict(zip(rows.tolist(), map(y.get, graph), strict=True))
        y = [_listed(by_row.get(row)) for row in range(len(sheet))]
    _with_labels(sheet, y)
    if settings.id is None and "id" not in sheet.roles:
        sheet.append("id", nodes)
    row_of = dict(zip(graph, rows.tolist(), strict=True))
    edges = list(graph.edges(data=True))
    ends = np.array([(row_of[first], row_of[second]) for first, second, _ in edges], np.int64).reshape(-1, 2).T
    table = table_of_records("the graph's edges", [record for _, _, record in edges], settings)
    return sheet, EdgeSource(ends, table, graph.is_directed())


def _rows_of_nodes(nodes: Text, sheet: Sheet, settings: Reading) -> Integers | None:
    """Each node's row in a data frame, by a column of ids or else by the index. None if it has neither."""
    if sheet.matrix:
        return None
    column = column_of_ids(sheet, nodes.arrow, set()) if settings.id is None else position_of(sheet, settings.id, "id")
    rows = None if column is None else positions_in(sheet.text(column).arrow, nodes.arrow)
    if column is not None and rows is not None and rows.max() >= 0:
        sheet.roles["id"] = column
        return _all_found(nodes, rows, sheet.title(column))
    if sheet.index is not None and (rows := _rows_by_index(nodes, sheet.index)) is not None and settings.id is None:
        sheet.append("id", Text.of_array(sheet.index.to_numpy(object)))
    return rows if sheet.index is not None else None


def _rows_by_index(nodes: Text, index: Any) -> Integers | None:
    """None if the index only counts the rows, and does not hold the nodes."""
    rows = positions_in(Text.of_array(index.to_numpy(object)).arrow, nodes.arrow)
    if not index.is_unique or (rows.min() < 0 and not has_own_index(index)):
        return None
    return _all_found(nodes, rows, "the index")


def _all_found(nodes: Text, rows: Integers, where: str) -> Integers:
    if rows.min() < 0:
        raise ImbfwError(
            f"{np.count_nonzero(rows < 0):,} of the graph's nodes, such as {quoted(nodes.cells()[rows.argmin()])}, are "
            f"not in {where} of the data frame. Give a row for each node, with the node as its index."
        )
    return rows


def _check_node_order(graph: Any, n_rows: int) -> None:
    """Rows without ids are in the graph's order of nodes, which may not be that of the nodes' numbers."""
    if n_rows != len(graph):
        raise ImbfwError(f"the graph has {len(graph):,} nodes, and there are {n_rows:,} rows.")
    for numbers in (range(n_rows), range(1, n_rows + 1)):
        if set(graph) == set(numbers) and list(graph) != list(numbers):
            raise ImbfwError(
                "the rows may follow the nodes' numbers or the order in which the graph holds them, and the two "
                "differ. Give `x` as a data frame and `y` as a series, with the nodes as their index."
            )


def _sheet(x: Any, y: Any, others: dict[str, Any], settings: Reading, expected: Expected | None = None) -> Sheet:
    if hasattr(x, "columns"):
        from imbfw.core.reading.frames import sheet_of_frame

        return _with_labels(sheet_of_frame(x, settings, expected), y)
    arrays = {name: as_array(value) for name, value in (("x", x), ("y", y)) if value is not None}
    if "x" in arrays and _is_table(arrays["x"]):
        from imbfw.core.reading.frames import sheet_of_columns

        table = arrays["x"]
        columns = [table[name] for name in table.dtype.names] if table.dtype.names else table.T.tolist()
        names = table.dtype.names and list(table.dtype.names)
        return _with_labels(sheet_of_columns("the data", names, columns, settings, expected), y)
    sheet = sheet_of_arrays("the data", arrays | others, settings, minus_one_is_class=False)
    sheet.index = y.index if hasattr(y, "iloc") else None
    return sheet


def _is_table(array: Any) -> bool:
    """Whether its columns may differ in kind, as in a record array or the `.values` of a frame with text."""
    return array.ndim == 1 if array.dtype.names else array.ndim == 2 and array.dtype.kind in "OUT"


def _with_labels(sheet: Sheet, y: Any) -> Sheet:
    if hasattr(y, "iloc") and sheet.index is not None and _is_reordered(y.index, sheet.index):
        raise ImbfwError(
            "the labels have the data frame's index in another order. Give y.loc[x.index] to match them by index, "
            "or y.to_numpy() to match them by position."
        )
    if y is not None:
        labels = as_array(y)
        sheet.append("label", label_column(sheet.source, labels, len(sheet))[0])
        sheet.notes += minus_one_note(labels)
    return sheet


def _is_reordered(index: Any, other: Any) -> bool:
    return len(index) == len(other) and not index.equals(other) and index.is_unique and set(index) == set(other)


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def as_array(value: Any) -> Any:
    """A numpy array or a scipy sparse matrix."""
    if hasattr(type(value), "sparse_sizes"):  # torch-sparse
        rows, columns, weights = value.coo()
        weights = np.ones(len(rows)) if weights is None or weights.ndim > 1 else as_array(weights)
        return sparse.coo_array((weights, (as_array(rows), as_array(columns))), shape=value.sparse_sizes())
    if hasattr(type(value), "detach"):  # torch
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() and value.element_size() < 4 else value
        if "sparse" not in str(value.layout):
            return value.numpy()
        entries = value.to_sparse_coo().coalesce()
        return sparse.coo_array((entries.values().numpy(), tuple(entries.indices().numpy())), shape=value.shape)
    if sparse.issparse(value):
        return value
    if hasattr(value, "isna") and (gaps := np.asarray(value.isna())).any():  # pandas has missing values of its own
        return np.where(gaps, np.array(None), np.asarray(value.astype(object)))
    if np.ma.is_masked(value):
        gap = np.nan if value.dtype.kind == "f" or (value.ndim == 2 and value.shape[1] > 1) else None
        return np.where(value.mask, np.array(gap, object if value.dtype.kind not in "biuf" else None), value.data)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ImbfwError(f"the rows of an array must be equally long: {error}") from error
    # numpy would spell a NaN among text as "nan".
    return np.array(value, object) if isinstance(value, list | tuple) and array.dtype.kind == "U" else array
