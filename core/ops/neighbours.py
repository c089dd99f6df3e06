"""Exact nearest neighbours and distances."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from imbfw import _native
from imbfw.core.base.errors import ImbfwError, suggestion
from imbfw.core.ops import cuda
from imbfw.core.ops.arrays import INT32_MAX, Array, in_kind, is_sparse, is_tensor, real_matrix, whole_number

_KINDS = dict(_native.MetricKind.__members__)

DENSE_FROM = 0.1
"""A sparse matrix with this share of its entries stored is searched as a dense one, which is then faster."""


class Neighbours(NamedTuple):
    """Each query's neighbours, nearest first and ties to the lower index."""

    distances: Array
    """[queries, k] float64"""
    indices: Array
    """[queries, k] int64"""


class Index:
    """Rows prepared once and searched often. Threads may share it. With `copy=False`, `x` must not change afterwards.

    `x` is [rows, columns], dense or scipy sparse. `metric` is "manhattan", "euclidean", "cosine", or "minkowski" with
    any `p` > 0. Under cosine, a row of zeros is at distance 1 from every row. A tensor on a GPU is searched there.
    """

    def __init__(self, x: Array, metric: str = "euclidean", *, p: float = 2.0, copy: bool = True) -> None:
        self.metric, self.p = metric, p
        kind, power = _metric(metric, p)
        self._x = _points(x, kind, copy=copy)
        self._kind_of_x = x.new_empty(0) if hasattr(x, "new_empty") else None
        self._index = cuda.Index(self._x, kind) if is_tensor(self._x) else _HostIndex(self._x, kind, power)

    def __len__(self) -> int:
        return self._x.shape[0]

    def __getstate__(self) -> tuple[Array, str, float]:
        return in_kind(self._x, self._kind_of_x), self.metric, self.p

    def __setstate__(self, state: tuple[Array, str, float]) -> None:
        Index.__init__(self, state[0], state[1], p=state[2], copy=False)

    def search(self, queries: Array | None, k: int) -> Neighbours:
        """The `k` nearest rows to each query; with no queries, to each row among the others."""
        k = whole_number(k, "k", 1)
        if queries is None:
            asking, like = None, self._kind_of_x
            if k >= len(self):
                raise ImbfwError(f"k must be below the number of rows, {len(self)}, got {k}.")
        else:
            asking, like = _queries(queries, self._x), queries
            if k > len(self):
                raise ImbfwError(f"k must be at most the number of rows, {len(self)}, got {k}.")
        found, indices = self._index.search(asking, (self._x if asking is None else asking).shape[0], k)
        return Neighbours(in_kind(found, like), in_kind(indices, like))


class _HostIndex:
    def __init__(self, x: Array, kind: _native.MetricKind, p: float) -> None:
        self._native = _native.Index(_rows(x), kind, p)

    def search(self, queries: Array | None, count: int, k: int) -> Neighbours:
        found = Neighbours(np.empty((count, k), np.float64), np.empty((count, k), np.int64))
        self._native.search(None if queries is None else _rows(queries), *found)
        return found


def knn(x: Array, k: int, metric: str = "euclidean", queries: Array | None = None, *, p: float = 2.0) -> Neighbours:
    """The `k` rows of `x` nearest to each query; with no queries, to each row among the others. See `Index`."""
    return Index(x, metric, p=p, copy=False).search(queries, k)


def distances(x: Array, queries: Array, metric: str = "euclidean", *, p: float = 2.0) -> Array:
    """The [queries, rows] float64 block of all distances, bit for bit those that `knn` reports."""
    kind, power = _metric(metric, p)
    points = _points(x, kind)
    asking = _queries(queries, points)
    if is_tensor(points):
        return in_kind(cuda.distances(points, asking, kind), queries)
    block = np.empty((asking.shape[0], points.shape[0]), np.float64)
    _native.distances(_rows(points), _rows(asking), kind, power, block)
    return in_kind(block, queries)


def _metric(name: str, p: Any) -> tuple[_native.MetricKind, float]:
    if not isinstance(name, str) or name not in _KINDS:
        raise ImbfwError(f'No metric is called "{name}". {suggestion(name, _KINDS)}')
    if name != "minkowski":
        return _KINDS[name], 0.0
    if not isinstance(p, Real) or not float(p) > 0:
        raise ImbfwError(f"p must be a number above 0, got {p!r}.")
    return _KINDS[{1.0: "manhattan", 2.0: "euclidean"}.get(float(p), name)], float(p)


def _points(x: Array, kind: _native.MetricKind, *, copy: bool = False) -> Array:
    """A tensor if a GPU is to search them. Minkowski stays on the CPU, as a GPU's powers have other bits."""
    on_gpu = cuda.holds(x) and kind is not _native.MetricKind.minkowski
    points: Array = cuda.real_matrix(x, "x", x.device, copy=copy) if on_gpu else real_matrix(x, "x", copy=copy)
    if min(points.shape) < 1 or max(points.shape) > INT32_MAX:
        raise ImbfwError(
            f"x must have at least one row and column, and fewer than 2**31, got shape {tuple(points.shape)}."
        )
    if is_sparse(points) and points.nnz >= DENSE_FROM * points.shape[0] * points.shape[1]:
        return _dense(points)
    return points


def _dense(matrix: Array) -> np.ndarray:
    with np.errstate(over="ignore"):
        narrow = matrix.astype(np.float32)
    return (narrow if np.array_equal(narrow.data, matrix.data) else matrix).toarray()


def _queries(queries: Array, points: Array) -> Array:
    """The queries, on the device of the points, and sparse if and only if those are."""
    matrix = (
        cuda.real_matrix(queries, "queries", points.device) if is_tensor(points) else real_matrix(queries, "queries")
    )
    if matrix.shape[1] != points.shape[1]:
        raise ImbfwError(f"queries must have the {points.shape[1]} columns of x, got {matrix.shape[1]}.")
    if is_sparse(matrix) == is_sparse(points):
        return matrix
    return _dense(matrix) if is_sparse(matrix) else type(points)(matrix)


def _rows(matrix: Array) -> _native.Rows:
    if isinstance(matrix, np.ndarray):
        return _native.Rows(matrix)
    return _native.Rows(matrix.indptr, matrix.indices, matrix.data, matrix.shape[1])
