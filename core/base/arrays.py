"""Array types, small operations on them, and the one rule for when features are stored sparse."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

type Floats = NDArray[np.floating]
type Integers = NDArray[np.integer]
type Matrix = Any  # a 2-D float32 or float64 array, or a scipy CSR array of those
type Arrays = dict[str, NDArray[Any]]

MOSTLY_ZERO = 0.5  # the share of non-zero values below which a matrix or a column counts as sparse


def compact(features: Any) -> Matrix:
    """Floating-point features: canonical CSR if they are mostly zero, else dense, however they arrive."""
    features = sparse.csr_array(features) if sparse.issparse(features) else np.asarray(features)
    if features.dtype not in (np.float32, np.float64):
        features = features.astype(np.result_type(features.dtype, np.float32))
    if sparse.issparse(features) and not (features.has_canonical_format and features.data.all()):
        features = features.copy()
        features.sum_duplicates()
        features.eliminate_zeros()
    if np.count_nonzero(stored_values(features)) < MOSTLY_ZERO * features.shape[0] * features.shape[1]:
        return sparse.csr_array(features)
    return np.ascontiguousarray(dense(features))


def dense(values: Any) -> NDArray[Any]:
    return values.toarray() if sparse.issparse(values) else np.asarray(values)


def stored_values(features: Matrix) -> Floats:
    return features.data if sparse.issparse(features) else features


def ratio(part: Integers | Floats, whole: Integers | Floats) -> Floats:
    """0 where the whole is 0."""
    return part / np.where(whole == 0, 1, whole)


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def unprefixed(prefix: str, arrays: Arrays) -> Arrays:
    """Those that `prefixed` named so."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def pack(name: str, matrix: Matrix) -> Arrays:
    """A dense or sparse matrix as named arrays."""
    if not sparse.issparse(matrix):
        return {name: matrix}
    return {f"{name}.{part}": np.asarray(getattr(matrix, part)) for part in ("data", "indices", "indptr", "shape")}


def unpack(name: str, arrays: Arrays) -> Matrix:
    if name in arrays:
        return arrays[name]
    parts = tuple(arrays[f"{name}.{part}"] for part in ("data", "indices", "indptr"))
    return sparse.csr_array(parts, shape=tuple(arrays[f"{name}.shape"]))


def stack_rows(matrices: list[Matrix]) -> Matrix:
    """Sparse if the first is."""
    if sparse.issparse(matrices[0]):
        return sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], format="csr")
    return np.concatenate([dense(matrix) for matrix in matrices])


def blocks(n_rows: int, row_size: int, block_size: int) -> list[slice]:
    """Runs of rows that each take about `block_size` numbers."""
    step = max(block_size // max(row_size, 1), 1)
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
