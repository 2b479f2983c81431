"""One pass over all weights for the whole optimizer step."""

import math

import numpy as np

from pipeline.model.kernels.runtime import parallel_kernel, shard_count

Array = np.ndarray


def step(state: Array, rates: Array) -> None:
    """See `operations.adam_step`. `rates` holds the float32 constants."""
    shards = shard_count(1, state.shape[1] // 4096)
    _step(shards, state, rates, shards)


@parallel_kernel
def _step(shard: int, state: Array, rates: Array, shards: int) -> None:
    l1, l2, forget_mean, forget_square, shrink, step_size, epsilon, forget_average = rates
    own = slice(state.shape[1] * shard // shards, state.shape[1] * (shard + 1) // shards)
    weights, gradient, mean = state[0][own], state[1][own], state[2][own]
    square, average = state[3][own], state[4][own]
    for i in range(len(weights)):
        g = gradient[i] + l1 * np.sign(weights[i]) + l2 * weights[i]
        gradient[i] = 0
        m = mean[i] + forget_mean * (g - mean[i])
        s = square[i] + forget_square * (g * g - square[i])
        # Unused rows decay for ever, and denormal numbers are slow.
        mean[i] = m if abs(m) > np.float32(1e-25) else np.float32(0)
        square[i] = max(s, np.float32(1e-30))
        weights[i] = weights[i] * shrink - step_size * m / (np.float32(math.sqrt(s)) + epsilon)
        average[i] += forget_average * (weights[i] - average[i])
