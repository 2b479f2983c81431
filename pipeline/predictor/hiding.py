"""NAIM's regularizer: hiding a random number of a row's observed values."""

import numpy as np

from pipeline.model.kernels import packing


def hide_at_random(values: np.ndarray, probability: float, rng: np.random.Generator) -> np.ndarray:
    """A copy in which, with this probability, a row of v > 2 values loses 1 to v - 2 of them."""
    observed = values.shape[1] - np.isnan(values).sum(1)
    picked = (observed > 2) & (rng.random(len(values)) < probability)
    wanted = picked * (1 + (rng.random(len(values)) * (observed - 2)).astype(np.int64))
    result = values.copy()
    packing.hide(result, wanted, rng.random(values.shape, np.float32))
    return result
