"""A linear layer, with its ReLU and dropout if it is a hidden one."""

import numpy as np

from pipeline.model.kernels.product import STRIP, multiply
from pipeline.model.kernels.runtime import parallel_kernel
from pipeline.model.kernels.simd import Block

Array = np.ndarray


def forward(x: Array, weight: Array, bias: Array, floor: float, keep: Array, y: Array) -> Array:
    """Fills `y`, which the backward pass reads. `floor` is 0 for a ReLU, or else minus infinity."""
    _forward(len(x), x, weight, bias, np.float32(floor), keep, y, STRIP)
    return y


def backward(
    dy: Array, x: Array, weight: Array, bias: Array, floor: float, keep: Array, y: Array
) -> tuple[Array, ...]:
    gradients = np.empty_like(x), np.empty_like(weight), np.zeros_like(bias)
    _backward(len(x), dy, x, weight, np.float32(floor), keep, y, *gradients, STRIP)
    return gradients


@parallel_kernel
def _forward(
    m: int, x: Array, weight: Array, bias: Array, floor: float, keep: Array, y: Array, strip: Block
) -> None:
    multiply(x[m], weight[m].T, y[m], strip)
    shifts = bias[m].reshape(-1)
    for row in range(y.shape[1]):
        own, kept = y[m, row], keep[row % len(keep)]
        for unit in range(len(own)):
            value = own[unit] + shifts[unit]
            own[unit] = (floor if value < floor else value) * kept[unit]


@parallel_kernel
def _backward(
    m: int, dy: Array, x: Array, weight: Array, floor: float, keep: Array, y: Array,
    dx: Array, dweight: Array, dbias: Array, strip: Block,
) -> None:  # fmt: skip
    passed, dshifts = np.empty(y.shape[1:], np.float32), dbias[m].reshape(-1)
    for row in range(len(passed)):
        own, given, output, kept = passed[row], dy[m, row], y[m, row], keep[row % len(keep)]
        for unit in range(len(own)):
            own[unit] = given[unit] * kept[unit] * np.float32(output[unit] > floor)
        for unit in range(len(own)):
            dshifts[unit] += own[unit]
    multiply(passed.T, x[m], dweight[m], strip)
    multiply(passed, weight[m], dx[m], strip)
