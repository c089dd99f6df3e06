"""Tells features, labels and edges apart among named arrays."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from imbfw.core.base import limits
from imbfw.core.base.arrays import dense
from imbfw.core.base.errors import ImbfwError, suggestion
from imbfw.core.data.dataset import UNLABELLED, Split, spelled
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, Text
from imbfw.core.reading.source import quoted

FEATURES = ("x", "features", "feature", "attr", "attr_matrix", "attributes", "node_features", "fts", "fea", "data")
LABELS = ("y", "labels", "label", "node_labels", "target", "gnd", "group")
EDGES = ("edge_index", "edges", "adj", "adj_matrix", "adjacency", "network")
EDGE_COLUMNS = ("edge_weight", "edge_weights", "edge_attr", "edge_features", "edge_type", "edge_time")
IDS = ("ids", "id", "node_names")
MASKS = ("train_mask", "val_mask", "test_mask")
_OTHERS = ("class_names", "attr_names", "feature_names", "split", *MASKS, *(f"{name}s" for name in MASKS))
_OTHERS += EDGE_COLUMNS


def named(arrays: dict[str, Any], names: tuple[str, ...]) -> Any:
    """The first of `names` that is there, in any letter case."""
    lowered = {name.lower(): value for name, value in arrays.items()}
    return next((lowered[name] for name in names if name in lowered), None)


def sheet_of_arrays(source: str, arrays: dict[str, Any], settings: Reading, *, minus_one_is_class: bool) -> Sheet:
    """Here `label`, `id` and `split` name arrays."""
    features, labels = named(arrays, FEATURES), _chosen(source, arrays, settings.label, LABELS)
    others = [value for name, value in arrays.items() if name.lower() not in FEATURES + LABELS + EDGES + IDS + _OTHERS]
    if features is None:
        matrices = [value for value in others if value.ndim == 2 and min(value.shape) > 1 and value is not labels]
        if len(matrices) != 1 and (labels is None or named(arrays, EDGES) is None):
            held = ", ".join(map(quoted, list(arrays)[:20])) or "no array that can be read without pickle"
            raise ImbfwError(f'{source} needs the features as an array "x" and the labels as "y". It holds {held}.')
        features = matrices[0] if len(matrices) == 1 else np.empty((max(labels.shape, default=0), 0))
    if features.ndim != 2 or features.dtype.kind not in "biuf":
        found = f"{features.dtype} in the shape {features.shape}"
        raise ImbfwError(f"{source}: the features must be numbers in the shape (rows, columns), got {found}.")
    if labels is None:
        vectors = [value for value in others if value.shape in _vector_shapes(features.shape[0])]
        labels = vectors[0] if len(vectors) == 1 else None
    if minus_one_is_class and labels is not None and features.shape[0] not in labels.shape:
        features = features.T if features.shape[1] in labels.shape else features  # MATLAB's users keep rows either way
    n_rows = features.shape[0]
    limits.check_shape(source, *features.shape, dense=not sparse.issparse(features))
    if not n_rows:
        raise ImbfwError(f"{source} has no rows.")

    label, classes = None, None
    if labels is not None:
        label, classes = label_column(source, labels, n_rows, named(arrays, ("class_names",)), minus_one_is_class)
    sheet = Sheet.of_matrix(source, sparse.csr_array(features) if sparse.issparse(features) else features, label)
    sheet.classes = classes
    sheet.notes += [] if labels is None or minus_one_is_class else minus_one_note(labels)
    names = named(arrays, ("attr_names", "feature_names"))
    if names is not None and names.size == features.shape[1]:
        sheet.names = [*map(spelled, names.ravel().tolist()), *[""] * len(sheet.texts)]
    for role, key, usual in (("id", settings.id, IDS), ("split", settings.split, ("split",))):
        if (values := _chosen(source, arrays, key, usual)) is not None:
            column = Text.of_array(_vector(source, values, n_rows, f"{role}s"))
            if key is not None or role == "split" or len(column.counts) == n_rows:
                sheet.append(role, column)
    train, validation, test = (named(arrays, (name, f"{name}s")) for name in MASKS)
    if train is not None and test is not None:
        masks = (train, np.zeros(n_rows) if validation is None else validation, test)
        sheet.split = Split(*(_masked_rows(source, mask, n_rows) for mask in masks))
    return sheet


def label_column(
    source: str, labels: Any, n_rows: int, names: Any = None, minus_one_is_class: bool = False
) -> tuple[Text, tuple[str, ...] | None]:
    """The labels, and the classes in their order where `names` gives one to each class number."""
    if labels.ndim == 2 and labels.shape[0] == n_rows and labels.shape[1] > 1 and labels.dtype.kind in "biuf":
        marked = sparse.coo_array(labels != 0)
        if len(np.unique(marked.row)) < marked.nnz:
            raise ImbfwError(f"{source}: some rows have several labels. Each may have one class only.")
        labels = np.full(n_rows, np.nan)
        labels[marked.row] = marked.col
    labels = _vector(source, labels, n_rows, "labels")
    column = Text.of_array(labels)
    if column.value_type in (int, float) and not minus_one_is_class:
        column = column.mapped(lambda value: "" if value == str(UNLABELLED) else value)
    classes = () if names is None else tuple(map(spelled, names.ravel().tolist()))
    by_number = {str(number): name for number, name in enumerate(classes)}
    if not classes or len(set(classes) - {""}) < len(classes) or not column.counts.keys() <= by_number.keys():
        return column, None
    return replace(column.mapped(lambda value: by_number.get(value, "")), value_type=str), classes


def minus_one_note(labels: Any) -> list[str]:
    count = 0 if sparse.issparse(labels) or labels.dtype.kind not in "ifO" else np.count_nonzero(labels == UNLABELLED)
    return ["the label -1 means unlabelled (as text, it would be a class)"] * bool(count)


def edge_pairs(source: str, edges: Any, n_nodes: int) -> Any:
    """(2, E) positions, from an adjacency matrix or a list of edges that lies either way."""
    return pairs_and_weights(source, edges, n_nodes)[0]


def pairs_and_weights(source: str, edges: Any, n_nodes: int) -> tuple[Any, Any]:
    """Only a matrix has weights."""
    if not sparse.issparse(edges):
        edges = np.asarray(edges)
        if edges.size == 0:
            return np.empty((2, 0), np.int64), None
        if edges.ndim == 2 and 2 in edges.shape and edges.dtype.kind in "iuf" and np.all(edges == np.trunc(edges)):
            pairs = (edges if len(edges) == 2 else edges.T).astype(np.int64, copy=False)
            if not 0 <= pairs.min() <= pairs.max() < n_nodes:
                span = f"{pairs.min()} to {pairs.max()}"
                raise ImbfwError(f"{source}: the edges name the nodes {span}, and there are 0 to {n_nodes - 1}.")
            return pairs, None
    if edges.shape != (n_nodes, n_nodes) or edges.dtype.kind not in "biuf":
        raise ImbfwError(
            f"{source}: the edges must be whole numbers in the shape (2, E), or a matrix of {n_nodes} × {n_nodes}. "
            f"Got {edges.dtype} in the shape {edges.shape}."
        )
    entries = sparse.coo_array(edges if sparse.issparse(edges) or edges.dtype != np.float16 else edges.astype(float))
    filled = entries.data != 0
    return np.stack([entries.row[filled], entries.col[filled]]), entries.data[filled]


def _chosen(source: str, arrays: dict[str, Any], key: str | int | None, usual: tuple[str, ...]) -> Any:
    if key is None:
        return named(arrays, usual)
    if (found := named(arrays, (str(key).lower(),))) is None:
        raise ImbfwError(f"{source} has no array {quoted(key)}. {suggestion(key, arrays)}")
    return found


def _vector_shapes(length: int) -> list[tuple[int, ...]]:
    return [(length,), (length, 1), (1, length)]


def _vector(source: str, values: Any, n_rows: int, what: str) -> Any:
    if values.shape not in _vector_shapes(n_rows) or values.dtype.kind not in "biufUSO":
        raise ImbfwError(f"{source} has {n_rows:,} rows, and {what} of {values.dtype} in the shape {values.shape}.")
    return dense(values).ravel()


def _masked_rows(source: str, mask: Any, n_rows: int) -> Any:
    """Some benchmarks keep several splits side by side, of which this is the first."""
    if mask.ndim == 2 and min(mask.shape) > 1:
        mask = mask[:, 0] if mask.shape[0] == n_rows else mask[0]
    if not np.isin(flags := _vector(source, mask, n_rows, "mask entries"), (0, 1)).all():
        raise ImbfwError(f"{source}: a mask holds true or false for each row, not positions.")
    return np.flatnonzero(flags)
