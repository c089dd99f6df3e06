"""The differentiable ops that graph layers are made of.

On CPU float32 they run fused native kernels, whose results and gradients have the same bits for any thread count.
Dropout keeps an entry by a hash of `seed` and the entry's place, and scales it by 1 / (1 - dropout).
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from imbfw._native import Dropout
from imbfw.core.base.errors import ImbfwError
from imbfw.core.ops import fused, plain
from imbfw.core.ops.sparse import SparseMatrix

_NO_DROPOUT = Dropout(0.0, 0)


def propagate(matrix: SparseMatrix, dense: Tensor, bias: Tensor | None = None) -> Tensor:
    """matrix @ dense + bias."""
    return _sparse_product(_sparse(matrix), dense, "dense", bias, _NO_DROPOUT)


def linear(
    x: Tensor | SparseMatrix,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    relu: bool = False,
    dropout: float = 0.0,
    seed: int = 0,
) -> Tensor:
    """dropout(relu(x) if relu else x) @ weight + bias, for x [rows, inputs] and weight [inputs, outputs]."""
    mask = _dropout(dropout, seed)
    if isinstance(x, SparseMatrix):
        return _sparse_product(x.rectified if relu else x, weight, "weight", bias, mask)
    _, inputs = _shape(x, "x", None, None)
    _, outputs = _shape(weight, "weight", inputs, None)
    return _run(fused.Linear, plain.linear, x.device, (x, weight, _bias(bias, outputs)), bool(relu), mask)


def attend(
    matrix: SparseMatrix,
    values: Tensor,
    source_scores: Tensor,
    target_scores: Tensor,
    bias: Tensor | None = None,
    *,
    slope: float = 0.2,
    dropout: float = 0.0,
    seed: int = 0,
) -> Tensor:
    """Graph attention (Veličković et al., 2018) over the stored entries of `matrix` [targets, sources].

    For each head, out[i] = Σ_j dropout(softmax_j(leaky_relu(source_scores[j] + target_scores[i]))) values[j].
    `values` is [sources, heads, width], the scores are [sources, heads] and [targets, heads], and the result is
    [targets, heads * width]. A target with no entries gets the bias alone.
    """
    targets, sources = _sparse(matrix).shape
    _, heads, width = _shape(values, "values", sources, None, None)
    _shape(source_scores, "source_scores", sources, heads)
    _shape(target_scores, "target_scores", targets, heads)
    tensors = (values, source_scores, target_scores, _bias(bias, heads * width))
    return _run(fused.Attend, plain.attend, matrix.device, tensors, matrix, float(slope), _dropout(dropout, seed))


def _sparse_product(matrix: SparseMatrix, dense: Tensor, name: str, bias: Tensor | None, mask: Dropout) -> Tensor:
    _, width = _shape(dense, name, matrix.shape[1], None)
    return _run(fused.SparseProduct, plain.sparse_product, matrix.device, (dense, _bias(bias, width)), matrix, mask)


def _run(
    native: Any, fallback: Callable[..., Tensor], device: torch.device, tensors: tuple[Any, ...], *constants: Any
) -> Tensor:
    dtype, tracked = tensors[0].dtype, False
    for tensor in tensors:
        if tensor is None:
            continue
        if tensor.dtype is not dtype or tensor.device != device or not dtype.is_floating_point:
            raise ImbfwError(
                f"The tensors must all be on {device} and of one floating-point type, "
                f"but one is {tensor.dtype} on {tensor.device}, and the first is {dtype}."
            )
        tracked = tracked or tensor.requires_grad
    if dtype is not torch.float32 or not tensors[0].is_cpu:
        return fallback(*tensors, *constants)
    run = native.apply if tracked and torch.is_grad_enabled() else native.compute
    return run(*[tensor if tensor is None else tensor.contiguous() for tensor in tensors], *constants)


def _shape(tensor: Tensor, name: str, *expected: int | None) -> torch.Size:
    """The tensor's shape, checked; None stands for any size."""
    if not isinstance(tensor, Tensor) or tensor.layout is not torch.strided:
        raise ImbfwError(f"{name} must be a dense torch tensor, got {type(tensor).__name__}.")
    shape = tensor.shape
    if len(shape) == len(expected):
        for size, wanted in zip(shape, expected, strict=True):
            if wanted is not None and size != wanted:
                break
        else:
            return shape
    sizes = ", ".join("any" if size is None else str(size) for size in expected)
    raise ImbfwError(f"{name} must have shape [{sizes}], got {list(shape)}.")


def _bias(bias: Tensor | None, width: int) -> Tensor | None:
    if bias is not None:
        _shape(bias, "bias", width)
    return bias


def _sparse(matrix: SparseMatrix) -> SparseMatrix:
    if not isinstance(matrix, SparseMatrix):
        raise ImbfwError(f"matrix must be an imbfw.ops.SparseMatrix, got {type(matrix).__name__}.")
    return matrix


def _dropout(rate: float, seed: int) -> Dropout:
    if not 0 <= rate < 1:
        raise ImbfwError(f"dropout must be at least 0 and below 1, got {rate}.")
    return Dropout(float(rate), int(seed) % 2**64) if rate else _NO_DROPOUT
