"""The constant sparse operand of the graph ops."""

from functools import cached_property

import numpy as np
import scipy.sparse
import torch

from imbfw import _native
from imbfw.core.base.errors import ImbfwError
from imbfw.core.ops.arrays import INT32_MAX, Array, canonical_csr, integers, whole_number


class SparseMatrix:
    """A float32 CSR matrix that never changes and takes no gradient: an adjacency, or sparse features.

    It is a checked copy of any scipy sparse matrix, with repeated entries summed and stored zeros kept.
    """

    def __init__(self, matrix: Array, device: str | torch.device = "cpu") -> None:
        if not scipy.sparse.issparse(matrix):
            raise ImbfwError(f"matrix must be a scipy sparse matrix, got {type(matrix).__name__}.")
        with np.errstate(over="ignore"):
            csr = canonical_csr(matrix, "matrix", np.float32)
        self._hold(csr.indptr, csr.indices, csr.data, csr.shape[1], device)

    @classmethod
    def from_csr(
        cls, indptr: Array, indices: Array, values: Array, columns: int, device: str | torch.device = "cpu"
    ) -> "SparseMatrix":
        """Borrows the arrays, which must not change afterwards. A row's columns may repeat and come in any order."""
        matrix = cls.__new__(cls)
        matrix._hold(indptr, indices, values, whole_number(columns, "columns", 0), device)
        return matrix

    def _hold(self, indptr: Array, indices: Array, values: Array, columns: int, device: str | torch.device) -> None:
        self._indptr = integers(indptr, "indptr", 1).astype(np.int64, copy=False)
        places = integers(indices, "indices", 1)
        self._indices = places if places.dtype == np.int32 else places.clip(-1, INT32_MAX).astype(np.int32)
        self._values = np.ascontiguousarray(values, np.float32)
        if self._values.shape != places.shape:
            raise ImbfwError(f"values must have the shape of indices, {places.shape}, got {self._values.shape}.")
        self.native = _native.Csr(self._indptr, self._indices, self._values, columns)
        self.shape = (len(self._indptr) - 1, columns)
        self.device = torch.empty(0, device=device).device  # resolves "cuda" to its number

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        return self.from_csr, (self._indptr, self._indices, self._values, self.shape[1], self.device)

    def __repr__(self) -> str:
        return f"SparseMatrix(shape={self.shape}, entries={len(self._values)}, device={self.device})"

    def to_scipy(self) -> scipy.sparse.csr_array:
        """A copy."""
        return scipy.sparse.csr_array((self._values, self._indices, self._indptr), self.shape, copy=True)

    @cached_property
    def native_transpose(self) -> _native.Csr:
        return self.native.transposed()

    @cached_property
    def rectified(self) -> "SparseMatrix":
        """relu of each stored entry."""
        return self.from_csr(self._indptr, self._indices, np.maximum(self._values, 0), self.shape[1], self.device)

    @cached_property
    def entries(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The [2, entries] rows and columns and the values, on the device and in CSR order."""
        rows = np.repeat(np.arange(self.shape[0]), np.diff(self._indptr))
        places = torch.from_numpy(np.stack([rows, self._indices]))
        return places.to(self.device), torch.tensor(self._values, device=self.device)
