"""Muon's whole step for each member's matrix."""

import math

import numpy as np

from pipeline.model.kernels import MUON_EPSILON, NEWTON_SCHULZ, NEWTON_SCHULZ_ROUNDS
from pipeline.model.kernels.product import STRIP, multiply
from pipeline.model.kernels.runtime import helper, parallel_kernel
from pipeline.model.kernels.simd import Block

Array = np.ndarray
_LINEAR, _CUBIC, _QUINTIC = NEWTON_SCHULZ


def step(state: Array, rates: Array) -> None:
    """See `operations.muon_step`. `rates` holds the float32 constants."""
    _, members, outputs, _ = state.shape
    _step(members, state.reshape(5, members, -1), outputs, rates, STRIP)


@parallel_kernel
def _step(m: int, state: Array, outputs: int, rates: Array, strip: Block) -> None:
    l1, l2, forget_mean, _, shrink, step_size, _, forget_average = rates
    weights, gradient, mean, average = state[0, m], state[1, m], state[2, m], state[4, m]
    ahead = np.empty_like(weights)
    for i in range(len(weights)):
        g = gradient[i] + l1 * np.sign(weights[i]) + l2 * weights[i]
        moved = mean[i] + forget_mean * (g - mean[i])
        mean[i] = moved if abs(moved) > np.float32(1e-15) else np.float32(0)  # no denormal squares
        ahead[i] = mean[i] + forget_mean * (g - mean[i])
    direction = _orthogonal(ahead.reshape(outputs, -1), strip).reshape(-1)
    for i in range(len(weights)):
        gradient[i] = 0
        weights[i] = weights[i] * shrink - step_size * direction[i]
        average[i] += forget_average * (weights[i] - average[i])


@helper
def _orthogonal(matrix: Array, strip: Block) -> Array:
    """Each round multiplies the matrix by a polynomial in its Gram matrix. These commute, so the
    rounds run on small square matrices, and the wide one is touched only at either end."""
    size = len(matrix)
    room = np.zeros((4, size, size), np.float32)
    gram, factor, whole, spare = room[0], room[1], room[2], room[3]
    multiply(matrix, matrix.T, gram, strip)
    squares = MUON_EPSILON
    for i in range(size):
        squares += gram[i, i]
    _blend(gram, 1 / squares, gram, 0.0, 0.0)
    for turn in range(NEWTON_SCHULZ_ROUNDS):
        multiply(gram, gram, factor, strip)
        _blend(factor, _QUINTIC, gram, _CUBIC, _LINEAR)
        if turn == 0:
            _blend(whole, 0.0, factor, 1 / math.sqrt(squares), 0.0)
        else:
            multiply(factor, whole, spare, strip)
            whole, spare = spare, whole
        if turn < NEWTON_SCHULZ_ROUNDS - 1:
            multiply(factor, gram, spare, strip)
            multiply(spare, factor, gram, strip)
    result = np.empty_like(matrix)
    multiply(whole, matrix, result, strip)
    return result


@helper
def _blend(target: Array, own: float, other: Array, others: float, diagonal: float) -> None:
    """target = own * target + others * other + diagonal * identity."""
    for i in range(len(target)):
        for j in range(len(target)):
            target[i, j] = np.float32(own) * target[i, j] + np.float32(others) * other[i, j]
        target[i, i] += diagonal
