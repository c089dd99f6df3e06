from collections.abc import Callable
from enum import Enum
from typing import overload

from numpy import ndarray
from torch import Tensor

compiler: str

def thread_count() -> int: ...
def cpu_quota(root: str) -> int: ...
def instruction_set() -> str: ...
def instruction_sets() -> list[str]: ...

class MetricKind(Enum):
    manhattan = 0
    euclidean = 1
    cosine = 2
    minkowski = 3

class Rows:
    @overload
    def __init__(self, values: ndarray) -> None: ...
    @overload
    def __init__(self, indptr: ndarray, indices: ndarray, values: ndarray, columns: int) -> None: ...

class Index:
    def __init__(self, x: Rows, kind: MetricKind, p: float, /) -> None: ...
    def search(self, queries: Rows | None, distances: ndarray, indices: ndarray) -> None: ...

def distances(x: Rows, queries: Rows, kind: MetricKind, p: float, block: ndarray) -> None: ...
def occurrence_counts(lists: ndarray, labels: ndarray, counts: ndarray) -> None: ...
def label_histogram(indptr: ndarray, indices: ndarray, labels: ndarray, counts: ndarray) -> None: ...
def walk_trees(
    x: ndarray, roots: ndarray, children: ndarray, columns: ndarray, thresholds: ndarray, ends: ndarray, /
) -> None: ...
def sample_block(
    indptr: ndarray, indices: ndarray, outputs: ndarray, fan_out: int, seed: int
) -> tuple[ndarray, ndarray, ndarray]: ...

class cuda:
    """A submodule. Tensors are contiguous and on the stream's device."""

    build: str

    class Stream:
        def __init__(self, device: int, handle: int, scratch: int, allocate: Callable[[int], Tensor], /) -> None: ...

    class Index:
        def __init__(self, x: Tensor, kind: MetricKind, stream: cuda.Stream, /) -> None: ...
        def search(self, queries: Tensor | None, distances: Tensor, indices: Tensor, stream: cuda.Stream) -> int: ...

    @staticmethod
    def problem(device: int, /) -> str: ...
    @staticmethod
    def distances(x: Tensor, queries: Tensor, kind: MetricKind, block: Tensor, stream: cuda.Stream, /) -> None: ...
    @staticmethod
    def occurrence_counts(lists: Tensor, labels: Tensor, counts: Tensor, stream: cuda.Stream, /) -> bool: ...
    @staticmethod
    def label_histogram(
        indptr: Tensor, indices: Tensor, labels: Tensor, counts: Tensor, stream: cuda.Stream, /
    ) -> bool: ...

class Csr:
    def __init__(self, indptr: ndarray, indices: ndarray, values: ndarray, columns: int) -> None: ...
    def transposed(self) -> Csr: ...

class Dropout:
    offset: int
    tweak: int
    threshold: int
    scale: float
    def __init__(self, rate: float, seed: int, /) -> None: ...

# From here on, an array is the address of contiguous float32 values, or 0 for none.

class Attention:
    def __init__(
        self,
        heads: int,
        width: int,
        values: int,
        source_scores: int,
        target_scores: int,
        slope: float,
        dropout: Dropout,
        /,
    ) -> None: ...

def sparse_product(matrix: Csr, dropout: Dropout, dense: int, width: int, bias: int, out: int, /) -> None: ...
def column_sums(dense: int, rows: int, width: int, sums: int, /) -> None: ...
def linear(
    rows: int, inputs: int, outputs: int, x: int, weight: int, relu: bool, dropout: Dropout, bias: int, out: int, /
) -> None: ...
def linear_gradients(
    rows: int,
    inputs: int,
    outputs: int,
    x: int,
    weight: int,
    relu: bool,
    dropout: Dropout,
    given: int,
    of_x: int,
    of_weight: int,
    /,
) -> None: ...
def attend(matrix: Csr, attention: Attention, bias: int, out: int, /) -> None: ...
def attend_gradients(
    matrix: Csr,
    transpose: Csr,
    attention: Attention,
    given: int,
    of_values: int,
    of_source_scores: int,
    of_target_scores: int,
    /,
) -> None: ...
def adam(
    count: int,
    gradient: int,
    parameter: int,
    mean: int,
    variance: int,
    step_size: float,
    variance_scale: float,
    weight_decay: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    /,
) -> None: ...
