"""One pass over all weights for the whole optimizer step."""

import math

import numpy as np
from numba import prange

from pipeline.model.kernels.runtime import parallel_kernel

Array = np.ndarray


@parallel_kernel
def step(
    weights: Array, gradient: Array, mean: Array, square: Array, average: Array, rates: Array
) -> None:
    """See `operations.adam_step`. Arrays are flat; `rates` holds the float32 constants."""
    l1, l2, forget_mean, forget_square, shrink, step_size, epsilon, forget_average = rates
    for i in prange(len(weights)):
        g = gradient[i] + l1 * np.sign(weights[i]) + l2 * weights[i]
        gradient[i] = 0
        m = mean[i] + forget_mean * (g - mean[i])
        s = square[i] + forget_square * (g * g - square[i])
        # Unused rows decay for ever, and denormal numbers are slow.
        mean[i] = m if abs(m) > np.float32(1e-25) else np.float32(0)
        square[i] = max(s, np.float32(1e-30))
        weights[i] = weights[i] * shrink - step_size * m / (np.float32(math.sqrt(s)) + epsilon)
        average[i] += forget_average * (weights[i] - average[i])
