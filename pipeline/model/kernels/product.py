"""The product of two small matrices, for kernels that do more with it while it is in the cache."""

import numpy as np

from pipeline.model.kernels.lanes import scratch
from pipeline.model.kernels.processor import LANES
from pipeline.model.kernels.runtime import helper
from pipeline.model.kernels.simd import Block, Shape, load, store, zeros

Array = np.ndarray
STRIP = Shape(1, 2 * LANES)  # six of these fill most of even sixteen registers


@helper
def multiply(a: Array, b: Array, product: Array, strip: Block) -> None:
    """product = a @ b. Either factor may be a transposed view."""
    rows, columns = product.shape
    panel = scratch(len(b), strip)
    for first in range(0, columns, strip.width):
        width = min(strip.width, columns - first)
        _copy_panel(b, first, width, panel, strip)
        if width == strip.width:
            _multiply_panel(a, panel, product, first, strip)
            continue
        padded = np.empty((rows, strip.width), np.float32)
        _multiply_panel(a, panel, padded, 0, strip)
        for row in range(rows):
            for column in range(width):
                product[row, np.uint64(first + column)] = padded[row, column]


@helper
def _copy_panel(b: Array, first: int, width: int, panel: Array, strip: Block) -> None:
    if width == strip.width and b.strides[1] == b.itemsize:
        for k in range(len(b)):
            store(panel, k, load(b, (k, first), strip))
        return
    for k in range(len(b)):
        store(panel, k, zeros(strip))
    for column in range(width):
        for k in range(len(b)):
            store(panel, (k, 0, column), load(b, (k, first + column), strip.single))


@helper
def _multiply_panel(a: Array, panel: Array, product: Array, first: int, strip: Block) -> None:
    """Six rows at a time. Beyond the end, the last row is computed again."""
    last, one = len(a) - 1, strip.single
    for i0 in range(0, len(a), 6):
        i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
        i4, i5 = min(i0 + 4, last), min(i0 + 5, last)
        sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = zeros(strip)
        for k in range(len(panel)):
            factors = load(panel, k, strip)
            sum0 += load(a, (i0, k), one) * factors
            sum1 += load(a, (i1, k), one) * factors
            sum2 += load(a, (i2, k), one) * factors
            sum3 += load(a, (i3, k), one) * factors
            sum4 += load(a, (i4, k), one) * factors
            sum5 += load(a, (i5, k), one) * factors
        store(product, (i0, first), sum0)
        store(product, (i1, first), sum1)
        store(product, (i2, first), sum2)
        store(product, (i3, first), sum3)
        store(product, (i4, first), sum4)
        store(product, (i5, first), sum5)
