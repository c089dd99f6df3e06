"""The native sparse product for numpy arrays, which needs neither torch nor a gradient."""

import numpy as np
from numpy.typing import NDArray

from imbfw import _native
from imbfw.core.base.errors import ImbfwError


class EdgeOperator:
    """A CSR matrix in float32, square by default. `operator @ values` is threaded, and the same at any thread count."""

    def __init__(
        self, indptr: NDArray[np.integer], indices: NDArray[np.integer], weights: NDArray[np.floating], columns: int = 0
    ) -> None:
        self._rows, self._size = len(indptr) - 1, columns or len(indptr) - 1
        self._parts = (
            np.asarray(indptr, np.int64),
            np.asarray(indices, np.int32),
            np.ascontiguousarray(weights, np.float32),
        )
        self._native = _native.Csr(*self._parts, self._size)

    def __matmul__(self, values: NDArray[np.floating]) -> NDArray[np.float32]:
        if values.ndim != 2 or len(values) != self._size:
            raise ImbfwError(f"values must have {self._size} rows and some columns, got the shape {values.shape}.")
        dense, product = np.ascontiguousarray(values, np.float32), np.empty((self._rows, values.shape[1]), np.float32)
        no_dropout = _native.Dropout(0.0, 0)
        _native.sparse_product(self._native, no_dropout, dense.ctypes.data, dense.shape[1], 0, product.ctypes.data)
        return product
