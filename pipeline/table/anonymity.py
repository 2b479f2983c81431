"""Summaries of a column that single out no row. A model is shared far more widely than its data."""

import math

import numpy as np

FEWEST_ROWS = 2  # a value that fewer rows hold is never stored
_POOL = 3


def bounds(values: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """The range of sorted distinct values. An end that one row holds is moved to a round number.

    >>> bounds(np.array([23.0, 40.0, 87.0]), np.array([1, 5, 1]))
    (20.0, 90.0)
    """
    low, high = float(values[0]), float(values[-1])
    reach = (high - low) / 2 or abs(high) or 1
    return (
        low if counts[0] >= FEWEST_ROWS else -_round_above(-low, reach),
        high if counts[-1] >= FEWEST_ROWS else _round_above(high, reach),
    )


def pooled(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted distinct values and their counts, with the same spread but no row's own value.

    Values that occur once give way to the means of threes, and the ends to `bounds`.
    """
    if len(values) == 0:
        return values, counts
    shared = counts >= FEWEST_ROWS
    lone = values[~shared].astype(np.float64)
    pools = len(lone) // _POOL
    pool = np.arange(len(lone) if pools else 0) * pools // max(len(lone), 1)
    sizes = np.bincount(pool)
    means = np.bincount(pool, lone[: len(pool)] / sizes[pool])
    ends = np.array(bounds(values, counts))[~shared[[0, -1]]]
    merged, places = np.unique(np.concatenate([values[shared], means, ends]), return_inverse=True)
    weights = np.concatenate([counts[shared], sizes, np.ones(len(ends))])
    return merged, np.bincount(places, weights)


def _round_above(value: float, reach: float) -> float:
    """The next round number, no further than `reach` and not across zero."""
    step = 10.0 ** math.floor(math.log10(max(min(reach, abs(value) or reach), 1e-300)))
    above = float(f"{(math.floor(value / step + 1e-9) + 1) * step:.15g}")
    return max(above, math.nextafter(value, math.inf))
