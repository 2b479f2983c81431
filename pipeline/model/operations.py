"""The network's hot operations, each defined in a few lines of PyTorch.

A definition is the operation's specification, its test oracle, and what runs on a GPU. For
float32 on a CPU, the kernel of the same name runs instead, unless the job is too small to
wait for it (see `kernels.runtime`). Kernels are imported late, because they import Numba.
Tokens are [members, cells, d].
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pipeline.model.kernels import MUON_EPSILON, NEWTON_SCHULZ, NEWTON_SCHULZ_ROUNDS, NORM_EPSILON
from pipeline.model.kernels.runtime import FEW_CELLS, wants_kernel, without_waiting

_kernels_allowed = ContextVar("kernels_allowed", default=True)
_WIDEST_FEED_FORWARD = 28  # wider tokens outgrow the registers, and BLAS does better


@dataclass
class Cells:
    """Where a batch's tokens belong: its observed cells, then one missing token per feature."""

    source: np.ndarray  # [rows, features]: the token that stands at each place
    slots: np.ndarray  # [positions, lanes]: tokens as the attention kernel tiles them
    tiles: np.ndarray  # [tiles + 1]: where each tile starts in `slots`
    observed: int
    device: torch.device

    @cached_property
    def places(self) -> Tensor:
        return to_device(self.source, self.device).long()

    @cached_property
    def observed_places(self) -> Tensor:
        """For each observed cell, its index in the flattened [rows, features]."""
        return to_device(np.argsort(self.source, axis=None)[: self.observed], self.device)

    @property
    def present(self) -> Tensor:
        return self.places < self.observed

    def placed(self, x: Tensor) -> Tensor:
        """Tokens -> [members, rows, features, d]."""
        return x[:, self.places]

    def observed_tokens(self, by_place: Tensor) -> Tensor:
        """[members, rows * features, d] -> tokens, with zeros for the missing ones."""
        missing = self.source.shape[1]
        return functional.pad(by_place[:, self.observed_places], (0, 0, 0, missing))

    def side_by_side(self, x: Tensor, weights: np.ndarray) -> Tensor:
        """Tokens, each times its weight [rows, features] -> [members, rows, features * d]."""
        x = lookup(x, self.source.reshape(-1, 1), weights.reshape(-1, 1))
        return x.view(len(x), len(weights), -1)


@dataclass
class EveryCell:
    """As `Cells`, where each place has a token of its own. Only the definitions take it."""

    present: Tensor  # [rows, features]

    def placed(self, x: Tensor) -> Tensor:
        return x.unflatten(1, self.present.shape)

    def observed_tokens(self, by_place: Tensor) -> Tensor:
        return by_place.masked_fill(~self.present.reshape(-1, 1), 0)

    def side_by_side(self, x: Tensor, weights: Tensor) -> Tensor:
        return (self.placed(x) * weights[..., None]).flatten(2)


Layout = Cells | EveryCell


def lookup(table: Tensor, rows: np.ndarray, weights: np.ndarray) -> Tensor:
    """Weighted sums of rows of `table` [members, rows, d]. The others are [sums, terms]."""
    if _use_kernel(table, len(rows)):
        from pipeline.model.kernels import lookup as kernel

        with without_waiting():
            return _run(kernel, (table,), rows, weights)
    terms = table[:, to_device(rows, table.device).long()]
    return (terms * to_device(weights, table.device)[..., None]).sum(2)


def norm(x: Tensor, affine: Tensor) -> Tensor:
    """Layer normalization. `affine` is [members, 2, d]: the gain, then the shift."""
    if _use_kernel(x, x.shape[1]):
        from pipeline.model.kernels import norm as kernel

        with without_waiting():
            return _run(kernel, (x, affine))
    standard = functional.layer_norm(x, x.shape[-1:], eps=NORM_EPSILON)
    return standard * affine[:, :1] + affine[:, 1:]


def attention_sublayer(
    x: Tensor, norms: Tensor, projections: Tensor, cells: Layout, heads: int, keep: Tensor | None
) -> Tensor:
    """norm2(x + keep * attention(norm1(x))), where `keep` is dropout's mask."""
    if isinstance(cells, Cells) and _use_kernel(x, x.shape[1]):
        from pipeline.model.kernels import attention as kernel

        mask = np.empty((len(x), 0, 0), np.float32) if keep is None else keep.numpy()
        memo = kernel.new_memo(x.detach().numpy(), cells.slots, torch.is_grad_enabled())
        layout = cells.slots, cells.tiles, cells.observed
        with without_waiting():
            return _run(kernel, (x, norms, projections), mask, memo, *layout, heads)
    attended = attention(norm(x, norms[:, 0]), projections, cells, heads)
    return norm(x + (attended if keep is None else attended * keep), norms[:, 1])


def attention(x: Tensor, projections: Tensor, cells: Layout, heads: int) -> Tensor:
    """Attention among each row's observed cells. Missing tokens get zeros.

    `projections` is [members, 4, d, d]: query, key, value and output, each [out, in].
    """
    members, _, d = x.shape
    width = d // heads
    # CUDA's fused attention, which never stores the scores, wants four dimensions and heads whose
    # width is a multiple of 4. Zeros fill them up, and change no score.
    filling = (0, -width % 4)

    def by_head(matrix: Tensor) -> Tensor:
        """[members * rows, heads, features, width]"""
        placed = cells.placed((x @ matrix.mT).relu()).flatten(0, 1)
        return functional.pad(placed.unflatten(-1, (heads, width)), filling).transpose(1, 2)

    query, key, value = (by_head(projections[:, i]) for i in range(3))
    present = cells.present.repeat(members, 1)[:, None, None]
    mixed = functional.scaled_dot_product_attention(query, key, value, present, scale=width**-0.5)
    by_place = mixed[..., :width].transpose(1, 2).reshape(members, -1, d)
    return (cells.observed_tokens(by_place) @ projections[:, 3].mT).relu()


def feed_forward(x: Tensor, w_in: Tensor, b_in: Tensor, w_out: Tensor, b_out: Tensor) -> Tensor:
    """Both matrices are [members, hidden, d]; `b_in` is [members, hidden, 1]."""
    if x.shape[2] <= _WIDEST_FEED_FORWARD and _use_kernel(x, x.shape[1]):
        from pipeline.model.kernels import feed_forward as kernel

        with without_waiting():
            return _run(kernel, (x, w_in, b_in, w_out, b_out))
    return torch.baddbmm(b_out, torch.baddbmm(b_in.mT, x, w_in.mT).relu_(), w_out)


def dense(
    x: Tensor, weight: Tensor, bias: Tensor, relu: bool = False, keep: Tensor | None = None
) -> Tensor:
    """[members, rows, inputs] -> [members, rows, outputs]. `weight` is [members, outputs, inputs],
    `bias` is [members, outputs, 1], and dropout's mask `keep` is [rows, outputs]."""
    members, rows, outputs = *x.shape[:2], weight.shape[1]
    if _use_kernel(x, rows):
        from pipeline.model.kernels import dense as kernel

        mask = np.ones((1, outputs), np.float32) if keep is None else keep.numpy()
        result = np.empty((members, rows, outputs), np.float32)
        with without_waiting():
            return _run(kernel, (x, weight, bias), 0 if relu else -np.inf, mask, result)
    y = torch.baddbmm(bias.mT, x, weight.mT)
    y = y.relu() if relu else y
    return y if keep is None else y * keep


class AdamRates(NamedTuple):
    l1: float
    l2: float
    forget_mean: float
    forget_square: float
    shrink: float
    step_size: float
    epsilon: float
    forget_average: float


def adam_step(state: Tensor, rates: AdamRates) -> None:
    """Update `state` [5, weights] in place: AdamW with penalties, then the moving average."""
    if _use_kernel(state, state.shape[1]):
        from pipeline.model.kernels import adam as kernel

        with without_waiting():
            return kernel.step(state.numpy(), np.array(rates, np.float32))
    weights, gradient, mean, square, average = state
    gradient += rates.l1 * weights.sign() + rates.l2 * weights
    mean.lerp_(gradient, rates.forget_mean)
    square.lerp_(gradient.square(), rates.forget_square)
    weights.mul_(rates.shrink).addcdiv_(mean, square.sqrt() + rates.epsilon, value=-rates.step_size)
    average.lerp_(weights, rates.forget_average)
    gradient.zero_()


def muon_step(state: Tensor, rates: AdamRates) -> None:
    """As `adam_step` for matrices, [5, members, outputs, inputs], but by Muon: the step is the
    gradient's momentum with its singular values brought near 1, so weak directions move too."""
    if _use_kernel(state, state[0].numel()):
        from pipeline.model.kernels import muon as kernel

        with without_waiting():
            return kernel.step(state.numpy(), np.array(rates, np.float32))
    weights, gradient, mean, _, average = state
    gradient += rates.l1 * weights.sign() + rates.l2 * weights
    mean.lerp_(gradient, rates.forget_mean)
    step = mean.lerp(gradient, rates.forget_mean)
    step /= (step.square().sum((1, 2), keepdim=True) + MUON_EPSILON).sqrt()
    linear, cubic, quintic = NEWTON_SCHULZ
    for _ in range(NEWTON_SCHULZ_ROUNDS):
        gram = step @ step.mT
        step = torch.baddbmm(
            step, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), step, beta=linear
        )
    weights.mul_(rates.shrink).sub_(step, alpha=rates.step_size)
    average.lerp_(weights, rates.forget_average)
    gradient.zero_()


@contextmanager
def without_kernels() -> Iterator[None]:
    """Run the PyTorch definitions on the CPU too."""
    token = _kernels_allowed.set(False)
    try:
        yield
    finally:
        _kernels_allowed.reset(token)


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    if device.type == "cuda":  # from pinned memory, the copy does not wait for the GPU
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def _use_kernel(x: Tensor, cells: int) -> bool:
    is_possible = _kernels_allowed.get() and x.is_cpu and x.dtype is torch.float32
    return is_possible and wants_kernel(is_large=torch.is_grad_enabled() or cells > FEW_CELLS)


def _run(kernel: Any, tensors: tuple[Tensor, ...], *constants: Any) -> Tensor:
    if torch.is_grad_enabled():
        return _Kernel.apply(kernel, constants, *tensors)
    return torch.from_numpy(kernel.forward(*_arrays(tensors), *constants))


def _arrays(tensors: tuple[Tensor, ...]) -> list[np.ndarray]:
    return [tensor.contiguous().numpy() for tensor in tensors]


class _Kernel(torch.autograd.Function):
    """Joins a kernel module's `forward` and `backward` to autograd."""

    @staticmethod
    def forward(context: Any, kernel: Any, constants: tuple[Any, ...], *tensors: Tensor) -> Tensor:
        context.kernel = kernel
        context.arguments = (*_arrays(tensors), *constants)
        return torch.from_numpy(kernel.forward(*context.arguments))

    @staticmethod
    def backward(context: Any, *gradient: Tensor) -> Any:
        gradients = context.kernel.backward(gradient[0].contiguous().numpy(), *context.arguments)
        return None, None, *map(torch.from_numpy, gradients)
