"""Each cell's contribution to a prediction, by asking the model without it."""

import math
from collections.abc import Callable

import numpy as np

from pipeline.predictor.encoding import NOT_ASKED

Predict = Callable[[np.ndarray], np.ndarray]
_CELLS_A_BATCH = 4_000_000


def shapley_values(
    predict: Predict, values: np.ndarray, counted: np.ndarray, orders: int
) -> tuple[np.ndarray, np.ndarray]:
    """An empty row's probabilities, and what each cell adds to them: [rows, features, classes].

    Only the cells that `counted` marks take part. A cell that is left out counts as not asked.
    Exact for a row with so few cells that all subsets cost no more than twice the sampling.
    Otherwise the mean over `orders` random orders of revealing the cells, half of them reversals.
    The orders depend on the number of cells alone, so no row affects another.
    """
    empty = predict(np.full((1, values.shape[1]), NOT_ASKED))[0]
    result = np.zeros((*values.shape, len(empty)))
    counts = counted.sum(1)
    for count in np.unique(counts[counts > 0]).tolist():
        exact = 2**count <= 2 * orders * count
        shown, weights = _all_subsets(count) if exact else _sampled_subsets(count, orders)
        alike = np.flatnonzero(counts == count)
        step = max(1, _CELLS_A_BATCH // (len(shown) * values.shape[1]))
        for start in range(0, len(alike), step):
            rows = alike[start : start + step]
            columns = np.nonzero(counted[rows])[1].reshape(len(rows), count)
            place = (counted[rows].cumsum(1) - 1).clip(0)  # each feature's place among the cells
            probes = np.where(shown[:, place], values[rows], NOT_ASKED)  # [subsets, rows, features]
            gains = (
                predict(probes.reshape(-1, values.shape[1])).reshape(len(shown), len(rows), -1)
                - empty
            )
            result[rows[:, None], columns] = np.tensordot(weights, gains, (0, 0)).swapaxes(0, 1)
    return empty, result


def _all_subsets(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Subsets [subsets, cells], and the weight of each one's prediction in each cell's value."""
    shown = (np.arange(1, 2**count)[:, None] >> np.arange(count)) % 2 == 1
    chance = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)] + [0])
    sizes = shown.sum(1, keepdims=True)
    return shown, np.where(shown, chance[sizes - 1], -chance[sizes])


def _sampled_subsets(count: int, orders: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(count)
    turns = np.array([rng.permutation(count) for _ in range(math.ceil(orders / 2))])
    turns = np.concatenate([turns, count - 1 - turns])[:, None]  # [orders, 1, cells]
    step = np.arange(count)[:, None]
    weights = ((turns == step).astype(np.float32) - (turns == step + 1)) / np.float64(len(turns))
    return (turns <= step).reshape(-1, count), weights.reshape(-1, count)
