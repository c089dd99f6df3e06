"""The optimiser. torch.optim takes over a second to import, and longer per step than a small graph's layers."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from imbfw import _native
from imbfw.core.base.errors import ImbfwError

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8


@dataclass
class _State:
    parameter: Tensor
    mean: Tensor
    variance: Tensor
    steps: int = 0


class Adam:
    """Adam (Kingma and Ba, 2015) with L2 weight decay, as torch.optim.Adam computes it. `lr` may be set at any time."""

    def __init__(self, parameters: Iterable[Tensor], lr: float = 1e-3, weight_decay: float = 0.0) -> None:
        if not (lr >= 0 and weight_decay >= 0):
            raise ImbfwError(f"lr and weight_decay must be at least 0, got {lr} and {weight_decay}.")
        self.lr, self.weight_decay = lr, weight_decay
        self._states = [_State(each, each.new_zeros(each.shape), each.new_zeros(each.shape)) for each in parameters]

    def step(self) -> None:
        """Update each parameter that has a gradient, and clear that gradient."""
        for state in self._states:
            if (gradient := state.parameter.grad) is not None:
                self._update(state, gradient)
                state.parameter.grad = None

    def _update(self, state: _State, gradient: Tensor) -> None:
        parameter, mean, variance = state.parameter, state.mean, state.variance
        state.steps += 1
        step_size, variance_scale = self.lr / (1 - _BETA1**state.steps), 1 / (1 - _BETA2**state.steps)
        count = mean.numel()
        if _is_native(parameter, count) and _is_native(gradient, count) and _is_native(mean, count):
            arrays = gradient.data_ptr(), parameter.data_ptr(), mean.data_ptr(), variance.data_ptr()
            _native.adam(count, *arrays, step_size, variance_scale, self.weight_decay, _BETA1, _BETA2, _EPSILON)
            torch.autograd.graph.increment_version(parameter)
            return
        with torch.no_grad():
            gradient = gradient.add(parameter, alpha=self.weight_decay)
            mean.lerp_(gradient, 1 - _BETA1)
            variance.lerp_(gradient.square(), 1 - _BETA2)
            parameter.addcdiv_(mean, (variance * variance_scale).sqrt_().add_(_EPSILON), value=-step_size)


def _is_native(tensor: Tensor, count: int) -> bool:
    return tensor.dtype is torch.float32 and tensor.is_cpu and tensor.is_contiguous() and tensor.numel() == count
