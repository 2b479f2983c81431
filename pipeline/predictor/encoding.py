"""What is learned about each feature before training: its scale, or its categories."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from pipeline.model.kernels.packing import rescale
from pipeline.table.anonymity import FEWEST_ROWS, pooled
from pipeline.table.cells import match_categories
from pipeline.table.schema import Features

# Among encoded values, NaN is a blank, and this is a cell that is absent on purpose.
NOT_ASKED = np.float32("inf")
_KNOTS = 256
_MAX_CATEGORIES = 10_000
_LARGEST = 1e307  # so that differences stay finite


@dataclass
class Scale:
    """A rising piecewise-linear map, flat beyond its ends."""

    inputs: np.ndarray
    outputs: np.ndarray


@dataclass
class Encoding:
    features: list[Scale | list[str]]
    missing_rates: list[float]
    ranges: list[tuple[float, float] | None]

    @classmethod
    def learn(cls, features: Features, scaling: str) -> "Encoding":
        """Learn from the observed cells alone, and keep nothing that only one row holds."""
        encoding = cls([], [], [])
        for i, column in enumerate(features.values.T):
            values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
            encoding.missing_rates.append(1 - int(counts.sum()) / len(column))
            if i in features.categories:
                commonest = np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES]
                kept = np.sort(values[commonest[counts[commonest] >= FEWEST_ROWS]])
                encoding.features.append([features.categories[i][int(code)] for code in kept])
                encoding.ranges.append(None)
            else:
                knots, weights = pooled(values.clip(-_LARGEST, _LARGEST), counts)
                encoding.features.append(_scale(knots, weights, scaling))
                encoding.ranges.append((float(knots[0]), float(knots[-1])) if len(knots) else None)
        return encoding

    @property
    def categories(self) -> list[int | None]:
        """The number of categories of each feature; None for a numeric one."""
        return [None if isinstance(known, Scale) else len(known) for known in self.features]

    def encode(self, features: Features) -> np.ndarray:
        """Scaled values and category numbers as float32. What training never saw becomes NaN."""
        encoded = np.empty(features.values.shape[::-1], np.float32)
        for i, (known, column) in enumerate(zip(self.features, features.values.T, strict=True)):
            if isinstance(known, Scale):
                encoded[i] = rescale(np.ascontiguousarray(column), known.inputs, known.outputs)
            else:
                places = match_categories(features.categories[i], known)
                numbers = np.array([np.nan if place < 0 else place for place in [*places, -1]])
                encoded[i] = numbers[np.fmax(column, -1).astype(np.intp)]
        encoded[list(features.absent)] = NOT_ASKED
        return np.ascontiguousarray(encoded.T)


def by_frequency(column: np.ndarray) -> np.ndarray:
    """An encoded categorical column's categories, commonest first."""
    return np.argsort(-np.bincount(column[~np.isnan(column)].astype(int)), kind="stable")


def mid_ranks(counts: np.ndarray) -> np.ndarray:
    """For sorted distinct values with these counts, the share of cells below each one's middle."""
    return np.asarray((counts.cumsum() - counts / 2) / counts.sum())


def _scale(values: np.ndarray, counts: np.ndarray, scaling: str) -> Scale:
    if len(values) < 2:
        return Scale(values, np.zeros(len(values)))
    if scaling == "minmax":  # linear to two ranges beyond either end
        low, high = values[0], values[-1]
        return Scale(np.array([3 * low - 2 * high, 3 * high - 2 * low]), np.array([-2.0, 3.0]))
    ranks = mid_ranks(counts)
    # Knots are spread over the cells and over the distinct values, so a spike cannot take them all.
    spread = (ranks + mid_ranks(np.ones(len(values)))) / 2
    knots = np.unique(np.searchsorted(spread, np.linspace(0, 1, _KNOTS)).clip(max=len(values) - 1))
    return Scale(values[knots], np.array([NormalDist().inv_cdf(rank) for rank in ranks[knots]]))
