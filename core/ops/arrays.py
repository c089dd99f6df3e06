"""Between a caller's containers and the plain arrays that kernels read, without importing torch or scipy."""

import operator
import sys
from typing import Any

import numpy as np

from imbfw.core.base.errors import ImbfwError

type Array = Any
"""A numpy array or a torch tensor; where an op says so, also a scipy sparse matrix."""

INT32_MAX = 2**31 - 1


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_sparse(value: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


def in_kind(result: Array, like: Array) -> Array:
    """The result as a tensor on the device of `like` if that is a tensor, or else on the host."""
    if is_tensor(like):
        return sys.modules["torch"].as_tensor(result, device=like.device)
    return result.numpy(force=True) if is_tensor(result) else result


def whole_number(value: Any, name: str, lowest: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ImbfwError(f"{name} must be a whole number, got {value!r}.") from None
    if not lowest <= number <= INT32_MAX:
        raise ImbfwError(f"{name} must be at least {lowest} and below 2**31, got {number}.")
    return number


def integers(value: Array, name: str, dimensions: int) -> np.ndarray:
    """A contiguous array of int32 if that is what came, or else of int64."""
    array = _as_numpy(value, name)
    _check(array, name, dimensions, "biu" if array.size else "biuf", "integers")
    if array.dtype == np.uint64:  # a plain cast would turn the largest value into -1, which means unlabelled
        array = np.minimum(array, np.iinfo(np.int64).max)
    return _plain(array, np.int32 if array.dtype == np.int32 else np.int64)


def real_matrix(value: Array, name: str, *, copy: bool = False) -> Array:
    """A contiguous float32 or float64 array, or for sparse input a canonical float64 CSR matrix."""
    if is_sparse(value):
        return canonical_csr(value, name, np.float64)
    array = _as_numpy(value, name)
    _check(array, name, 2, "biuf", "real numbers")
    return _plain(array, np.float32 if np.can_cast(array.dtype, np.float32) else np.float64, copy)


def canonical_csr(matrix: Array, name: str, dtype: type) -> Array:
    """A checked CSR copy whose rows have rising columns and no repeats."""
    _check(matrix, name, 2, "biuf", "real numbers")
    if max(matrix.shape) > INT32_MAX:
        raise ImbfwError(f"{name} must have fewer than 2**31 rows and columns, got shape {matrix.shape}.")
    try:
        copy = matrix.copy()
        if hasattr(copy, "check_format"):  # scipy's own conversions trust the indices
            copy.check_format(full_check=True)
        csr = sys.modules["scipy.sparse"].csr_array(copy)
    except ValueError as error:
        raise ImbfwError(f"{name} is not a valid sparse matrix: {error}.") from None
    csr.sum_duplicates()
    return csr.astype(dtype, copy=False)


def _as_numpy(value: Array, name: str) -> np.ndarray:
    try:
        if not is_tensor(value):
            return np.asarray(value)
        narrow = value.is_floating_point() and value.element_size() < 4  # numpy has no bfloat16
        return (value.float() if narrow else value).numpy(force=True)
    except (TypeError, ValueError) as error:
        raise ImbfwError(f"{name} must be a dense, rectangular array: {error}") from None


def _check(array: Array, name: str, dimensions: int, kinds: str, meaning: str) -> None:
    if array.ndim != dimensions:
        raise ImbfwError(f"{name} must be {dimensions}-dimensional, got shape {array.shape}.")
    if array.dtype.kind not in kinds:
        raise ImbfwError(f"{name} must hold {meaning}, got {array.dtype}.")


def _plain(array: np.ndarray, dtype: type, copy: bool = False) -> np.ndarray:
    return np.array(array, dtype, order="C", copy=True if copy or not array.flags.aligned else None)
