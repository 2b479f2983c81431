"""The steps from a table's values to tokens: scaling, hiding, packing and finding table rows.

They are loops even where NumPy has a function, which Numba would take longer to compile.
"""

import math

import numpy as np

from pipeline.model.kernels.processor import LANES
from pipeline.model.kernels.runtime import FEW_CELLS, FEW_ROWS, helper, kernel, plain_up_to

Array = np.ndarray


@helper
def _interpolate(x: float, xs: Array, ys: Array) -> float:
    """As `numpy.interp`. Counting the knots below x vectorizes, so it beats a binary search."""
    below = 0
    for knot in range(len(xs)):
        below += xs[knot] <= x
    if below == 0 or below == len(xs):
        return ys[max(0, below - 1)]
    low, high = below - 1, below
    return ys[low] + (x - xs[low]) / (xs[high] - xs[low]) * (ys[high] - ys[low])


@plain_up_to(FEW_ROWS)
def rescale(values: Array, inputs: Array, outputs: Array) -> Array:
    """The values through a piecewise-linear map. NaN stays, and a map with no knots gives NaN."""
    result = np.empty(len(values), np.float32)
    for i in range(len(values)):
        if math.isnan(values[i]) or len(inputs) == 0:
            result[i] = np.nan
        else:
            result[i] = _interpolate(values[i], inputs, outputs)
    return result


@kernel
def hide(values: Array, wanted: Array, noise: Array) -> None:
    """In each row, set `wanted[row]` observed cells to NaN, chosen by uniform `noise`."""
    for row in range(len(values)):
        left, remaining = wanted[row], 0
        for value in values[row]:
            remaining += not math.isnan(value)
        for feature in range(values.shape[1]):
            observed = not math.isnan(values[row, feature])
            chosen = observed & (noise[row, feature] * remaining < left)
            values[row, feature] = np.nan if chosen else values[row, feature]
            left -= chosen
            remaining -= observed


@plain_up_to(FEW_ROWS)
def pack(values: Array) -> tuple[Array, Array, Array, Array, Array]:
    """The fields of `Cells`, and each cell's feature and value."""
    rows, features = values.shape
    counts = np.zeros(rows, np.int64)
    observed = filled_rows = 0
    for row in range(rows):
        for value in values[row]:
            counts[row] += not math.isnan(value)
        observed += counts[row]
        filled_rows += counts[row] > 0

    # A counting sort puts rows with the most cells first, so that a tile's rows are alike.
    places = np.zeros(features + 2, np.int64)
    for count in counts:
        places[features + 1 - count] += 1
    for place in range(1, len(places)):
        places[place] += places[place - 1]
    order = np.empty(rows, np.int64)
    for row in range(rows):
        order[places[features - counts[row]]] = row
        places[features - counts[row]] += 1

    # Deep and shallow tiles are dealt out in turn, so that any run of them is as much work.
    row_tiles, missing_tiles = -(-filled_rows // LANES), -(-features // LANES)
    dealt = np.empty(row_tiles, np.int64)
    for tile in range(row_tiles):
        dealt[tile] = row_tiles - 1 - tile // 2 if tile % 2 else tile // 2
    tiles = np.zeros(row_tiles + missing_tiles + 1, np.int64)
    for tile in range(row_tiles + missing_tiles):
        depth = counts[order[dealt[tile] * LANES]] if tile < row_tiles else 1
        tiles[tile + 1] = tiles[tile] + depth

    slots = np.empty((tiles[-1], LANES), np.int32)
    slots.fill(-1)
    source = np.empty((rows, features), np.int32)
    cell_features = np.empty(observed + features, np.int32)
    cell_values = np.empty(observed + features, np.float32)
    cell = 0
    for place in range(max(rows, row_tiles * LANES)):
        tile, lane = divmod(place, LANES)
        rank = dealt[tile] * LANES + lane if tile < row_tiles else place
        if rank >= rows:
            continue
        row = order[rank]
        for position in range(counts[row]):
            slots[tiles[tile] + position, lane] = cell + position
        for feature in range(features):  # without a branch, which gaps would make a guess
            present = not math.isnan(values[row, feature])
            cell_features[cell], cell_values[cell] = feature, values[row, feature]
            source[row, feature] = cell if present else observed + feature
            cell += present
    for feature in range(features):
        slots[tiles[row_tiles] + feature // LANES, feature % LANES] = observed + feature
        cell_features[observed + feature], cell_values[observed + feature] = feature, np.nan
    return source, slots, tiles, cell_features, cell_values


@plain_up_to(FEW_CELLS)
def embedding_terms(
    features: Array, values: Array, first_rows: Array, numeric: Array,
    bias: float, quantiles: Array, grids: Array, gains: Array,
) -> tuple[Array, Array]:  # fmt: skip
    """Each cell's token as a weighted sum of embedding rows. `Embedding` describes the table."""
    rows = np.zeros((len(values), 2 + 2 * len(grids)), np.int32)
    weights = np.zeros(rows.shape, np.float32)
    ranks = np.empty(quantiles.shape[1])
    for knot in range(len(ranks)):
        ranks[knot] = knot / (len(ranks) - 1)
    for cell in range(len(values)):
        feature, value = features[cell], values[cell]
        rows[cell, 0], weights[cell, 0] = feature, bias
        if math.isnan(value):
            continue
        row = first_rows[feature]
        if not numeric[feature]:
            rows[cell, 1], weights[cell, 1] = row + int(value), 1
            continue
        rows[cell, 1], weights[cell, 1] = row, value
        if len(grids) == 0:
            continue
        rank = _interpolate(value, quantiles[feature], ranks)
        row += 1
        for level in range(len(grids)):
            knot = min(int(rank * grids[level]), grids[level] - 1)
            beyond = rank * grids[level] - knot
            term = 2 + 2 * level
            rows[cell, term], weights[cell, term] = row + knot, gains[level] * (1 - beyond)
            rows[cell, term + 1], weights[cell, term + 1] = row + knot + 1, gains[level] * beyond
            row += grids[level] + 1
    return rows, weights
