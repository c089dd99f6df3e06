"""Tables and graphs that are already in memory. The libraries that made them are never imported here."""

from typing import Any

import numpy as np
from scipy import sparse

from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import Data
from imbfw.core.reading.assemble import data_of
from imbfw.core.reading.matrices import MASKS, label_column, sheet_of_arrays
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, Text


def table_of(x: Any, y: Any, settings: Reading) -> Data:
    return data_of(_sheet(x, y, {}, settings), settings)


def graph_of(graph: Any, x: Any, y: Any, settings: Reading) -> Data:
    """`x` and `y`, where given, take the place of what the graph itself holds."""
    if _is_networkx(graph) and y is None:
        names = _attribute_names(graph)
        label = settings.label if settings.label is not None else next((k for k in ("label", "y") if k in names), None)
        if x is not None and names:
            y, label = [attributes.get(label or names[-1]) for attributes in graph.nodes.values()], None
        settings = settings.model_copy(update={"label": label})
    sheet, edges = _graph_sheet(graph, x, y, settings)
    return data_of(sheet, settings, edges)


def sheet_and_edges(source: Any, settings: Reading) -> tuple[Sheet, Any]:
    """Of a graph that holds its own features, or of a table, which has no edges. Neither needs labels."""
    if is_graph(source):
        return _graph_sheet(source, None, None, settings)
    return _sheet(source, None, {}, settings), None


def is_graph(source: Any) -> bool:
    """Whether it is a graph that can hold its own features and labels."""
    return _is_networkx(source) or _is_pyg(source)


def _is_networkx(graph: Any) -> bool:
    return hasattr(type(graph), "nbunch_iter")


def _is_pyg(graph: Any) -> bool:
    return hasattr(type(graph), "edge_attrs")


def _graph_sheet(graph: Any, x: Any, y: Any, settings: Reading) -> tuple[Sheet, Any]:
    if _is_networkx(graph):
        return _networkx(graph, x, y, settings)
    masks = {}
    if _is_pyg(graph):
        if hasattr(graph, "node_types"):
            raise ImbfwError("a graph with several types of node is not read. Call its to_homogeneous().")
        masks = {name: as_array(graph[name]) for name in MASKS if name in graph}
        x, y = graph.x if x is None else x, graph.y if y is None else y
        x = np.empty((graph.num_nodes or 0, 0)) if x is None else x
        graph = next((graph[name] for name in ("edge_index", "adj_t", "adj") if name in graph), [])
    edges = as_array(graph)
    return _sheet(x, y, {**masks, "edges": edges}, settings), edges


def _attribute_names(graph: Any) -> list[Any]:
    return list(dict.fromkeys(key for attributes in graph.nodes.values() for key in attributes))


def _networkx(graph: Any, x: Any, y: Any, settings: Reading) -> tuple[Sheet, Any]:
    """The nodes' attributes are the columns of a table."""
    if x is None and (keys := _attribute_names(graph)):
        from imbfw.core.reading.frames import arrow_column, sheet_of_columns

        columns = [arrow_column([_listed(attributes.get(key)) for attributes in graph.nodes.values()]) for key in keys]
        sheet = _with_labels(sheet_of_columns("the graph", list(map(str, keys)), columns, settings), y)
    else:
        sheet = _sheet(np.empty((len(graph), 0)) if x is None else x, y, {}, settings)
    if len(sheet) != len(graph):
        raise ImbfwError(f"the graph has {len(graph):,} nodes, and there are {len(sheet):,} rows.")
    if settings.id is None:
        sheet.append("id", Text.of(map(str, graph)))
    row_of = {node: row for row, node in enumerate(graph)}
    return sheet, np.array([(row_of[first], row_of[second]) for first, second in graph.edges()], np.int64).T


def _sheet(x: Any, y: Any, others: dict[str, Any], settings: Reading) -> Sheet:
    if hasattr(x, "columns"):
        from imbfw.core.reading.frames import sheet_of_frame

        return _with_labels(sheet_of_frame(x, settings), y)
    arrays = {name: as_array(value) for name, value in (("x", x), ("y", y)) if value is not None}
    sheet = sheet_of_arrays("the data", arrays | others, settings, minus_one_is_class=False)
    sheet.index = y.index if hasattr(y, "iloc") else None
    return sheet


def _with_labels(sheet: Sheet, y: Any) -> Sheet:
    if y is not None:
        sheet.append("label", label_column(sheet.source, as_array(y), len(sheet))[0])
    return sheet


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
    if hasattr(value, "isna") and value.isna().to_numpy().any():  # pandas has missing values of its own
        return value.astype(object).where(value.notna(), None).to_numpy()
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ImbfwError(f"the rows of an array must be equally long: {error}") from error
    # numpy would spell a NaN among text as "nan".
    return np.array(value, object) if isinstance(value, list | tuple) and array.dtype.kind == "U" else array
