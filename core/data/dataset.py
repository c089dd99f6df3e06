"""A loaded data set. Only protocols, the runner and reports see one; methods get a `Task`."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from imbfw.core.base.arrays import Floats, Integers, Matrix, compact, dense, stored_values
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.columns import Cells, Column
from imbfw.core.data.edges import Edges
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.data.task import View

UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class Split:
    """Row positions of the three parts. Validation may be empty."""

    train: Integers
    validation: Integers
    test: Integers


@dataclass(frozen=True, eq=False, kw_only=True)
class Data:
    features: Matrix
    """[rows, columns]; NaN marks a missing value."""
    labels: Integers
    """Positions in `classes`, or -1 for an unlabelled row."""
    classes: tuple[str, ...]
    class_values: NDArray[Any] | None = None
    """The classes in the type that the source gave them, where it has types."""
    positive_class: str | None = None
    """Of two classes, the one that matters, if the user named it."""
    weights: Floats | None = None
    """How much each row counts, where the source says so."""
    index: Any = None
    """The pandas index of the frame that the rows came from."""
    graph: Neighbourhood | None = None
    ids: NDArray[Any] | None = None
    """Each row's id as it is spelled in the source; without any, rows go by position."""
    columns: tuple[Column, ...] | None = None
    time: Floats | None = None
    """When each row arose. It is no feature."""
    groups: Integers | None = None
    """The group of each row, such as its customer. It is no feature."""
    edge_list: Edges | None = None
    """The edges behind `graph`, with their direction and attributes."""
    split: Split | None = None
    """The split that comes with the data."""
    structural_features: bool = False
    """Whether the features were derived from the whole graph's edges."""
    notes: tuple[str, ...] = ()
    """What a user should know of how the data was read."""
    layout: dict[str, Any] | None = None
    """How the source's columns were read, as JSON values, so that another file can be read alike."""

    def __post_init__(self) -> None:
        if np.ndim(self.features) != 2 or 0 in np.shape(self.features):
            raise ImbfwError(f"the features must have rows and columns, got the shape {np.shape(self.features)}.")
        object.__setattr__(self, "features", compact(self.features))
        object.__setattr__(self, "labels", np.asarray(self.labels, np.int64))
        sized = {
            "labels": self.labels,
            "ids": self.ids,
            "nodes": self.graph,
            "times": self.time,
            "groups": self.groups,
            "weights": self.weights,
            "index entries": self.index,
        }
        for what, given in sized.items():
            if given is not None and len(given) != len(self):
                raise ImbfwError(f"there are {len(self)} rows of features but {len(given)} {what}.")
        if self.labels.ndim != 1 or self.labels.min() < UNLABELLED or self.labels.max() >= len(self.classes):
            raise ImbfwError(f"each row needs one label from -1 to {len(self.classes) - 1}.")
        if np.isinf(stored_values(self.features)).any():
            row, column = sparse.coo_array(abs(self.features) == np.inf).coords
            name = f'"{self.columns[column[0]].name}"' if self.columns else column[0]
            raise ImbfwError(f"column {name} is infinite in row {self.row_ids[row[0]]}. Leave it empty instead.")

    @classmethod
    def from_arrays(cls, x: Any, y: Any, edge_index: ArrayLike | None = None) -> "Data":
        """A table, or with a (2, E) `edge_index` a graph. In `y`, -1, NaN and "" mean unlabelled."""
        labels, classes = encode_labels(y)
        graph = None if edge_index is None else Neighbourhood.from_edges(edge_index, len(labels))
        values = typed(classes, type_of(_label_array(y)))
        index = next((one.index for one in (x, y) if hasattr(one, "iloc")), None)
        return cls(features=x, labels=labels, classes=classes, class_values=values, index=index, graph=graph)

    def __len__(self) -> int:
        return np.shape(self.features)[0]

    def view(self) -> View:
        """All that a method may see of the rows, if they hold only numbers. `Encoding.view` serves for any."""
        cells = Cells(self.features, self.columns)
        return View(self.features, self.graph, np.arange(len(self)), cells, self.time, self.groups, self.edge_list)

    @cached_property
    def row_ids(self) -> NDArray[Any]:
        return np.arange(len(self)) if self.ids is None else self.ids

    @cached_property
    def labelled(self) -> Integers:
        return np.flatnonzero(self.labels != UNLABELLED)

    @cached_property
    def class_sizes(self) -> Integers:
        return np.bincount(self.labels[self.labelled], minlength=len(self.classes))

    @property
    def positive(self) -> int | None:
        """Where just two classes have rows, the position of `positive_class`, or else of the rarer (or later) one."""
        present = np.flatnonzero(self.class_sizes).tolist()
        if len(present) != 2:
            return None
        named = [label for label in present if self.classes[label] == self.positive_class]
        return min(named or reversed(present), key=lambda label: self.class_sizes[label])

    @property
    def description(self) -> str:
        sizes = self.class_sizes[self.class_sizes > 0]
        facts = [f"{len(self):,} rows"]
        if self.graph is not None:
            facts = [f"{len(self):,} nodes", f"{len(self.graph.indices) // 2:,} edges"]
        facts.append(f"{self.features.shape[1]:,} feature{'s' * (self.features.shape[1] > 1)}")
        if len(sizes):
            facts.append(f"{len(sizes)} classes of {sizes.min():,} to {sizes.max():,}")
        if unlabelled := len(self) - len(self.labelled):
            facts.append(f"{unlabelled:,} unlabelled")
        return " ".join([", ".join(facts) + ".", *self.notes])

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of all that a run depends on, whatever file it came from."""
        features = self.features
        arrays = [features.indptr, features.indices] if sparse.issparse(features) else []
        arrays += [stored_values(features), self.labels]
        arrays += [self.graph.indptr, self.graph.indices] if self.graph is not None else []
        arrays += vars(self.split).values() if self.split else []
        arrays += [dense(array) for array in (self.time, self.groups, self.weights) if array is not None]
        ids = None if self.ids is None else [str(one) for one in self.ids]
        columns = [vars(one) | {"embeddings": one.embeddings and one.embeddings.embedder} for one in self.columns or ()]
        header = [features.shape, [array.shape for array in arrays], self.classes, columns, ids]
        header += [self.edge_list and self.edge_list.identity, self.positive_class]
        digest = hashlib.sha256(json.dumps(header).encode())
        for array in arrays:
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def encode_labels(values: ArrayLike | Sequence[str]) -> tuple[Integers, tuple[str, ...]]:
    """Labels and class names. Among numbers, -1 and NaN mean unlabelled; among text, only "" does."""
    array = _label_array(values)
    if array.ndim != 1:
        raise ImbfwError(f"there must be one label for each row, got the shape {array.shape}.")
    if array.dtype.kind in "iuf":
        distinct, codes = np.unique(array, return_inverse=True)
        names = ["" if value == UNLABELLED else spelled(value) for value in distinct.tolist()]
    else:
        text = [spelled(value) for value in array.tolist()]
        text = [name * (name != str(UNLABELLED)) for name in text] if type_of(array) in (int, float) else text
        first_seen: dict[str, int] = {}
        codes = np.array([first_seen.setdefault(name, len(first_seen)) for name in text], np.int64)
        names = list(first_seen)
    if type_of(array) is float and {"inf", "-inf"} & set(names):
        raise ImbfwError("a label is infinite. Give NaN for a row without a label.")
    classes = sorted(filter(None, names), key=natural_order)
    position = {name: index for index, name in enumerate(classes)}
    return np.array([position.get(name, UNLABELLED) for name in names], np.int64)[codes], tuple(classes)


def _label_array(values: Any) -> NDArray[Any]:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    array = np.asarray(values)
    # numpy would spell a NaN among text as "nan".
    return np.array(values, object) if isinstance(values, list | tuple) and array.dtype.kind == "U" else array


def type_of(array: NDArray[Any]) -> type | None:
    """bool, int, float or str, if that is what all values are that are not missing."""
    kinds = {array.dtype.kind}
    if kinds == {"O"}:
        samples = {type(value): value for value in array.ravel().tolist() if spelled(value)}
        kinds = {np.asarray(value).dtype.kind for value in samples.values()}
    types = {{"b": bool, "i": int, "u": int, "f": float, "U": str, "T": str}.get(kind) for kind in kinds}
    return types.pop() if len(types) == 1 else float if types == {int, float} else None


def typed(classes: Sequence[str], kind: type | None) -> NDArray[Any] | None:
    """The values that `spelled` gave these names."""
    if kind is None:
        return None
    return np.array(
        [name == "True" if kind is bool else kind(name) for name in classes], object if kind is str else None
    )


def spelled(value: object) -> str:
    """A label or an id as text: "" where it is missing, and a whole number without ".0"."""
    if type(value) is str:
        return value
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else str(int(value) if float(value).is_integer() else value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    text = str(value)
    return "" if value is None or text in ("<NA>", "NaT") else text


def natural_order(name: str) -> tuple[float, str]:
    """Numbers by value, then text. A key of one name alone, so that no test label can reorder the others."""
    try:
        value = float(name)
    except ValueError:
        value = math.inf
    return (math.inf if math.isnan(value) else value), name
